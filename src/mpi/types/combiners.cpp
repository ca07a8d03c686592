#include "mpi/types/combiners.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "datatype/mpi_names.hpp"
#include "stridepack/constructors.hpp"

namespace stridepack::mpi {
namespace {

using detail::fail;
using std::int64_t;

/// Takes a constructor's arguments in their order, each from the array that holds its kind.
class Reader {
 public:
  explicit Reader(const Numbers& numbers)
      : integers_(numbers.integers),
        addresses_(numbers.addresses),
        counts_(numbers.counts),
        large_(!counts_.empty()) {}

  /// Arguments that are `int` in both forms of a constructor.
  std::span<const int> integers(int64_t length) { return take(integers_, length); }
  Integers counts(int64_t length) {
    return large_ ? Integers(take(counts_, length)) : Integers(take(integers_, length));
  }
  Integers addresses(int64_t length) {
    return large_ ? Integers(take(counts_, length)) : Integers(take(addresses_, length));
  }

  int integer() { return integers(1)[0]; }
  int64_t count() { return counts(1)[0]; }
  int64_t address() { return addresses(1)[0]; }
  Order order() { return integer() == MPI_ORDER_C ? Order::c : Order::fortran; }

 private:
  template <class T>
  static std::span<const T> take(std::span<const T>& values, int64_t length) {
    if (length < 0 || length > std::ssize(values)) {
      fail(ErrorCode::mpi, "MPI_Type_get_contents gave {} values where {} belong", values.size(),
           length);
    }
    return std::exchange(values, values.subspan(length)).first(length);
  }

  std::span<const int> integers_;
  std::span<const MPI_Aint> addresses_;
  std::span<const MPI_Count> counts_;
  bool large_;
};

/// Braces evaluate in order, which the arguments of a call do not. The lists are moved.
struct Arguments {
  template <class... Values>
  explicit Arguments(Values... values) {
    list.reserve(sizeof...(values));
    (list.emplace_back(std::in_place_type<Values>, std::move(values)), ...);
  }

  Datatype to(Constructor constructor) && { return construct(constructor, std::move(list)); }

  std::vector<Argument> list;
};

std::vector<Distribution> distributions(std::span<const int> constants) {
  std::vector<Distribution> result;
  for (const int constant : constants) {
    result.push_back(constant == MPI_DISTRIBUTE_BLOCK    ? Distribution::block
                     : constant == MPI_DISTRIBUTE_CYCLIC ? Distribution::cyclic
                                                         : Distribution::none);
  }
  return result;
}

Integers dargs(std::span<const int> values) {
  Integers result;
  for (const int darg : values) {
    result.push_back(darg == MPI_DISTRIBUTE_DFLT_DARG ? default_darg : darg);
  }
  return result;
}

Datatype combine_darray(Reader& read, const Datatype& type) {
  const int64_t nprocs = read.integer();
  const int64_t rank = read.integer();
  const int n = read.integer();
  return Arguments{nprocs,
                   rank,
                   read.counts(n),
                   distributions(read.integers(n)),
                   dargs(read.integers(n)),
                   Integers(read.integers(n)),
                   read.order(),
                   type}
      .to(Constructor::darray);
}

Datatype combine_list(int combiner, Reader& read, const std::vector<Datatype>& types) {
  const int64_t n = read.count();
  switch (combiner) {
    case MPI_COMBINER_INDEXED:
      return Arguments{read.counts(n), read.counts(n), types.at(0)}.to(Constructor::indexed);
    case MPI_COMBINER_HINDEXED:
      return Arguments{read.counts(n), read.addresses(n), types.at(0)}.to(Constructor::hindexed);
    case MPI_COMBINER_INDEXED_BLOCK:
      return Arguments{read.count(), read.counts(n), types.at(0)}.to(Constructor::indexed_block);
    case MPI_COMBINER_HINDEXED_BLOCK:
      return Arguments{read.count(), read.addresses(n), types.at(0)}.to(
          Constructor::hindexed_block);
    default:
      return Arguments{read.counts(n), read.addresses(n), types}.to(Constructor::structure);
  }
}

}  // namespace

Datatype combine(const Numbers& numbers, const std::vector<Datatype>& types) {
  Reader read(numbers);
  switch (numbers.combiner) {
    case MPI_COMBINER_DUP:
      return types.at(0);
    case MPI_COMBINER_CONTIGUOUS:
      return contiguous(read.count(), types.at(0));
    case MPI_COMBINER_VECTOR:
      return Arguments{read.count(), read.count(), read.count(), types.at(0)}.to(
          Constructor::vector);
    case MPI_COMBINER_HVECTOR:
      return Arguments{read.count(), read.count(), read.address(), types.at(0)}.to(
          Constructor::hvector);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT:
      return combine_list(numbers.combiner, read, types);
    case MPI_COMBINER_SUBARRAY: {
      const int n = read.integer();
      return Arguments{read.counts(n), read.counts(n), read.counts(n), read.order(), types.at(0)}
          .to(Constructor::subarray);
    }
    case MPI_COMBINER_DARRAY:
      return combine_darray(read, types.at(0));
    case MPI_COMBINER_RESIZED:
      return Arguments{read.address(), read.address(), types.at(0)}.to(Constructor::resized);
#if MPI_VERSION > 4 || (MPI_VERSION == 4 && MPI_SUBVERSION >= 1)
    case MPI_COMBINER_VALUE_INDEX:
      return detail::mpi_names::pair_of(types.at(0), types.at(1));
#endif
    default:
      fail(ErrorCode::mpi, "the combiner {} is unknown", numbers.combiner);
  }
}

}  // namespace stridepack::mpi
