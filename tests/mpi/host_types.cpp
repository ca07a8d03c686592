#include "mpi/host_types.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace stridepack::support {
namespace {

int small(Random& random, int low, int high) { return static_cast<int>(random.between(low, high)); }

int length(Random& random) { return random.one_in(12) ? 0 : small(random, 1, 3); }

int size_of_handle(MPI_Datatype handle) {
  int size = 0;
  MPI_Type_size(handle, &size);
  return size;
}

MPI_Aint extent_of(MPI_Datatype handle) {
  MPI_Aint lb = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(handle, &lb, &extent);
  return extent;
}

MPI_Aint offset(Random& random, MPI_Datatype unit) {
  if (random.one_in(4)) return random.between(-2, 2);
  if (random.one_in(3)) return random.between(-40, 40);
  return random.between(-3, 5) * extent_of(unit);
}

template <class Value>
auto list(int count, const Value& value) {
  std::vector<decltype(value())> values(count);
  std::ranges::generate(values, value);
  return values;
}

template <class T>
std::string show(const std::vector<T>& values) {
  return fmt::format("[{}]", fmt::join(values, ", "));
}

MPI_Datatype random_predefined(Random& random, std::string& text) {
  static const std::vector<MPI_Datatype> all = predefined_handles();
  MPI_Datatype handle = random.one_in(3) ? random.pick(std::span(all))
                                         : random.pick({MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE});
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int name_length = 0;
  MPI_Type_get_name(handle, name.data(), &name_length);
  text += name.data();
  return handle;
}

MPI_Datatype random_array(HostTypes& types, Random& random, MPI_Datatype type, std::string& text) {
  const int n = small(random, 1, 3);
  const int order = random.one_in(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  const std::vector<int> sizes = list(n, [&] { return small(random, 1, 8 - 2 * n); });
  std::vector<int> first(n);
  std::vector<int> second(n);
  // Open MPI refuses a darray of an empty type.
  if (size_of_handle(type) == 0 || random.one_in(2)) {
    for (int i = 0; i < n; ++i) {
      first[i] = small(random, 1, sizes[i]);
      second[i] = small(random, 0, sizes[i] - first[i]);
    }
    text += fmt::format(".subarray({}, {}, {}, {})", show(sizes), show(first), show(second), order);
    return types.make(MPI_Type_create_subarray, n, sizes.data(), first.data(), second.data(), order,
                      type);
  }
  std::vector<int> grid(n);
  int processes = 1;
  for (int i = 0; i < n; ++i) {
    first[i] = random.pick<int>({MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE});
    grid[i] = first[i] == MPI_DISTRIBUTE_NONE ? 1 : small(random, 1, 3);
    const int least = first[i] == MPI_DISTRIBUTE_BLOCK ? (sizes[i] - 1) / grid[i] + 1 : 1;
    second[i] = random.one_in(2) ? MPI_DISTRIBUTE_DFLT_DARG : least + small(random, 0, 2);
    processes *= grid[i];
  }
  const int rank = random.one_in(2) ? 0 : small(random, 0, processes - 1);
  text += fmt::format(".darray({}, {}, {}, {}, {}, {})", rank, show(sizes), show(first),
                      show(second), show(grid), order);
  return types.make(MPI_Type_create_darray, processes, rank, n, sizes.data(), first.data(),
                    second.data(), grid.data(), order, type);
}

MPI_Datatype random_struct(HostTypes& types, Random& random, int depth, std::string& text) {
  const int n = small(random, 1, 4);
  const std::vector<int> blocklens = list(n, [&] { return length(random); });
  std::vector<MPI_Aint> displacements;
  std::vector<MPI_Datatype> members;
  MPI_Aint end = 0;
  text += "struct(";
  for (int i = 0; i < n; ++i) {
    if (i > 0 && random.one_in(4)) {
      text += "same";
      members.push_back(members.back());
    } else {
      members.push_back(types.random(random, small(random, 0, depth - 1), text));
    }
    displacements.push_back(end + (random.one_in(2) ? 0 : offset(random, members[i])));
    end = displacements[i] + blocklens[i] * extent_of(members[i]);
    text += fmt::format(" x{} at {}; ", blocklens[i], displacements[i]);
  }
  text += ")";
  return types.structure(blocklens, displacements, members);
}

MPI_Datatype random_over(HostTypes& types, Random& random, MPI_Datatype type, std::string& text) {
  const int n = length(random);
#ifdef OPEN_MPI
  const int blocklen = length(random);
#else
  // MPICH crashes on some structs that hold a vector of empty blocks.
  const int blocklen = small(random, 1, 3);
#endif
  const int stride = small(random, -3, 5);
  const MPI_Aint bytes = offset(random, type);
  const auto blocklens = list(n, [&] { return length(random); });
  const auto indices = list(n, [&] { return small(random, -3, 8); });
  const auto offsets = list(n, [&] { return offset(random, type); });
  switch (random.between(0, 11)) {
    case 0:
      text += ".dup()";
      return types.make(MPI_Type_dup, type);
    case 1:
      text += fmt::format(".contiguous({})", n);
      return types.make(MPI_Type_contiguous, n, type);
    case 2:
      text += fmt::format(".vector({}, {}, {})", n, blocklen, stride);
      return types.make(MPI_Type_vector, n, blocklen, stride, type);
    case 3:
      text += fmt::format(".hvector({}, {}, {})", n, blocklen, bytes);
      return types.make(MPI_Type_create_hvector, n, blocklen, bytes, type);
    case 4:
      text += fmt::format(".indexed({}, {})", show(blocklens), show(indices));
      return types.make(MPI_Type_indexed, n, blocklens.data(), indices.data(), type);
    case 5:
      text += fmt::format(".hindexed({}, {})", show(blocklens), show(offsets));
      return types.make(MPI_Type_create_hindexed, n, blocklens.data(), offsets.data(), type);
    case 6:
      text += fmt::format(".indexed_block({}, {})", blocklen, show(indices));
      return types.make(MPI_Type_create_indexed_block, n, blocklen, indices.data(), type);
    case 7:
      text += fmt::format(".hindexed_block({}, {})", blocklen, show(offsets));
      return types.make(MPI_Type_create_hindexed_block, n, blocklen, offsets.data(), type);
    case 8:
    case 9: {
      const MPI_Aint lb = random.one_in(2) ? 0 : offset(random, type);
      text += fmt::format(".resized({}, {})", lb, bytes);
      return types.make(MPI_Type_create_resized, type, lb, bytes);
    }
    default:
      return random_array(types, random, type, text);
  }
}

}  // namespace

std::vector<MPI_Datatype> predefined_handles() {
  // clang-format off
  std::vector<MPI_Datatype> all = {
      MPI_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG_INT, MPI_LONG_LONG, MPI_SIGNED_CHAR,
      MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
      MPI_UNSIGNED_LONG_LONG, MPI_FLOAT, MPI_DOUBLE, MPI_LONG_DOUBLE, MPI_WCHAR, MPI_C_BOOL,
      MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T,
      MPI_UINT64_T, MPI_C_COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX,
      MPI_C_LONG_DOUBLE_COMPLEX, MPI_BYTE, MPI_PACKED, MPI_AINT, MPI_OFFSET, MPI_COUNT,
      MPI_CXX_BOOL, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX,
      MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_INT, MPI_2INT, MPI_SHORT_INT, MPI_LONG_DOUBLE_INT,
      MPI_INTEGER, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_LOGICAL,
      MPI_CHARACTER, MPI_2REAL, MPI_2DOUBLE_PRECISION, MPI_2INTEGER, MPI_INTEGER1, MPI_INTEGER2,
      MPI_INTEGER4, MPI_INTEGER8, MPI_REAL4, MPI_REAL8, MPI_REAL16, MPI_COMPLEX8, MPI_COMPLEX16,
      MPI_COMPLEX32};
  // clang-format on
  MPI_Type_create_f90_integer(9, &all.emplace_back());
  MPI_Type_create_f90_real(15, MPI_UNDEFINED, &all.emplace_back());
  MPI_Type_create_f90_complex(6, 30, &all.emplace_back());
  std::erase_if(all, [](MPI_Datatype handle) {
    return handle == MPI_DATATYPE_NULL || size_of_handle(handle) == 0;
  });
  return all;
}

int seeds(int usual) {
  const char* scale = std::getenv("STRIDEPACK_TEST_SCALE");
  return usual * (scale != nullptr ? std::stoi(scale) : 1);
}

HostTypes::~HostTypes() {
  for (MPI_Datatype& handle : made_) MPI_Type_free(&handle);
}

MPI_Datatype HostTypes::structure(const std::vector<int>& blocklens,
                                  const std::vector<MPI_Aint>& displacements,
                                  const std::vector<MPI_Datatype>& types) {
  return make(MPI_Type_create_struct, static_cast<int>(types.size()), blocklens.data(),
              displacements.data(), types.data());
}

MPI_Datatype HostTypes::random(Random& random, int depth, std::string& text) {
  if (depth == 0) return random_predefined(random, text);
  if (random.one_in(4)) return random_struct(*this, random, depth, text);
  MPI_Datatype type = this->random(random, depth - 1, text);
  return random_over(*this, random, type, text);
}

MPI_Datatype committed(MPI_Datatype handle) {
  MPI_Type_commit(&handle);
  return handle;
}

Arena::Arena(MPI_Datatype handle, int count, Random& random) {
  constexpr MPI_Aint max_reach = 1 << 15;
  MPI_Aint true_lb = 0;
  MPI_Aint true_extent = 0;
  packed_size = size_of_handle(handle) * count;
  if (packed_size != 0) MPI_Type_get_true_extent(handle, &true_lb, &true_extent);
  const MPI_Aint reach =
      std::abs(true_lb) + true_extent + count * std::abs(extent_of(handle)) + packed_size;
  if (reach <= max_reach) bytes = random.bytes(4 * reach + 256);
}

}  // namespace stridepack::support
