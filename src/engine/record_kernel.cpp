// Loops whose body is a record of a few fields, in any of the three forms.
#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/pieces.hpp"
#include "engine/kernel.hpp"
#include "kernels/copy/list.hpp"
#include "kernels/copy/record.hpp"
#include "program/walk.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// A body with more blocks repays its trip through the walk.
constexpr int64_t max_blocks = 64;
/// A longer field is moved by wider vectors, in a pass of its own.
constexpr int64_t max_short_field_bytes = 64;
/// With several passes, a batch must stay in the first-level cache from one to the next.
constexpr int64_t max_batch_records = 256;
constexpr int64_t revisited_batch_records = 64;

class RecordKernel final : public Kernel {
 public:
  RecordKernel(const Binding& binding, const Descriptor& d, std::span<const RecordField> fields)
      : program_(binding.program), d_(d) {
    std::vector<RecordField> pieces;
    for (const RecordField& field : fields) {
      if (field.bytes <= max_short_field_bytes) {
        append_pieces(pieces, field);
      } else {
        long_fields_.push_back({field, list_move(binding.direction, true, field.bytes)});
      }
    }
    std::span<const RecordField> rest = pieces;
    for (int64_t left = divide_up(std::ssize(rest), RecordPass::max_pieces); left > 0; --left) {
      const std::size_t share = rest.size() / left;
      passes_.emplace_back(binding.direction, rest.first(share));
      rest = rest.subspan(share);
    }
  }

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    std::array<int64_t, max_batch_records> origins;
    const int64_t batch_records =
        passes_.size() + long_fields_.size() == 1 ? max_batch_records : revisited_batch_records;
    const bool strided = d_.form == Form::strided;
    if (strided) find_origins(program_, d_, 0, std::min(count, batch_records), origins.data());
    for (const auto [at, batch] : Pieces(first, first + count, batch_records)) {
      if (!strided) find_origins(program_, d_, at, batch, origins.data());
      std::byte* const base = strided ? memory + at * d_.stride_bytes : memory;
      for (const RecordPass& pass : passes_)
        pass(base, packed, origins.data(), batch, d_.unit_bytes);
      for (const auto& [field, move] : long_fields_) {
        move(base + field.offset, packed + field.position, origins.data(), batch, field.bytes,
             d_.unit_bytes);
      }
      packed += batch * d_.unit_bytes;
    }
    return true;
  }
  [[nodiscard]] const char* name(int64_t /*count*/) const override { return "records"; }

 private:
  struct LongField {
    RecordField field;
    ListMove move;
  };

  ProgramView program_;
  const Descriptor& d_;
  std::vector<RecordPass> passes_;
  std::vector<LongField> long_fields_;
};

}  // namespace

void find_origins(const ProgramView& program, const Descriptor& d, int64_t first, int64_t count,
                  int64_t* __restrict origins) {
  if (d.form == Form::list && !d.wide) {
    std::copy_n(program.narrow + d.table + first, count, origins);
    return;
  }
  for_each_unit_run(program, d, first, count, [&](int64_t offset, int64_t units) {
    for (int64_t i = 0; i < units; ++i) *origins++ = offset + i * d.stride_bytes;
    return true;
  });
}

std::vector<RecordField> fields_of(const ProgramView& program, const Descriptor& d) {
  std::vector<RecordField> fields;
  int64_t blocks = 0;
  int64_t position = 0;
  const bool few = for_each_block_of(program, d, 1, [&](int64_t offset, int64_t bytes) {
    if (fields.empty() || fields.back().offset + fields.back().bytes != offset) {
      fields.push_back({offset, position, 0});
    }
    fields.back().bytes += bytes;
    position += bytes;
    return ++blocks <= max_blocks;
  });
  return few ? fields : std::vector<RecordField>();
}

KernelPointer bind_records(const Binding& binding, const Descriptor& d) {
  if (d.op != Op::loop || d.units == 1) return nullptr;
  const std::vector<RecordField> fields = fields_of(binding.program, d);
  // Long members repay the walk's visits, unless there are trips enough to repay many passes.
  if (fields.empty() || std::ssize(fields) / d.members() > 2 * std::min(d.units, max_blocks))
    return nullptr;
  return bind_records(binding, d, fields);
}

KernelPointer bind_records(const Binding& binding, const Descriptor& d,
                           std::span<const RecordField> fields) {
  return std::make_unique<RecordKernel>(binding, d, fields);
}

}  // namespace stridepack::detail
