// Small units that lie close together, moved by shuffles.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "convertor/kernel.hpp"
#include "kernels/shuffle.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// A step's store is unaligned and overlaps the next, so it must replace this many exact moves, in
/// tenths. Set by records of 2 to 6 fields on a Zen 3.
constexpr int64_t tenths_of_moves_per_step = 15;

/// Shuffles all but the last few units, which an exact kernel moves. The destination is dense, and
/// is filled upwards: to unpack a descending layout, the units are taken from last to first.
class ShuffleKernel final : public Kernel {
 public:
  ShuffleKernel(const Binding& binding, const Descriptor& d, const ShufflePlan& plan,
                int64_t lowest)
      : d_(d),
        direction_(binding.direction),
        lowest_(lowest),
        plan_(plan),
        shuffle_(shuffle(plan)),
        exact_(d.op == Op::elem ? bind_blocks(binding, d) : bind_records(binding, d)) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    const int64_t groups = std::max<int64_t>(count - plan_.spare_units, 0) / plan_.units;
    const int64_t shuffled = groups * plan_.units;
    const bool backwards = direction_ == Direction::unpack && d_.stride_bytes < 0;
    const int64_t start = backwards ? count - 1 : 0;
    const auto [to, from] =
        to_and_from(direction_, memory + ((first + start) * d_.stride_bytes + lowest_),
                    packed + start * d_.unit_bytes);
    shuffle_(to, from, plan_, groups);
    const int64_t rest = backwards ? 0 : shuffled;
    return shuffled == count ||
           exact_->move(memory, packed + rest * d_.unit_bytes, first + rest, count - shuffled);
  }
  [[nodiscard]] const char* name() const override { return "shuffle"; }

 private:
  const Descriptor& d_;
  Direction direction_;
  int64_t lowest_;  ///< The offset of a unit's lowest byte.
  ShufflePlan plan_;
  Shuffle shuffle_;
  KernelPointer exact_;
};

/// Where each byte of a unit goes, inverted. Empty unless the units tile memory without gaps.
std::vector<int64_t> invert(const std::vector<int64_t>& offsets, int64_t stride_bytes) {
  const int64_t bytes = std::ssize(offsets);
  if (std::abs(stride_bytes) != bytes) return {};
  std::vector<int64_t> positions(bytes, -1);
  for (int64_t position = 0; position < bytes; ++position) {
    const int64_t offset = offsets[position];
    if (offset >= bytes || positions[offset] >= 0) return {};
    positions[offset] = position;
  }
  return positions;
}

int64_t exact_moves(const std::vector<Field>& fields) {
  std::vector<Field> pieces;
  for (const Field& field : fields) append_pieces(pieces, field);
  return std::ssize(pieces);
}

}  // namespace

KernelPointer bind_shuffle(const Binding& binding, const Descriptor& d) {
  if (d.form != Form::strided || d.units < 8 || binding.in_order ||
      d.unit_bytes > max_shuffle_steps * window_bytes) {
    return nullptr;
  }
  const std::vector<Field> fields = fields_of(binding.program, d);
  if (fields.empty()) return nullptr;
  const int64_t lowest = std::ranges::min(fields, {}, &Field::offset).offset;
  std::vector<int64_t> sources(d.unit_bytes);
  for (const Field& field : fields) {
    std::iota(sources.begin() + field.position, sources.begin() + field.position + field.bytes,
              field.offset - lowest);
  }
  if (binding.direction == Direction::unpack) sources = invert(sources, d.stride_bytes);
  if (sources.empty()) return nullptr;

  const std::optional<ShufflePlan> plan = plan_shuffle(sources, d.stride_bytes);
  if (!plan || plan->steps * tenths_of_moves_per_step > 10 * exact_moves(fields) * plan->units ||
      d.units < 2 * (plan->units + plan->spare_units) || shuffle(*plan) == nullptr) {
    return nullptr;
  }
  return std::make_unique<ShuffleKernel>(binding, d, *plan, lowest);
}

}  // namespace stridepack::detail
