#include "mpi/types/import.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "mpi/types/combiners.hpp"
#include "mpi/types/contents.hpp"
#include "mpi/types/misplaced_blocks.hpp"
#include "mpi/types/predefined.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::mpi {
namespace {

using detail::fail;
using std::int64_t;

// Open MPI hands out a new copy of a part each time it is asked, so a part that is used twice is
// read twice. An import may do this much work, and this many times that of its distinct parts.
constexpr int64_t free_work = int64_t{1} << 23;
constexpr int64_t max_rereads = 256;

/// `type` with the host's lb and extent. Throws unless the two agree on the data.
Datatype with_host_bounds(const Datatype& type, const HostBounds& host) {
  if (type.size() != host.size || (host.size != 0 && (type.true_lb() != host.true_lb ||
                                                      type.true_extent() != host.true_extent))) {
    fail(ErrorCode::mpi,
         "the MPI library gives a {} type size {}, true lb {} and true extent {}, where the "
         "standard gives {}, {} and {}",
         name(type.constructor()), host.size, host.true_lb, host.true_extent, type.size(),
         type.true_lb(), type.true_extent());
  }
  if (type.lb() == host.lb && type.extent() == host.extent) return type;
  return resized(host.lb, host.extent, type);
}

class Importer {
 public:
  explicit Importer(int64_t max_work) : max_work_(max_work) {}

  std::optional<Imported> run(MPI_Datatype handle) {
    const Datatype* type = visit(handle, 0);
    if (type == nullptr) return std::nullopt;
    return Imported{*type, std::ranges::any_of(predefined_, [](const Datatype& each) {
                      return each.elements() > 1;
                    })};
  }

 private:
  /// All that decides what a derived type means.
  struct Recipe {
    Numbers numbers;
    std::vector<const Datatype*> types;

    auto operator<=>(const Recipe&) const = default;
  };

  /// Equal types give the same pointer. Null if the work runs out.
  const Datatype* visit(MPI_Datatype handle, int depth) {
    if (const auto found = by_handle_.find(handle); found != by_handle_.end()) return found->second;

    const Envelope envelope(handle);
    if (!envelope.predefined() && depth == max_depth) {
      fail(ErrorCode::limit, "the MPI type is nested deeper than the limit of {}", max_depth);
    }
    const int64_t work = work_per_type + envelope.entries();
    if (work > max_work_ - work_) return nullptr;
    work_ += work;

    Contents contents(handle, envelope);
    Recipe recipe{std::move(contents.numbers), {}};
    open_work_ += work;
    for (Type& part : contents.types) {
      recipe.types.push_back(visit(part.get(), depth + 1));
      if (recipe.types.back() == nullptr) return nullptr;
      part = Type();
    }
    open_work_ -= work;
    const Datatype* type = envelope.predefined() ? &add_predefined(handle, recipe)
                                                 : &add_derived(handle, std::move(recipe), work);
    // MPICH hands out the parts themselves, and their parent keeps the handles from being reused.
    if (envelope.predefined() || !host_is_open_mpi) by_handle_.emplace(handle, type);
    return type;
  }

  const Datatype& add_predefined(MPI_Datatype handle, const Recipe& recipe) {
    const HostBounds host(handle);
    const Datatype type = recipe.numbers.combiner == MPI_COMBINER_NAMED ? import_named(handle)
                          : recipe.types.empty() ? import_fortran_kind(recipe.numbers, host.size)
                                                 : follow(recipe);
    return predefined_.emplace_back(with_host_bounds(type, host));
  }

  const Datatype& add_derived(MPI_Datatype handle, Recipe recipe, int64_t work) {
    const auto [entry, is_new] = derived_.try_emplace(std::move(recipe));
    if (is_new) {
      const HostBounds host(handle);
      const Datatype type = follow(entry->first);
      entry->second = with_host_bounds(type, host);
      refuse_misplaced_blocks(type, host);
      distinct_work_ += work;
    } else if (work_ > free_work + max_rereads * (distinct_work_ + open_work_)) {
      fail(ErrorCode::limit,
           "the MPI type repeats its {} distinct parts too often to be read: the MPI library does "
           "not tell which are shared",
           derived_.size());
    }
    return entry->second;
  }

  static Datatype follow(const Recipe& recipe) {
    std::vector<Datatype> types;
    types.reserve(recipe.types.size());
    for (const Datatype* type : recipe.types) types.push_back(*type);
    return combine(recipe.numbers, types);
  }

  int64_t max_work_;
  int64_t work_ = 0;
  int64_t distinct_work_ = 0;
  int64_t open_work_ = 0;  ///< Of the types whose parts are being read.
  std::list<Datatype> predefined_;
  std::map<Recipe, Datatype> derived_;
  std::unordered_map<MPI_Datatype, const Datatype*> by_handle_;
};

}  // namespace

std::optional<Imported> import_within(MPI_Datatype handle, int64_t max_work) {
  return Importer(max_work).run(handle);
}

Datatype import_type(MPI_Datatype handle) {
  require_running();
  if (handle == MPI_DATATYPE_NULL) {
    fail(ErrorCode::invalid_argument, "MPI_DATATYPE_NULL is not a datatype");
  }
  return import_within(handle, INT64_MAX).value().type;
}

}  // namespace stridepack::mpi
