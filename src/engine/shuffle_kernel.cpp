// Small units that lie close together, moved by shuffles.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/pieces.hpp"
#include "engine/kernel.hpp"
#include "kernels/copy/shuffle.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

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
double exact_moves(const Descriptor& d, const std::vector<RecordField>& fields) {
  if (d.op == Op::elem && (d.unit_bytes == 4 || d.unit_bytes == 8) && d.stride_bytes > 0)
    return 0.6;
  std::vector<RecordField> pieces;
  for (const RecordField& field : fields) append_pieces(pieces, field);
  return static_cast<double>(pieces.size());
}

/// Shuffles all but a few spare units of a run, which an exact kernel must move afterwards. The
/// destination is dense and is filled upwards: to unpack a descending layout, the units are taken
/// from last to first.
class Shuffler {
 public:
  /// Nothing unless shuffles are allowed for `d`, and faster.
  static std::optional<Shuffler> of(const Binding& binding, const Descriptor& d) {
    if (d.form != Form::strided || d.units < 8 || d.unit_bytes > max_windows * window_bytes) {
      return std::nullopt;
    }
    const std::vector<RecordField> fields = fields_of(binding.program, d);
    if (fields.empty()) return std::nullopt;
    const int64_t lowest = std::ranges::min(fields, {}, &RecordField::offset).offset;
    std::vector<int64_t> sources(d.unit_bytes);
    for (const RecordField& field : fields) {
      const auto first = sources.begin() + field.position;
      std::iota(first, first + field.bytes, field.offset - lowest);
    }
    if (binding.direction == Direction::unpack) sources = invert(sources, d.stride_bytes);
    if (sources.empty()) return std::nullopt;

    const std::optional<ShufflePlan> plan = plan_shuffle(sources, d.stride_bytes);
    if (!plan || plan->cost() > exact_moves(d, fields) ||
        d.units < 2 * (plan->units + plan->spare_units) || shuffle(*plan) == nullptr) {
      return std::nullopt;
    }
    return Shuffler(binding.direction, d, *plan, lowest);
  }

  /// The units of a run that are left for the exact kernel.
  struct Spare {
    int64_t first;
    int64_t count;
  };

  /// `memory` and `packed` are those of the first of `count` units, in the first of `rows` runs.
  Spare operator()(std::byte* memory, std::byte* packed, int64_t count, int64_t rows = 1,
                   Step pitch = {}) const {
    const int64_t shuffled = count - plan_.spare_units;
    if (shuffled < plan_.units) return {0, count};
    const bool backwards = direction_ == Direction::unpack && plan_.from_stride < 0;
    const int64_t start = backwards ? count - 1 : 0;
    const auto [to, from] = to_and_from(direction_, memory + (start * stride_bytes_ + lowest_),
                                        packed + start * plan_.to_stride);
    const auto [to_pitch, from_pitch] = to_and_from(direction_, pitch.memory, pitch.packed);
    shuffle_(to, from, plan_, shuffled, {rows, to_pitch, from_pitch});
    return {backwards ? 0 : shuffled, plan_.spare_units};
  }

 private:
  Shuffler(Direction direction, const Descriptor& d, const ShufflePlan& plan, int64_t lowest)
      : direction_(direction),
        stride_bytes_(d.stride_bytes),
        lowest_(lowest),
        shuffle_(shuffle(plan)),
        plan_(plan) {}

  Direction direction_;
  int64_t stride_bytes_;
  int64_t lowest_;  ///< The offset of a unit's lowest byte.
  Shuffle shuffle_;
  ShufflePlan plan_;
};

class ShuffleKernel final : public Kernel {
 public:
  ShuffleKernel(const Binding& binding, const Descriptor& d, const Shuffler& shuffler)
      : d_(d),
        shuffler_(shuffler),
        exact_(d.op == Op::elem ? bind_blocks(binding, d)
                                : bind_records(binding, d, fields_of(binding.program, d))) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    const auto spare = shuffler_(memory + first * d_.stride_bytes, packed, count);
    return spare.count == 0 || exact_->move(memory, packed + spare.first * d_.unit_bytes,
                                            first + spare.first, spare.count);
  }
  [[nodiscard]] const char* name(int64_t /*count*/) const override { return "shuffle"; }

  [[nodiscard]] const Shuffler& shuffler() const { return shuffler_; }

 private:
  const Descriptor& d_;
  Shuffler shuffler_;
  KernelPointer exact_;
};

/// A strided loop over an elem that is shuffled.
class ShuffledRowsKernel final : public Kernel {
 public:
  ShuffledRowsKernel(const Binding& binding, const Descriptor& d, const Shuffler& shuffler)
      : row_(*d.body()),
        direction_(binding.direction),
        pitch_{d.stride_bytes, d.unit_bytes},
        batch_rows_(divide_up(cached_piece_bytes, d.unit_bytes)),
        shuffler_(shuffler),
        grid_(make_grid(direction_, row_.unit_bytes, {row_.stride_bytes, row_.unit_bytes}, pitch_)),
        exact_(grid_copies(grid_).rows) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    for (const auto [done, rows] : Pieces(0, count, batch_rows_)) {
      std::byte* const in_memory = memory + (first + done) * pitch_.memory;
      std::byte* const in_stream = packed + done * pitch_.packed;
      const auto spare = shuffler_(in_memory, in_stream, row_.units, rows, pitch_);
      const auto [to, from] = to_and_from(direction_, in_memory + spare.first * row_.stride_bytes,
                                          in_stream + spare.first * row_.unit_bytes);
      if (spare.count != 0) exact_(to, from, grid_, rows, spare.count);
    }
    return true;
  }
  [[nodiscard]] const char* name(int64_t /*count*/) const override { return "shuffled rows"; }

 private:
  const Descriptor& row_;
  Direction direction_;
  Step pitch_;
  int64_t batch_rows_;
  Shuffler shuffler_;
  Grid grid_;
  GridCopy exact_;
};

}  // namespace

KernelPointer bind_shuffle(const Binding& binding, const Descriptor& d) {
  const std::optional<Shuffler> shuffler = Shuffler::of(binding, d);
  return shuffler ? std::make_unique<ShuffleKernel>(binding, d, *shuffler) : nullptr;
}

KernelPointer bind_shuffled_rows(const Binding& binding, const Descriptor& d, const Kernel* row) {
  const auto* shuffled = is_loop_over_row(d) ? dynamic_cast<const ShuffleKernel*>(row) : nullptr;
  if (shuffled == nullptr) return nullptr;
  return std::make_unique<ShuffledRowsKernel>(binding, d, shuffled->shuffler());
}

}  // namespace stridepack::detail
