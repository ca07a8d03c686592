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

/// What a unit costs without shuffles. The strided kernel packs 4- and 8-byte blocks with shared
/// stores.
double exact_moves(const Descriptor& d, const std::vector<Field>& fields) {
  if (d.op == Op::elem && (d.unit_bytes == 4 || d.unit_bytes == 8) && d.stride_bytes > 0)
    return 0.6;
  std::vector<Field> pieces;
  for (const Field& field : fields) append_pieces(pieces, field);
  return static_cast<double>(pieces.size());
}

}  // namespace

KernelPointer bind_shuffle(const Binding& binding, const Descriptor& d) {
  if (d.form != Form::strided || d.units < 8 || binding.in_order ||
      d.unit_bytes > max_windows * window_bytes) {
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
  if (!plan || plan->cost() > exact_moves(d, fields) ||
      d.units < 2 * (plan->units + plan->spare_units) || shuffle(*plan) == nullptr) {
    return nullptr;
  }
  return std::make_unique<ShuffleKernel>(binding, d, *plan, lowest);
}

}  // namespace stridepack::detail
