// The kernels that treat a unit as a record of a few fields.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "convertor/kernel.hpp"
#include "kernels/list.hpp"
#include "kernels/shuffle.hpp"
#include "program/walk.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

constexpr std::size_t max_fields = 32;
constexpr int64_t batch_records = 64;
constexpr int64_t min_records = 4;

struct Field {
  int64_t offset = 0;
  int64_t bytes = 0;
  int64_t position = 0;  ///< In the packed record.
};

/// The contiguous pieces of one unit, or none if there are too many.
std::vector<Field> fields_of(const ProgramView& program, const Descriptor& d) {
  std::vector<Field> fields;
  std::size_t blocks = 0;
  int64_t position = 0;
  const bool few = for_each_block_of(program, d, 1, [&](int64_t offset, int64_t bytes) {
    if (fields.empty() || fields.back().offset + fields.back().bytes != offset) {
      fields.push_back({offset, 0, position});
    }
    fields.back().bytes += bytes;
    position += bytes;
    return ++blocks <= max_fields;
  });
  return few ? fields : std::vector<Field>();
}

/// Moves one field of a whole batch of records, then the next. The batch stays in the first-level
/// cache, and each pass is a tight loop of one width, so no code is generated for the record.
class RecordKernel final : public Kernel {
 public:
  RecordKernel(const Binding& binding, const Descriptor& d, const std::vector<Field>& fields)
      : program_(binding.program), d_(d) {
    for (const Field& field : fields) {
      passes_.push_back({field,
                         {binding.direction, field.bytes, {d.stride_bytes, d.unit_bytes}, {}},
                         list_move(binding.direction, d.wide, field.bytes)});
    }
  }

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    if (d_.form == Form::list) {
      in_batches(count, [&](const Pass& pass, int64_t done, int64_t batch) {
        pass.listed(memory + pass.field.offset, packed + done * d_.unit_bytes + pass.field.position,
                    table_at(program_, d_, first + done), batch, pass.field.bytes, d_.unit_bytes);
      });
      return true;
    }
    return for_each_unit_run(program_, d_, first, count, [&](int64_t offset, int64_t records) {
      in_batches(records, [&](const Pass& pass, int64_t done, int64_t batch) {
        pass.strided(memory + (offset + done * d_.stride_bytes + pass.field.offset),
                     packed + done * d_.unit_bytes + pass.field.position, 1, batch);
      });
      packed += records * d_.unit_bytes;
      return true;
    });
  }
  [[nodiscard]] const char* name() const override { return "records"; }

 private:
  struct Pass {
    Field field;
    GridMove strided;
    ListMove listed;
  };

  template <class Move>
  void in_batches(int64_t count, const Move& move) const {
    for (int64_t done = 0; done < count; done += batch_records) {
      for (const Pass& pass : passes_) move(pass, done, std::min(batch_records, count - done));
    }
  }

  ProgramView program_;
  const Descriptor& d_;
  std::vector<Pass> passes_;
};

/// Shuffles all but the last few units, which an exact kernel moves. The destination is dense, and
/// is filled upwards: to unpack a descending layout, the units are taken from last to first.
class ShuffleKernel final : public Kernel {
 public:
  ShuffleKernel(const Binding& binding, const Descriptor& d, const std::vector<Field>& fields,
                const ShufflePlan& plan, int64_t lowest)
      : d_(d),
        direction_(binding.direction),
        lowest_(lowest),
        plan_(plan),
        shuffle_(shuffle(plan)),
        exact_(d.op == Op::elem ? bind_blocks(binding, d)
                                : std::make_unique<RecordKernel>(binding, d, fields)) {}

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

/// The stores that an exact kernel needs for a unit.
int64_t exact_stores(const std::vector<Field>& fields) {
  int64_t stores = 0;
  for (const Field& field : fields) {
    const auto rest = static_cast<std::uint64_t>(field.bytes % 32);
    stores += field.bytes / 32 + std::min(std::popcount(rest), 2);
  }
  return stores;
}

}  // namespace

KernelPointer bind_records(const Binding& binding, const Descriptor& d) {
  if (d.op != Op::loop || d.units < min_records || binding.in_order) return nullptr;
  const std::vector<Field> fields = fields_of(binding.program, d);
  return fields.empty() ? nullptr : std::make_unique<RecordKernel>(binding, d, fields);
}

KernelPointer bind_shuffle(const Binding& binding, const Descriptor& d) {
  if (d.form != Form::strided || d.units < 2 * min_records ||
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
  if (!plan || plan->steps > exact_stores(fields) * plan->units - (d.op == Op::elem ? 1 : 0) ||
      d.units < 2 * (plan->units + plan->spare_units) || shuffle(*plan) == nullptr) {
    return nullptr;
  }
  return std::make_unique<ShuffleKernel>(binding, d, fields, *plan, lowest);
}

}  // namespace stridepack::detail
