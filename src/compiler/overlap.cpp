// Three tests, from the cheapest up: a proof from how the program nests, a search of its strides,
// and a look at every block.
#include "compiler/overlap.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include "base/arithmetic.hpp"
#include "compiler/byte_set.hpp"
#include "compiler/nesting.hpp"
#include "compiler/reach.hpp"
#include "program/walk.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;
using Verdict = Overlap::Verdict;

/// The strided parts of a layout are compared in pairs.
constexpr int64_t max_strided_parts = 4096;
/// Some seconds, and 2 GiB.
constexpr int64_t max_examined_blocks = int64_t{1} << 30;
constexpr int64_t max_byte_set_cost = int64_t{1} << 27;

/// A prefix at some offset, as its strided parts or as its blocks.
class PlacedPrefix {
 public:
  PlacedPrefix(Prefix prefix, int64_t offset)
      : program_(prefix.program.view()),
        root_(*program_.root),
        first_byte_(offset + root_.displacement_bytes),
        bytes_(prefix.bytes),
        units_(divide_up(bytes_, root_.unit_bytes)),
        allowance_(8 * (std::ssize(prefix.program.descriptors) + std::ssize(prefix.program.narrow) +
                        std::ssize(prefix.program.wide))) {}

  /// If any two trips of the root meet, then the first meets one that lies within its reach.
  void drop_distant_trips() {
    if (root_.form != Form::strided || units_ == 1) return;
    const int64_t stride = std::abs(root_.stride_bytes);
    const int64_t near = stride == 0 ? 2 : divide_up(length(unit_reach(program_, root_)), stride);
    units_ = std::min(units_, near);
    bytes_ = units_ * root_.unit_bytes;
  }

  [[nodiscard]] bool nests() const { return proves_nested(program_, root_, units_); }
  [[nodiscard]] int64_t blocks() const { return count_blocks(root_, units_); }

  /// One for each elem and each entry of the lists around it. None if they would be too many.
  [[nodiscard]] std::vector<StridedBlocks> strided_parts() const {
    std::vector<StridedBlocks> parts;
    const int64_t count = count_parts(root_);
    if (count > std::min(max_strided_parts, divide_up(blocks(), 4))) return parts;
    parts.reserve(count);
    add_parts(root_, first_byte_, units_, parts);
    return parts;
  }

  /// The limits grow with the program, so that no list is too long.
  [[nodiscard]] bool can_be_walked() const { return blocks() <= max_examined_blocks + allowance_; }

  /// Empty past the limits.
  [[nodiscard]] std::optional<ByteSet> byte_set() const {
    const Interval own =
        bytes_ < root_.unit_bytes ? Interval{0, bytes_} : reach(program_, root_, 0, units_);
    const Interval bounds{first_byte_ + own.low, first_byte_ + own.high};
    if (!can_be_walked() || ByteSet::cost(bounds, blocks()) > max_byte_set_cost + allowance_) {
      return {};
    }
    ByteSet set(bounds, blocks());
    walk([&](Interval block) { return set.insert(block); });
    return set;
  }

  template <class Visit>
  void walk(const Visit& visit) const {
    const int64_t origin = first_byte_ - root_.displacement_bytes;
    for_each_block(program_, 0, bytes_, [&](int64_t offset, int64_t bytes) {
      return visit(Interval{origin + offset, origin + offset + bytes});
    });
  }

 private:
  static int64_t count_parts(const Descriptor& d) {
    int64_t per_run = d.op == Op::elem ? 1 : 0;
    if (d.op == Op::loop) {
      for (const Descriptor* member = d.body(); member != d.end_loop(); member = member->next()) {
        per_run += count_parts(*member);
      }
    }
    return d.form == Form::strided ? per_run : per_run * d.entries;
  }

  void add_parts(const Descriptor& d, int64_t offset, int64_t units,
                 std::vector<StridedBlocks>& parts) const {
    for_each_unit_run(program_, d, 0, units, [&](int64_t at, int64_t count) {
      if (d.op == Op::elem && d.form == Form::ragged) {
        parts.emplace_back(offset + at, count * d.unit_bytes);
        return true;
      }
      const std::size_t first = parts.size();
      if (d.op == Op::elem) {
        parts.emplace_back(offset + at, std::min(d.unit_bytes, bytes_));
      } else {
        for (const Descriptor* member = d.body(); member != d.end_loop(); member = member->next()) {
          add_parts(*member, offset + at + member->displacement_bytes, member->units, parts);
        }
      }
      for (auto& part : std::span(parts).subspan(first)) part.repeat(count, d.stride_bytes);
      return true;
    });
  }

  ProgramView program_;
  const Descriptor& root_;
  int64_t first_byte_;
  int64_t bytes_;
  int64_t units_;
  int64_t allowance_;
};

/// One that takes no longer than a look at every block would.
StrideSearch search_instead_of(int64_t blocks) {
  return StrideSearch(std::clamp<int64_t>(blocks, 64, StrideSearch::max_tries));
}

Overlap between_any(std::span<const StridedBlocks> some, std::span<const StridedBlocks> others,
                    StrideSearch& search) {
  for (const StridedBlocks& one : some) {
    for (const StridedBlocks& other : others) {
      if (const Overlap overlap = search.between(one, other); !overlap.ruled_out()) return overlap;
    }
  }
  return {};
}

Overlap overlap_by_strides(const PlacedPrefix& layout) {
  const std::vector<StridedBlocks> parts = layout.strided_parts();
  if (parts.empty()) return {Verdict::undecided};
  StrideSearch search = search_instead_of(layout.blocks());
  Overlap overlap;
  for (std::span rest(parts); !rest.empty() && overlap.ruled_out(); rest = rest.subspan(1)) {
    overlap = search.within(rest.front());
    if (overlap.ruled_out()) overlap = between_any(rest.first(1), rest.subspan(1), search);
  }
  return overlap;
}

Overlap shared_by_strides(const PlacedPrefix& source, const PlacedPrefix& destination) {
  const std::vector<StridedBlocks> read = source.strided_parts();
  const std::vector<StridedBlocks> written = destination.strided_parts();
  if (read.empty() || written.empty()) return {Verdict::undecided};
  StrideSearch search = search_instead_of(std::max(source.blocks(), destination.blocks()));
  return between_any(read, written, search);
}

Overlap found_at(std::optional<int64_t> offset) {
  return offset ? Overlap{Verdict::found, *offset} : Overlap{};
}

}  // namespace

Overlap find_overlap(Prefix layout) {
  PlacedPrefix placed(layout, 0);
  placed.drop_distant_trips();
  if (placed.nests()) return {};
  const Overlap overlap = overlap_by_strides(placed);
  if (overlap.verdict != Verdict::undecided) return overlap;
  std::optional<ByteSet> bytes = placed.byte_set();
  return bytes ? found_at(bytes->finish()) : overlap;
}

Overlap find_shared(Prefix source, int64_t source_offset, Prefix destination) {
  const PlacedPrefix read(source, source_offset);
  const PlacedPrefix written(destination, 0);
  const Overlap overlap = shared_by_strides(read, written);
  if (overlap.verdict != Verdict::undecided || !read.can_be_walked()) return overlap;
  std::optional<ByteSet> bytes = written.byte_set();
  if (!bytes || bytes->finish()) return overlap;
  std::optional<int64_t> shared;
  read.walk([&](Interval block) {
    shared = bytes->find(block);
    return !shared;
  });
  return found_at(shared);
}

}  // namespace stridepack::detail
