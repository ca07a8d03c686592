#include "support/random_type.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "stridepack/constructors.hpp"
#include "support/oracle.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

/// Makes one type. Most choices leave room between blocks, because types made of wholly random
/// numbers nearly always overlap, and those cannot be unpacked.
class Generator {
 public:
  Generator(Random& random, const TypeOptions& options) : random_(random), options_(options) {}

  Datatype derived(int64_t depth) {
    while (true) {
      Datatype type = attempt(depth - 1);
      if (!acceptable(type)) continue;
      made_.push_back({type, depth});
      return type;
    }
  }

 private:
  struct Made {
    Datatype type;
    int64_t depth;
  };

  [[nodiscard]] bool acceptable(const Datatype& type) const {
    const int64_t reach = std::max({std::abs(type.lb()), std::abs(type.ub()),
                                    std::abs(type.true_lb()), std::abs(type.true_ub())});
    return type.elements() <= options_.max_elements && reach <= options_.max_offset_bytes &&
           (options_.disjoint_items == 0 || !Oracle(type, 1).overlaps());
  }

  Datatype leaf() {
    return options_.leaves.empty() ? Datatype(random_.pick<Basic>(options_.basics))
                                   : random_.pick<Datatype>(options_.leaves);
  }

  Datatype child(int64_t depth) {
    if (depth == 0 || random_.one_in(8)) return leaf();
    if (!made_.empty() && random_.one_in(3)) {
      const Made shared = random_.pick<Made>(made_);
      if (shared.depth <= depth) return shared.type;
    }
    return derived(depth);
  }

  int64_t count() {
    if (random_.one_in(40)) return 0;
    return random_.between(1, random_.one_in(6) ? 12 : 4);
  }
  int64_t blocklen() { return random_.one_in(2) ? 1 : count(); }
  int64_t gap() { return random_.one_in(3) ? 0 : random_.magnitude(9); }
  Order order() { return random_.pick({Order::c, Order::fortran}); }

  /// The distance between things that are `width` wide.
  int64_t stride(int64_t width) {
    if (random_.one_in(20)) return 0;
    const int64_t distance = random_.one_in(8) ? random_.between(1, width + 1) : width + gap();
    return random_.one_in(4) ? -distance : distance;
  }

  /// Where blocks of these widths start: evenly spaced, ascending, shuffled or anywhere.
  std::vector<int64_t> places(const std::vector<int64_t>& widths) {
    if (widths.empty()) return {};
    const int64_t widest = std::ranges::max(widths);
    const int64_t step = stride(widest);
    std::vector<int64_t> starts(widths.size());
    std::vector<std::size_t> blocks(widths.size());
    std::iota(blocks.begin(), blocks.end(), 0);
    if (random_.one_in(3)) random_.shuffle(blocks);

    const int64_t manner = random_.between(0, 7);
    int64_t next = random_.one_in(2) ? 0 : random_.between(-20, 20);
    for (const std::size_t block : blocks) {
      starts[block] = manner == 0 ? random_.between(-3 * widest, 3 * widest) : next;
      next += manner <= 2 ? step : widths[block] + gap();
    }
    return starts;
  }

  /// `unit` is the extent of `type` in the units of the displacements.
  Datatype listed(Constructor constructor, const Datatype& type, int64_t unit) {
    const bool one_length =
        constructor == Constructor::indexed_block || constructor == Constructor::hindexed_block;
    const bool ragged = !one_length && !random_.one_in(4);
    const int64_t common = blocklen();
    Integers blocklens;
    std::vector<int64_t> widths;
    for (int64_t i = count(); i > 0; --i) {
      const int64_t length = ragged ? count() : common;
      blocklens.push_back(length);
      widths.push_back(length * unit);
    }
    return construct(constructor, {one_length ? Argument(common) : Argument(blocklens),
                                   Integers(places(widths)), type});
  }

  Datatype random_structure(int64_t depth) {
    Integers blocklens;
    std::vector<int64_t> widths;
    std::vector<Datatype> types;
    for (int64_t i = std::min<int64_t>(count(), 6); i > 0; --i) {
      types.push_back(child(random_.between(0, depth)));
      const int64_t length = blocklen();
      blocklens.push_back(length);
      widths.push_back(length * std::abs(types.back().extent()));
    }
    return structure(blocklens, places(widths), types);
  }

  Datatype random_subarray(const Datatype& type) {
    Integers sizes;
    Integers subsizes;
    Integers starts;
    for (int64_t i = random_.between(1, 3); i > 0; --i) {
      const int64_t subsize = count();
      const int64_t margin = random_.between(0, 2);
      sizes.push_back(subsize + margin);
      subsizes.push_back(subsize);
      starts.push_back(random_.between(0, margin));
    }
    return subarray(sizes, subsizes, starts, order(), type);
  }

  Datatype random_darray(const Datatype& type) {
    int64_t nprocs = 1;
    Integers gsizes;
    std::vector<Distribution> distributions;
    Integers dargs;
    Integers psizes;
    for (int64_t i = random_.between(1, 3); i > 0; --i) {
      using enum Distribution;
      const Distribution distribution = random_.pick({block, cyclic, cyclic, none});
      const int64_t psize = distribution == none ? 1 : random_.between(1, 3);
      const int64_t gsize = count() * psize + random_.between(0, psize - 1);
      const int64_t least = distribution == block ? gsize / psize + 1 : 1;
      nprocs *= psize;
      gsizes.push_back(gsize);
      distributions.push_back(distribution);
      dargs.push_back(random_.one_in(3) ? default_darg : least + random_.between(0, 2));
      psizes.push_back(psize);
    }
    const int64_t rank = random_.between(0, nprocs - 1);
    return darray(nprocs, rank, gsizes, distributions, dargs, psizes, order(), type);
  }

  Datatype random_region(const Datatype& type) {
    const int64_t near_count = count();
    const int64_t far_count = count();
    const int64_t near = stride(1);
    const int64_t far = stride(near_count * std::abs(near));
    return random_.one_in(2) ? region(far_count, far, near_count, near, type)
                             : region(near_count, near, far_count, far, type);
  }

  Datatype attempt(int64_t child_depth) {
    const auto constructor = static_cast<Constructor>(random_.between(
        static_cast<int>(Constructor::contiguous), static_cast<int>(Constructor::resized)));
    if (constructor == Constructor::structure) return random_structure(child_depth);
    const Datatype type = child(child_depth);
    const int64_t extent = std::abs(type.extent());
    switch (constructor) {
      case Constructor::contiguous:
        return contiguous(count(), type);
      case Constructor::vector:
      case Constructor::hvector: {
        const int64_t length = blocklen();
        const int64_t unit = constructor == Constructor::vector ? 1 : extent;
        return construct(constructor, {count(), length, stride(length * unit), type});
      }
      case Constructor::indexed:
      case Constructor::indexed_block:
        return listed(constructor, type, 1);
      case Constructor::hindexed:
      case Constructor::hindexed_block:
        return listed(constructor, type, extent);
      case Constructor::subarray:
        return random_subarray(type);
      case Constructor::darray:
        return random_darray(type);
      case Constructor::region:
        return random_region(type);
      default: {
        const int64_t lb = random_.one_in(2) ? 0 : random_.between(-20, 20);
        return resized(lb, stride(type.true_extent()), type);
      }
    }
  }

  Random& random_;
  const TypeOptions& options_;
  std::vector<Made> made_;
};

}  // namespace

std::vector<Basic> all_basics() {
  std::vector<Basic> basics(basic_count);
  for (int i = 0; i < basic_count; ++i) basics[i] = static_cast<Basic>(i);
  return basics;
}

Datatype random_type(Random& random, const TypeOptions& options) {
  while (true) {
    Datatype type = Generator(random, options).derived(random.between(1, options.max_depth));
    if (options.disjoint_items < 2 || !Oracle(type, options.disjoint_items).overlaps()) return type;
  }
}

}  // namespace stridepack::support
