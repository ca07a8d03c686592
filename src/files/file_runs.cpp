#include "files/file_runs.hpp"

#include "base/arithmetic.hpp"

namespace stridepack::detail {

FileRuns::FileRuns(const Axes& axes, const Lengths& lengths, std::int64_t first_bit,
                   std::int64_t max_gap_bytes)
    : lengths_(lengths),
      buffer_strides_bits_(lengths.size(), 0),
      first_bit_(first_bit),
      run_bits_(axes.element_bits[file_side]),
      element_bits_(run_bits_) {
  const bool packed = run_bits_ % 8 != 0;
  std::int64_t span_bits = run_bits_;
  for (int axis = axes.rank() - 1; axis >= 0; --axis) {
    const std::int64_t last = lengths[axis] - 1;
    const std::int64_t file_bits = axes.axes[axis].strides_bits[file_side];
    if (last == 0 || file_bits == 0) continue;
    element_bits_ *= lengths[axis];
    std::int64_t buffer_bits = file_bits;
    if (between_runs_.empty() && file_bits - run_bits_ <= max_gap_bytes * 8) {
      run_bits_ += last * file_bits;
    } else {
      // Runs are read as whole bytes, so packed ones are kept a byte apart.
      buffer_bits = packed ? (divide_up(span_bits, 8) * 8) + 8 + (file_bits % 8) : span_bits;
      between_runs_.push_back({lengths[axis], file_bits, buffer_bits});
    }
    span_bits += last * buffer_bits;
    buffer_strides_bits_[axis] = buffer_bits;
  }
  buffer_bytes_ = divide_up(span_bits, 8) + (packed ? 1 : 0);
}

View FileRuns::in(std::span<std::byte> buffer, Format format) const {
  return {buffer, Layout::in_bits(format, {lengths_.begin(), lengths_.end()},
                                  {buffer_strides_bits_.begin(), buffer_strides_bits_.end()},
                                  first_bit_ % 8)};
}

bool FileRuns::holds_others() const {
  std::int64_t all_runs_bits = run_bits_;
  std::int64_t edges = first_bit_ | run_bits_;
  for (const Step& step : between_runs_) {
    all_runs_bits *= step.length;
    edges |= step.file_bits;
  }
  return all_runs_bits != element_bits_ || edges % 8 != 0;
}

std::int64_t FileRuns::end_byte() const {
  std::int64_t end_bit = first_bit_ + run_bits_;
  for (const Step& step : between_runs_) end_bit += (step.length - 1) * step.file_bits;
  return divide_up(end_bit, 8);
}

template <class Visit>
void FileRuns::walk(std::span<std::byte> buffer, const Visit& visit) const {
  const auto descend = [&](const auto& self, int steps, std::int64_t file_bit,
                           std::int64_t buffer_bit) -> void {
    if (steps == 0) {
      return visit(file_bit,
                   buffer.subspan(buffer_bit / 8, divide_up((file_bit % 8) + run_bits_, 8)));
    }
    const Step& step = between_runs_[steps - 1];
    for (std::int64_t i = 0; i < step.length; ++i) {
      self(self, steps - 1, file_bit + (i * step.file_bits), buffer_bit + (i * step.buffer_bits));
    }
  };
  descend(descend, between_runs_.size(), first_bit_, first_bit_ % 8);
}

void FileRuns::for_each(
    std::span<std::byte> buffer,
    const std::function<void(std::int64_t, std::span<std::byte>)>& visit) const {
  walk(buffer, [&](std::int64_t bit, std::span<std::byte> run) { visit(bit / 8, run); });
}

void FileRuns::merge_shared_bytes(std::span<std::byte> buffer) const {
  std::int64_t last_offset = -1;
  std::byte last{};
  walk(buffer, [&](std::int64_t bit, std::span<std::byte> run) {
    if (bit / 8 == last_offset) {
      const auto earlier = static_cast<std::byte>((1 << (bit % 8)) - 1);
      run.front() = (last & earlier) | (run.front() & ~earlier);
    }
    last_offset = (bit / 8) + std::ssize(run) - 1;
    last = run.back();
  });
}

}  // namespace stridepack::detail
