#include "transform/moved_ranges.hpp"

#include <iterator>

#include "base/fail.hpp"
#include "transform/crc.hpp"

namespace stridepack::detail {

std::uint32_t MovedRanges::open(std::int64_t begin, std::int64_t end) {
  const auto after = later_.upper_bound(begin);
  const Stretch& before = after == later_.begin() ? start_ : std::prev(after)->second;
  if (before.end > begin || (after != later_.end() && after->first < end)) {
    fail(ErrorCode::invalid_argument,
         "byte {} of the stream has been moved before; checksums, reductions and decoding take "
         "each byte once, until restart()",
         before.end > begin ? begin : after->first);
  }
  opened_.clear();
  if (before.end == begin) return before.remainder;
  opened_.try_emplace(begin);
  return 0;
}

void MovedRanges::close(std::int64_t begin, std::int64_t end, std::uint32_t remainder) {
  const auto after = later_.upper_bound(begin);
  Stretch& before = after == later_.begin() ? start_ : std::prev(after)->second;
  Stretch& joined = before.end == begin ? before : opened_.begin()->second;
  joined = {end, remainder};
  if (after != later_.end() && after->first == end) {
    const Stretch& next = after->second;
    joined = {next.end, crc_shift(remainder, next.end - end) ^ next.remainder};
    later_.erase(after);
  }
  later_.merge(opened_);
}

std::uint32_t MovedRanges::crc() const {
  if (!later_.empty()) {
    fail(ErrorCode::invalid_argument, "the checksum lacks the bytes from {} to {} of the stream",
         start_.end, later_.begin()->first);
  }
  return ~start_.remainder;
}

}  // namespace stridepack::detail
