// Only the simplest spellings reach the host: byte strides, no empty block, and bounds that are
// set on every node. So none of its own rules on bounds and padding come into play.
#include "mpi/types/export.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "datatype/node.hpp"
#include "mpi/host.hpp"
#include "mpi/types/predefined.hpp"
#include "mpi/types/quirks.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack::mpi {
namespace {

using detail::Blocks;
using detail::fail;
using detail::Level;
using detail::Nest;
using detail::Node;
using std::int64_t;

/// A host copies a part into each block that uses it, which can take exponential memory.
class CopyCounter {
 public:
  static void require_affordable(const Datatype& type) {
    constexpr double copies_per_listed_block = 16;
    CopyCounter counter;
    counter.count(type);
    if (counter.all_copies_ > max_descriptors + copies_per_listed_block * counter.listed_) {
      fail(ErrorCode::limit, "the MPI library would expand the type's {} blocks to {:.3g}",
           counter.listed_, counter.all_copies_);
    }
  }

 private:
  double count(const Datatype& type) {
    if (type.size() == 0) return 0;
    if (type.constructor() == Constructor::predefined) return 1;
    if (const auto found = counts_.find(&type.node()); found != counts_.end()) return found->second;
    double copies = 0;
    if (const auto* nest = std::get_if<Nest>(&type.node().shape)) {
      copies = count(nest->type);
      for (const Level& level : nest->levels) {
        if (level.tail != 0) copies *= 2;
        if (level.stride_bytes == -1 || level.step_bytes == -1) copies *= 3;
      }
    } else {
      const auto& blocks = std::get<Blocks>(type.node().shape);
      listed_ += static_cast<double>(blocks.count());
      for (int64_t block = 0; block < blocks.count(); ++block) {
        if (blocks.blocklen(block) != 0) copies += count(blocks.type(block));
      }
    }
    all_copies_ += copies;
    return counts_[&type.node()] = copies;
  }

  double listed_ = 0;
  double all_copies_ = 0;
  std::unordered_map<const Node*, double> counts_;
};

/// Asked of the running library, since a program that was built for Open MPI 4 runs under 5.
bool host_rounds_strides() {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  STRIDEPACK_CALL(Get_library_version, version, &length);
  return !std::string_view(version).starts_with("Open MPI v4.");
}

/// The handles that its functions return live as long as it does.
class Exporter {
 public:
  Exporter(int max_count, const ElementQuirks& quirks)
      : max_count_(max_count),
        splits_complex_(quirks.off_grid_complex),
        spells_bytes_(quirks.unaligned && host_rounds_strides()) {}

  Type run(const Datatype& type) {
    MPI_Datatype handle = visit(type);
    if (made_.empty()) return Type(handle);
    if (type.size() != 0 && type.size() == type.true_extent()) handle = hide_block(handle, type);
    // A type is made after its parts.
    STRIDEPACK_CALL(Type_commit, &handle);
    return std::move(made_.back());
  }

 private:
  /// Types side by side, in the order of packing.
  struct Members {
    void add(int64_t displacement_bytes, MPI_Datatype type, int blocklen = 1) {
      blocklens.push_back(blocklen);
      displacements.push_back(displacement_bytes);
      types.push_back(type);
    }

    std::vector<int> blocklens;
    std::vector<MPI_Aint> displacements;
    std::vector<MPI_Datatype> types;
  };

  template <class Constructor, class... Arguments>
  MPI_Datatype make(Constructor constructor, Arguments... arguments) {
    MPI_Datatype handle = MPI_DATATYPE_NULL;
    require_success(constructor(arguments..., &handle), "an MPI type constructor");
    Type owner(handle);
    made_.push_back(std::move(owner));
    return handle;
  }

  MPI_Datatype visit(const Datatype& type) {
    const Node& node = type.node();
    if (const auto found = exported_.find(&node); found != exported_.end()) return found->second;
    MPI_Datatype handle =
        type.size() == 0
            ? make(MPI_Type_contiguous, 0, MPI_BYTE)
            : std::visit([this](const auto& shape) { return spell(shape); }, node.shape);
    if (type.constructor() != Constructor::predefined) {
      handle = make(MPI_Type_create_resized, handle, type.lb(), type.extent());
    }
    return exported_[&node] = handle;
  }

  /// Keeps the host from the short cuts for a type of one block where they lose bytes.
  MPI_Datatype hide_block(MPI_Datatype handle, const Datatype& type) {
    if (host_is_open_mpi) {
      // It copies a rank's own share in pieces, and drops a last one that starts inside an item.
      constexpr int64_t piece_bytes = 65536;
      if (type.extent() == type.size() || piece_bytes % type.size() == 0) return handle;
      for (const int64_t shift_bytes : {1, -1}) {
        Members shifted;
        shifted.add(shift_bytes, handle);
        handle = join(shifted);
      }
    } else {
      // MPICH 4.0 takes the handle's second byte for the size of an element, and packs only a
      // multiple of that.
      if (MPI_VERSION > 4 || type.extent() != type.size() ||
          ((MPI_Type_c2f(handle) >> 8) & 0xff) <= 1) {
        return handle;
      }
      handle = make(MPI_Type_create_resized, handle, type.lb(), type.extent() + 1);
    }
    return make(MPI_Type_create_resized, handle, type.lb(), type.extent());
  }

  MPI_Datatype spell(Basic basic) {
    if (spells_bytes_) return opaque(basic);
    if (splits_complex_ && basic == Basic::complex64) return repeat(2, float32.size(), MPI_FLOAT);
    if (splits_complex_ && basic == Basic::complex128) return repeat(2, float64.size(), MPI_DOUBLE);
    if (splits_complex_ && basic == Basic::long_double_complex) {
      return repeat(2, long_double.size(), MPI_LONG_DOUBLE);
    }
    const std::optional<MPI_Datatype> named = named_handle(basic);
    return named ? *named : opaque(basic);
  }

  /// `MPI_PACKED` matches any type, and has no arithmetic. Open MPI would accumulate `MPI_BYTE`.
  MPI_Datatype opaque(Basic basic) { return repeat(Datatype(basic).size(), 1, MPI_PACKED); }

  MPI_Datatype spell(const Nest& nest) {
    MPI_Datatype item = visit(nest.type);
    for (const Level& level : nest.levels) {
      Members members;
      if (level.count != 0) {
        members.add(level.displacement_bytes,
                    repeat(level.count, level.stride_bytes,
                           repeat(level.blocklen, level.step_bytes, item)));
      }
      if (level.tail != 0) {
        members.add(level.displacement_bytes + level.count * level.stride_bytes,
                    repeat(level.tail, level.step_bytes, item));
      }
      item = join(members);
    }
    return item;
  }

  MPI_Datatype spell(const Blocks& blocks) {
    Members members;
    for (int64_t block = 0; block < blocks.count(); ++block) {
      if (!holds_data(blocks, block)) continue;
      const Datatype& type = blocks.type(block);
      const int64_t blocklen = blocks.blocklen(block);
      // MPICH may misplace a block whose items go backwards.
      if (blocklen <= max_count_ && type.extent() >= 0) {
        members.add(blocks.displacement_bytes(block), visit(type), static_cast<int>(blocklen));
      } else {
        members.add(blocks.displacement_bytes(block), repeat(blocklen, type.extent(), visit(type)));
      }
    }
    return join(members);
  }

  /// `count` is positive.
  MPI_Datatype repeat(int64_t count, int64_t stride_bytes, MPI_Datatype item) {
    if (count == 1) return item;
    // Open MPI takes a stride of -1 to mean the extent, so pairs of items go by a stride of -2.
    if (stride_bytes == -1) {
      Members pair;
      pair.add(0, item);
      pair.add(-1, item);
      return repeat_in_groups(count, stride_bytes, item, 2, join(pair));
    }
    if (count > max_count_) {
      return repeat_in_groups(count, stride_bytes, item, max_count_,
                              repeat(max_count_, stride_bytes, item));
    }
    if (stride_bytes > 0 && stride_bytes == HostBounds(item).extent) {
      return make(MPI_Type_contiguous, static_cast<int>(count), item);
    }
    return make(MPI_Type_create_hvector, static_cast<int>(count), 1, stride_bytes, item);
  }

  MPI_Datatype repeat_in_groups(int64_t count, int64_t stride_bytes, MPI_Datatype item,
                                int64_t group_count, MPI_Datatype group) {
    if (count == group_count) return group;
    const int64_t rest = count % group_count;
    Members members;
    members.add(0, repeat(count / group_count, group_count * stride_bytes, group));
    if (rest != 0) members.add((count - rest) * stride_bytes, repeat(rest, stride_bytes, item));
    return join(members);
  }

  /// Lists whose blocks hold more than `max_count_` items in all are split too, because Open MPI
  /// adds up the lengths of adjacent blocks in an `int`.
  MPI_Datatype join(const Members& members) {
    Members groups;
    std::size_t first = 0;
    int64_t items = 0;
    for (std::size_t i = 0; i < members.types.size(); ++i) {
      items += members.blocklens[i];
      if (items <= max_count_) continue;
      groups.add(0, join_group(members, first, i));
      first = i;
      items = members.blocklens[i];
    }
    groups.add(0, join_group(members, first, members.types.size()));
    return groups.types.size() == 1 ? groups.types[0] : join(groups);
  }

  MPI_Datatype join_group(const Members& members, std::size_t first, std::size_t last) {
    const auto count = static_cast<int>(last - first);
    const int* blocklens = &members.blocklens[first];
    const MPI_Aint* displacements = &members.displacements[first];
    const std::span types(&members.types[first], last - first);
    if (count == 1 && blocklens[0] == 1 && displacements[0] == 0) return types[0];
    if (std::ranges::count(types, types[0]) == count) {
      return make(MPI_Type_create_hindexed, count, blocklens, displacements, types[0]);
    }
    return make(MPI_Type_create_struct, count, blocklens, displacements, types.data());
  }

  int max_count_;
  bool splits_complex_;
  bool spells_bytes_;
  std::vector<Type> made_;
  std::unordered_map<const Node*, MPI_Datatype> exported_;
};

}  // namespace

Type export_within(const Datatype& type, int max_count) {
  require_running();
  CopyCounter::require_affordable(type);
  return Exporter(max_count, element_quirks(type)).run(type);
}

Type export_type(const Datatype& type) { return export_within(type, INT_MAX); }

Type export_share(const Datatype& type, int64_t count) {
  const Datatype items = contiguous(count, type);
  return export_type(resized(items.true_lb(), items.true_extent(), items));
}

}  // namespace stridepack::mpi
