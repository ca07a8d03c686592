#include "transfer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/pieces.hpp"
#include "layout.hpp"
#include "progress.hpp"
#include "transform/value_errors.hpp"

namespace stridepack::cli {
namespace {

using detail::Int128;

/// The packed bytes between releases of mapped pages. A transpose needs all of its pages again
/// after each one, so they must be far apart for the faults to cost little beside the move.
constexpr std::int64_t release_interval_bytes = std::int64_t{32} << 20;
/// Enough to repay a system call.
constexpr std::int64_t batch_bytes = 8192;

}  // namespace

Transfer::Transfer(const TransferArguments& arguments)
    : type_(read_layout(arguments.layout)),
      options_{.checksum = arguments.checksum ? Checksum::crc32c : Checksum::none,
               .encoding = arguments.encoding,
               .cast = arguments.cast
                           ? std::optional(Cast{parse_dtype(*arguments.cast), arguments.overflow})
                           : std::nullopt},
      fragment_bytes_(arguments.fragment_bytes),
      packed_bytes_(packed_size(type_, arguments.count, options_)) {
  if (packed_bytes_ == 0) return;
  const Int128 last_item = Int128{arguments.count - 1} * type_.extent();
  const Int128 low = type_.true_lb() + std::min<Int128>(last_item, 0);
  const Int128 end = arguments.origin_bytes + std::max<Int128>(last_item, 0) + type_.true_ub();
  if (arguments.origin_bytes + low < 0) {
    throw std::runtime_error(
        fmt::format("the layout starts at offset {}, which --origin {} puts before the start of "
                    "the file: it needs --origin {} or more",
                    low, arguments.origin_bytes, -low));
  }
  if (end > INT64_MAX) {
    throw std::runtime_error(fmt::format("the layout's end, byte {}, overflows 64 bits", end));
  }
  memory_bytes_ = static_cast<std::int64_t>(end);
}

void Transfer::require_fits(const File& memory) const {
  if (memory.size() >= memory_bytes_) return;
  throw std::runtime_error(fmt::format("{} is too small: it has {} bytes, but the layout needs {}",
                                       memory.name(), memory.size(), memory_bytes_));
}

bool Transfer::may_refuse_values(Direction direction) const {
  return packed_bytes_ != 0 && detail::may_refuse_values(direction, type_, options_);
}

void Transfer::for_each_fragment(std::string_view activity, const Convertor& convertor,
                                 const Mapping& memory, const Visit& move, const Visit& fill,
                                 const Visit& drain) const {
  const std::int64_t size = convertor.size();
  const std::int64_t fragments = std::max<std::int64_t>(batch_bytes / fragment_bytes_, 1);
  std::vector<std::byte> buffer(std::min(fragments * fragment_bytes_, size));
  Progress progress(activity, size);
  std::int64_t released_at = 0;
  for (const detail::Piece piece : detail::Pieces(0, size, std::ssize(buffer))) {
    const std::span batch = std::span(buffer).first(piece.length);
    if (fill) fill(batch);
    for (const auto [at, length] : detail::Pieces(0, piece.length, fragment_bytes_)) {
      move(batch.subspan(at, length));
    }
    if (drain) drain(batch);
    const std::int64_t done = piece.end();
    progress.update(done);
    if (done - released_at >= release_interval_bytes) {
      memory.release_pages();
      released_at = done;
    }
  }
}

void Transfer::print_checksum(const Convertor& finished, bool data_on_standard_output) const {
  if (options_.checksum == Checksum::none) return;
  fmt::print(data_on_standard_output ? stderr : stdout, "{:08x}\n", finished.checksum());
}

}  // namespace stridepack::cli
