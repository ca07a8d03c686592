#include <algorithm>
#include <cstdlib>
#include <vector>

#include "kernels/copy/permute.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

int64_t lowest_offset(std::span<const RecordField> fields) {
  return std::ranges::min(fields, {}, &RecordField::offset).offset;
}

/// Takes from `rest` what one pair of windows can hold. The window in memory starts at the lowest
/// byte, but no later than `last_start`.
PermuteStep take_step(Direction direction, std::vector<RecordField>& rest, int64_t last_start) {
  PermuteStep step;
  step.memory.offset = std::min(lowest_offset(rest), last_start);
  step.packed.offset = INT64_MAX;
  for (const RecordField& field : rest) {
    if (field.offset - step.memory.offset >= permute_bytes) continue;
    step.packed.offset = std::min(step.packed.offset, field.position);
  }
  for (RecordField& field : rest) {
    for (; field.bytes > 0; ++field.offset, ++field.position, --field.bytes) {
      const int64_t in_memory = field.offset - step.memory.offset;
      const int64_t in_packed = field.position - step.packed.offset;
      if (std::max(in_memory, in_packed) >= permute_bytes) break;
      step.memory.mask |= std::uint64_t{1} << in_memory;
      step.packed.mask |= std::uint64_t{1} << in_packed;
      const auto [to, from] = to_and_from(direction, in_memory, in_packed);
      step.indices[to] = static_cast<std::uint8_t>(from);
    }
  }
  std::erase_if(rest, [](const RecordField& field) { return field.bytes == 0; });
  return step;
}

}  // namespace

std::optional<PermutePlan> plan_permute(Direction direction, std::span<const RecordField> fields,
                                        int64_t stride_bytes, int64_t max_units) {
  PermutePlan plan;
  plan.stride_bytes = stride_bytes;
  const int64_t lowest = lowest_offset(fields);
  for (const RecordField& field : fields) {
    plan.unit_bytes += field.bytes;
    plan.span_bytes = std::max(plan.span_bytes, field.offset - lowest + field.bytes);
  }
  std::vector<RecordField> rest(fields.begin(), fields.end());
  for (; plan.units < max_units && (plan.units + 1) * plan.unit_bytes <= permute_bytes &&
         plan.units * std::abs(stride_bytes) <= permute_bytes - plan.span_bytes;
       ++plan.units) {
    for (const auto& [offset, position, bytes] : fields) {
      rest.push_back(
          {offset + plan.units * stride_bytes, position + plan.units * plan.unit_bytes, bytes});
    }
  }
  // Even the bytes that a mask leaves out have their cache line fetched, so windows stay within the
  // unit if they can.
  const int64_t last_start = lowest + std::max<int64_t>(0, plan.span_bytes - permute_bytes);
  while (!rest.empty()) {
    if (plan.steps.size() == max_permute_steps) return std::nullopt;
    plan.steps.push_back(take_step(direction, rest, last_start));
  }
  return plan;
}

}  // namespace stridepack::detail
