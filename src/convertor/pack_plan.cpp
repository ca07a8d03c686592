#include "stridepack/pack_plan.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/prepare.hpp"
#include "engine/runs.hpp"
#include "kernels/copy/list.hpp"

namespace stridepack::detail {

using std::int64_t;

struct MovePlan::State {
  Datatype type;
  int64_t count;
  TypedBuffer buffer;
  std::vector<std::int32_t> offsets = {};
  std::optional<RecordPass> record = {};
};

namespace {

/// Up to this many short blocks of one width are moved straight from a list. Set on a Zen 5.
constexpr int64_t max_listed_blocks = 32;

/// None if there are many, or they are long or far apart. The buffer's origin is 0.
std::vector<RecordField> few_blocks(const TypedBuffer& buffer) {
  if (buffer.size == 0 || buffer.size > max_listed_blocks * cache_line_bytes ||
      buffer.low < INT32_MIN || buffer.high > INT32_MAX) {
    return {};
  }
  std::vector<RecordField> blocks;
  int64_t position = 0;
  for_each_run(buffer, 0, buffer.size, [&](std::byte* block, int64_t bytes) {
    blocks.push_back({reinterpret_cast<std::intptr_t>(block), position, bytes});
    position += bytes;
    return std::ssize(blocks) < max_listed_blocks;
  });
  return position == buffer.size ? blocks : std::vector<RecordField>();
}

}  // namespace

MovePlan::MovePlan(const Datatype& type, int64_t count, bool packs) {
  const TypedBuffer buffer = packs ? prepare<Direction::pack>(type, count, unchecked(nullptr))
                                   : prepare<Direction::unpack>(type, count, unchecked(nullptr));
  const auto state = std::make_shared<State>(State{type, count, buffer});
  state_ = state;
  size_ = buffer.size;
  low_ = buffer.low;
  span_ = buffer.high - buffer.low;
  table_ = state.get();

  const Direction direction = packs ? Direction::pack : Direction::unpack;
  const std::vector<RecordField> blocks = few_blocks(buffer);
  std::vector<RecordField> pieces;
  for (const RecordField& block : blocks) append_pieces(pieces, block);
  if (!blocks.empty() &&
      std::ranges::count(blocks, blocks[0].bytes, &RecordField::bytes) == std::ssize(blocks)) {
    for (const RecordField& block : blocks)
      state->offsets.push_back(static_cast<std::int32_t>(block.offset));
    table_ = state->offsets.data();
    blocks_ = std::ssize(blocks);
    block_bytes_ = blocks[0].bytes;
    kernel_ = list_move(direction, false, block_bytes_);
  } else if (!pieces.empty() && pieces.size() <= RecordPass::max_pieces) {
    table_ = &state->record.emplace(direction, pieces);
    kernel_ = [](std::byte* origin, std::byte* packed, const void* pass, int64_t, int64_t,
                 int64_t) {
      static constexpr int64_t at_origin = 0;
      (*static_cast<const RecordPass*>(pass))(origin, packed, &at_origin, 1, 0);
    };
  } else {
    kernel_ = [](std::byte* origin, std::byte* packed, const void* table, int64_t, int64_t,
                 int64_t) {
      const State& plan = *static_cast<const State*>(table);
      TypedBuffer items = plan.buffer;
      items.origin = reinterpret_cast<std::uintptr_t>(origin);
      if (items.size != 0) move_all(items, packed, plan.count);
    };
  }
}

int64_t MovePlan::move_checked(ConstMemory memory, const std::byte* packed,
                               int64_t capacity) const {
  if (size_ == 0) return 0;
  // The checks that depend on the memory are those of a pack, in either direction.
  const TypedBuffer items = prepare<Direction::pack>(state_->type, state_->count, memory);
  require_room(items, packed, capacity, size_);
  kernel_(memory_at(items, 0), const_cast<std::byte*>(packed), table_, blocks_, block_bytes_,
          block_bytes_);
  return size_;
}

}  // namespace stridepack::detail
