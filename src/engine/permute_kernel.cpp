// Units whose bytes lie close together, moved by masked permutes.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <typeinfo>
#include <utility>
#include <vector>

#include "engine/kernel.hpp"
#include "kernels/copy/permute.hpp"
#include "kernels/copy/shuffle.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// A strided descriptor, and the base of the others.
class PermuteKernel : public Kernel {
 public:
  PermuteKernel(const Binding& binding, const Descriptor& d, PermutePlan plan)
      : plan_(std::move(plan)), permutes_(permutes(binding.direction, plan_)), d_(d) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    permutes_.run(plan_, memory + first * plan_.stride_bytes, packed, count);
    return true;
  }
  [[nodiscard]] const char* name(int64_t /*count*/) const override { return "permute"; }

  [[nodiscard]] const PermutePlan& plan() const { return plan_; }

 protected:
  PermutePlan plan_;
  Permutes permutes_;
  const Descriptor& d_;
};

class PermutedRowsKernel final : public PermuteKernel {
 public:
  using PermuteKernel::PermuteKernel;

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    permutes_.rows(plan_, memory + first * d_.stride_bytes, packed, d_.body()->units, count,
                   d_.stride_bytes);
    return true;
  }
  [[nodiscard]] const char* name(int64_t /*count*/) const override { return "permuted rows"; }
};

/// A loop in the list or the ragged form.
class PermutedListKernel final : public PermuteKernel {
 public:
  PermutedListKernel(const Binding& binding, const Descriptor& d, PermutePlan plan)
      : PermuteKernel(binding, d, std::move(plan)), program_(binding.program) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    constexpr int64_t batch_units = 256;
    std::array<int64_t, batch_units + groups_ahead> origins;
    for (int64_t done = 0; done < count; done += batch_units) {
      const int64_t known = std::min(std::ssize(origins), count - done);
      const int64_t units = std::min(batch_units, known);
      find_origins(program_, d_, first + done, known, origins.data());
      std::fill(origins.begin() + known, origins.begin() + units + groups_ahead, origins[0]);
      permutes_.list(plan_, memory, packed + done * d_.unit_bytes, origins.data(), units);
    }
    return true;
  }
  [[nodiscard]] const char* name(int64_t /*count*/) const override { return "permuted list"; }

 private:
  ProgramView program_;
};

/// Fewer blocks don't repay setting up the masks.
constexpr int64_t min_blocks = 16;

/// Whether the steps replace enough of the moves that the other kernels would make. Set by strides
/// and records of 2 to 250 bytes on a Zen 5.
bool pays(const Binding& binding, const Descriptor& d, const std::vector<RecordField>& fields,
          const PermutePlan& plan) {
  const bool strided = d.form == Form::strided;
  // One shuffle packs such a unit in less time than a step takes.
  if (binding.direction == Direction::pack && strided && plan.span_bytes <= window_bytes &&
      plan.units < 3 && d.op == Op::loop) {
    return false;
  }
  std::vector<RecordField> pieces;
  for (const RecordField& field : fields) append_pieces(pieces, field);
  const int64_t moves_per_step = d.op == Op::loop && strided ? 2 : 4;
  return std::ssize(pieces) * plan.units >= moves_per_step * std::ssize(plan.steps);
}

}  // namespace

KernelPointer bind_permute(const Binding& binding, const Descriptor& d) {
  const bool strided = d.form == Form::strided;
  if (!has_permutes() || d.unit_bytes > max_permute_steps * permute_bytes) return nullptr;
  if (d.op == Op::elem &&
      (!strided || d.units < min_blocks || std::abs(d.stride_bytes) >= permute_bytes)) {
    return nullptr;
  }
  const std::vector<RecordField> fields = fields_of(binding.program, d);
  if (fields.empty()) return nullptr;
  std::optional<PermutePlan> plan =
      plan_permute(binding.direction, fields, d.stride_bytes, strided ? d.units : 1);
  if (!plan || !pays(binding, d, fields, *plan)) return nullptr;
  if (!strided) return std::make_unique<PermutedListKernel>(binding, d, std::move(*plan));
  // Trips that reach into each other are a transpose.
  if (d.op == Op::loop && d.units > 1 && std::abs(d.stride_bytes) < plan->span_bytes)
    return nullptr;
  return std::make_unique<PermuteKernel>(binding, d, std::move(*plan));
}

KernelPointer bind_permuted_rows(const Binding& binding, const Descriptor& d, const Kernel* row) {
  if (d.form != Form::strided || d.members() != 1 || row == nullptr ||
      typeid(*row) != typeid(PermuteKernel)) {
    return nullptr;
  }
  return std::make_unique<PermutedRowsKernel>(binding, d,
                                              static_cast<const PermuteKernel*>(row)->plan());
}

}  // namespace stridepack::detail
