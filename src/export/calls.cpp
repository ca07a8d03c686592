// Only the simplest spellings reach the host: byte strides, no empty block, and bounds that are set
// wherever they count. So none of its own rules on bounds and padding come into play.
#include "export/calls.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>
#include <variant>

#include "base/fail.hpp"
#include "datatype/node.hpp"
#include "export/expansion.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

bool has_mpi_name(Basic basic) {
  return basic != Basic::int128 && basic != Basic::uint128 && basic != Basic::float16 &&
         basic != Basic::bfloat16 && basic != Basic::float128 && basic != Basic::complex32;
}

/// Whether it is a list in which some block does not start where the one before it ends.
bool has_blocks_apart(const Arrangement& shape) {
  const auto* blocks = std::get_if<Blocks>(&shape);
  std::optional<int64_t> end;
  for (int64_t block = 0; blocks != nullptr && block < blocks->count(); ++block) {
    if (!holds_data(*blocks, block)) continue;
    const int64_t start = blocks->displacement_bytes(block) + blocks->type(block).true_lb();
    if (end && start != *end) return true;
    end = checked_add(start, blocks->blocklen(block) * blocks->type(block).size());
  }
  return false;
}

class Exporter {
 public:
  Exporter(const Datatype& type, const MpiHost& host, const MakeMpiType& make)
      : type_(type), host_(host), quirks_(element_quirks(type, host.open_mpi)), make_(make) {}

  int run() {
    const int made = with_bounds(type_);
    const bool named =
        type_.constructor() == Constructor::predefined && has_mpi_name(type_.basic());
    return named || type_.size() == 0 ? made : hide_block(made);
  }

 private:
  /// Copies of a type that are not made yet, since an outer repetition may continue them.
  struct Repetition {
    int type;
    int64_t predefined_bytes = 0;  ///< The size of `type`, if that is predefined.
    int64_t count = 1;
    int64_t stride_bytes = 0;
  };

  /// Types side by side, in the order of packing.
  struct Members {
    void add(int64_t displacement_bytes, int type, int blocklen = 1) {
      call.counts.push_back(blocklen);
      call.bytes.push_back(displacement_bytes);
      call.types.push_back(type);
    }

    MpiCall call{Constructor::structure};
  };

  /// Keeps the host from the short cuts for a type of one block where they lose bytes.
  int hide_block(int made) {
    const int64_t size = type_.size();
    const int64_t extent = type_.extent();
    // Open MPI copies a rank's own share in pieces, and drops a last one that starts inside an
    // item.
    constexpr int64_t piece_bytes = 65536;
    if (host_.open_mpi && size == type_.true_extent() && size != extent &&
        piece_bytes % size != 0) {
      return resize(shift(-1, shift(1, made)), type_.lb(), extent);
    }
    if (host_.reads_size_in_handle && size == extent && ((made >> 8) & 0xff) > 1) {
      return resize(resize(made, type_.lb(), extent + 1), type_.lb(), extent);
    }
    return made;
  }

  int with_bounds(const Datatype& type) {
    if (const auto found = bounded_.find(&type.node()); found != bounded_.end()) {
      return found->second;
    }
    const int made = finish(typemap(type));
    const bool predefined = type.constructor() == Constructor::predefined;
    return bounded_[&type.node()] = predefined ? made : resize(made, type.lb(), type.extent());
  }

  /// With whatever bounds the host gives it.
  Repetition typemap(const Datatype& type) {
    const Node& node = type.node();
    if (const auto found = typemaps_.find(&node); found != typemaps_.end()) return found->second;
    if (type.size() == 0) {
      return {make_({Constructor::contiguous, {0}, {}, {finish(typemap(byte))}})};
    }
    auto spelled = std::visit([this](const auto& shape) { return spell(shape); }, node.shape);
    // MPICH's `dataloop` engine takes a list that overlaps itself for one block if its size is its
    // extent. A type that has had another extent is spared.
    if (!host_.open_mpi && type.size() >= type.true_extent() && has_blocks_apart(node.shape)) {
      spelled = {resize(finish(spelled), 0, type.size() - 1)};
    }
    return typemaps_[&node] = spelled;
  }

  Repetition spell(Basic basic) {
    const int64_t size = Datatype(basic).size();
    // `MPI_PACKED` matches any type, and has no arithmetic. Open MPI would accumulate `MPI_BYTE`.
    if (!has_mpi_name(basic) || (quirks_.unaligned && host_.rounds_strides)) {
      return {make_({}), 1, size, 1};
    }
    if (quirks_.off_grid_complex) {
      if (basic == Basic::complex64) return repeat(2, size / 2, typemap(float32));
      if (basic == Basic::complex128) return repeat(2, size / 2, typemap(float64));
      if (basic == Basic::long_double_complex) return repeat(2, size / 2, typemap(long_double));
    }
    return {make_({.basic = basic}), size};
  }

  Repetition spell(const Nest& nest) {
    Repetition item = typemap(nest.type);
    for (const Level& level : nest.levels) {
      const auto blocks = [&] {
        return repeat(level.count, level.stride_bytes,
                      repeat(level.blocklen, level.step_bytes, item));
      };
      if (level.displacement_bytes == 0 && level.tail == 0) {
        item = blocks();
        continue;
      }
      Members members;
      if (level.count != 0) members.add(level.displacement_bytes, finish(blocks()));
      if (level.tail != 0) {
        members.add(level.displacement_bytes + level.count * level.stride_bytes,
                    finish(repeat(level.tail, level.step_bytes, item)));
      }
      item = {join(members)};
    }
    return item;
  }

  Repetition spell(const Blocks& blocks) {
    Members members;
    for (int64_t block = 0; block < blocks.count(); ++block) {
      if (!holds_data(blocks, block)) continue;
      const Datatype& type = blocks.type(block);
      const int64_t blocklen = blocks.blocklen(block);
      const int64_t displacement = blocks.displacement_bytes(block);
      // MPICH may misplace a block whose items go backwards.
      if (blocklen <= host_.max_count && type.extent() >= 0) {
        members.add(displacement, with_bounds(type), static_cast<int>(blocklen));
      } else {
        members.add(displacement, finish(repeat(blocklen, type.extent(), {with_bounds(type)})));
      }
    }
    return {join(members)};
  }

  /// `count` is positive.
  Repetition repeat(int64_t count, int64_t stride_bytes, const Repetition& item) {
    if (count == 1) return item;
    if (item.count == 1) return {item.type, item.predefined_bytes, count, stride_bytes};
    if (stride_bytes % item.count == 0 && stride_bytes / item.count == item.stride_bytes) {
      return {item.type, item.predefined_bytes, count * item.count, item.stride_bytes};
    }
    return {finish(item), 0, count, stride_bytes};
  }

  int finish(const Repetition& items) {
    const auto [type, predefined_bytes, count, stride_bytes] = items;
    if (count == 1) return type;
    // Open MPI takes a stride of -1 to mean the extent, and Intel MPI one of 1, so pairs of items
    // go by twice the stride.
    if (stride_bytes == -1 ||
        (stride_bytes == 1 && predefined_bytes != 1 && host_.confuses_stride_units)) {
      Members pair;
      pair.add(0, type);
      pair.add(stride_bytes, type);
      return finish_in_groups(items, 2, join(pair));
    }
    if (count > host_.max_count) {
      return finish_in_groups(items, host_.max_count,
                              finish({type, predefined_bytes, host_.max_count, stride_bytes}));
    }
    if (predefined_bytes != 0 && stride_bytes == predefined_bytes) {
      return make_({Constructor::contiguous, {static_cast<int>(count)}, {}, {type}});
    }
    return make_({Constructor::hvector, {static_cast<int>(count)}, {stride_bytes}, {type}});
  }

  /// `group` is the first `group_count` of the items.
  int finish_in_groups(const Repetition& items, int64_t group_count, int group) {
    if (items.count == group_count) return group;
    Repetition rest = items;
    rest.count %= group_count;
    Members members;
    members.add(0, finish({group, 0, items.count / group_count, group_count * items.stride_bytes}));
    if (rest.count != 0) members.add((items.count - rest.count) * items.stride_bytes, finish(rest));
    return join(members);
  }

  /// Lists whose blocks hold more than the host's largest count in all are split too, because Open
  /// MPI adds up the lengths of adjacent blocks in an `int`.
  int join(const Members& members) {
    const MpiCall& all = members.call;
    Members groups;
    Members group;
    int64_t items = 0;
    for (std::size_t i = 0; i < all.types.size(); ++i) {
      items += all.counts[i];
      if (items > host_.max_count) {
        groups.add(0, join_group(std::exchange(group, {}).call));
        items = all.counts[i];
      }
      group.add(all.bytes[i], all.types[i], all.counts[i]);
    }
    groups.add(0, join_group(std::move(group.call)));
    return groups.call.types.size() == 1 ? groups.call.types[0] : join(groups);
  }

  int join_group(MpiCall call) {
    const int first = call.types[0];
    if (call.types.size() == 1 && call.counts[0] == 1 && call.bytes[0] == 0) return first;
    // Intel MPI makes a regular list a vector, unless its types differ.
    if (host_.confuses_stride_units && call.types.size() > 1 &&
        call.bytes[1] - call.bytes[0] == call.counts[0]) {
      call.types[0] = make_({Constructor::contiguous, {1}, {}, {first}});
    }
    if (std::ranges::count(call.types, first) == std::ssize(call.types)) {
      call.constructor = Constructor::hindexed;
      call.types.resize(1);
    }
    return make_(call);
  }

  int shift(int64_t bytes, int type) {
    return make_({Constructor::hindexed, {1}, {bytes}, {type}});
  }

  int resize(int type, int64_t lb, int64_t extent) {
    return make_({Constructor::resized, {}, {lb, extent}, {type}});
  }

  const Datatype& type_;
  const MpiHost& host_;
  ElementQuirks quirks_;
  const MakeMpiType& make_;
  std::unordered_map<const Node*, Repetition> typemaps_;
  std::unordered_map<const Node*, int> bounded_;
};

}  // namespace

int export_by_calls(const Datatype& type, const MpiHost& host, const MakeMpiType& make) {
  require_affordable_expansion(type);
  return Exporter(type, host, make).run();
}

}  // namespace stridepack::detail
