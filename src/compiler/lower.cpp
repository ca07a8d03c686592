// Lowering: one rule for each shape of datatype.
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "base/fail.hpp"
#include "compiler/compiler.hpp"
#include "compiler/part.hpp"
#include "datatype/node.hpp"
#include "datatype/predefined.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// A part is written out wherever it is used, so a short type can have a very long program. Past
/// this many descriptors, a program may grow only in step with its type.
constexpr int64_t free_descriptors = int64_t{1} << 20;
constexpr int64_t descriptors_per_member = 16;

[[gnu::noinline]] Part lower_level(const Part& item, const Level& level) {
  const auto run = [&](int64_t items) {
    return repeat(shifted(item, level.displacement_bytes), items, level.step_bytes);
  };
  Part blocks =
      level.count == 0 ? Part{} : repeat(run(level.blocklen), level.count, level.stride_bytes);
  if (level.tail == 0) return blocks;
  return sequence({std::move(blocks), shifted(run(level.tail), level.count * level.stride_bytes)});
}

/// Blocks that all hold `item`. At least one is not empty.
[[gnu::noinline]] Part lower_list(const Part& item, const Blocks& blocks) {
  int64_t block = 0;
  while (blocks.blocklen(block) == 0) ++block;
  const int64_t first = blocks.displacement_bytes(block);
  const int64_t count = blocks.count();
  if (blocks.same_blocklens()) {
    return repeat_at(shifted(item, first),
                     blocks.displacements->distances(blocks.bytes_per_displacement),
                     Integers::repeated(count, blocks.blocklen(0)), blocks.type(0).extent());
  }
  Integers offsets;
  Integers lengths;
  offsets.reserve(count);
  lengths.reserve(count);
  for (; block < count; ++block) {
    if (const int64_t length = blocks.blocklen(block); length != 0) {
      offsets.push_back(blocks.displacement_bytes(block) - first);
      lengths.push_back(length);
    }
  }
  return repeat_at(shifted(item, first), std::move(offsets), std::move(lengths),
                   blocks.type(0).extent());
}

/// Lowers each node of a DAG once. A type without data is never looked into.
class Lowering {
 public:
  explicit Lowering(ProgramKind kind) : kind_(kind) {}

  Part items(const Datatype& type, int64_t count) {
    if (count == 0 || type.size() == 0) return {};
    return repeat(item(type), count, kind_ == ProgramKind::typed ? type.size() : type.extent());
  }

  /// Of all the distinct structs so far.
  [[nodiscard]] int64_t members() const { return members_; }

 private:
  const Part& item(const Datatype& type) {
    const Node& node = type.node();
    auto found = lowered_.find(&node);
    if (found == lowered_.end()) found = lowered_.emplace(&node, lower(node)).first;
    return found->second;
  }

  Part lower(const Node& node) {
    const bool typed = kind_ == ProgramKind::typed;
    if (const auto* basic = std::get_if<Basic>(&node.shape)) {
      return block(typed ? *basic : Basic::byte, facts(*basic).size);
    }
    const auto types = children(node.shape);
    if (types.size() > 1) return lower_members(std::get<Blocks>(node.shape));
    if (typed) return items(types.front(), node.summary.size / types.front().size());
    Part part = item(types.front());
    if (const auto* blocks = std::get_if<Blocks>(&node.shape)) return lower_list(part, *blocks);
    for (const Level& level : std::get<Nest>(node.shape).levels) part = lower_level(part, level);
    return part;
  }

  Part lower_members(const Blocks& blocks) {
    members_ += blocks.count();
    std::vector<Part> members;
    int64_t position = 0;
    for (int64_t i = 0; i < blocks.count(); ++i) {
      Part member = items(blocks.type(i), blocks.blocklen(i));
      if (member.empty()) continue;
      member.displacement_bytes +=
          kind_ == ProgramKind::typed ? position : blocks.displacement_bytes(i);
      position += member.bytes();
      members.push_back(std::move(member));
    }
    return sequence(std::move(members));
  }

  ProgramKind kind_;
  int64_t members_ = 0;
  std::unordered_map<const Node*, Part> lowered_;
};

}  // namespace

Program compile(const Datatype& type, int64_t count, ProgramKind kind) {
  Lowering lowering(kind);
  const Part root = lowering.items(type, count);
  const int64_t allowed = free_descriptors + descriptors_per_member * lowering.members();
  if (root.descriptors() > allowed) {
    fail(ErrorCode::limit,
         "the program needs {} descriptors, over the limit of {} for a type of {} struct members",
         root.descriptors(), allowed, lowering.members());
  }
  Program program = emit(root);
#ifndef NDEBUG
  verify(program);
#endif
  return program;
}

}  // namespace stridepack::detail
