#include <numeric>
#include <utility>

#include "compiler/passes.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Moving a run of unknown length costs about as much as this many units of a fixed width, so
/// shorter runs are listed unit by unit. Set by random masks of doubles on a Zen 3.
constexpr int64_t units_per_run = 5;
/// Below this, the runs are a record's fields, which read best as they are.
constexpr int64_t few_runs = 16;

bool prefers_runs(int64_t units, int64_t runs) {
  return runs < few_runs ? runs < units : units / units_per_run >= runs;
}

bool merge_strided(Part& part) {
  if (part.body || part.form() != Form::strided || part.stride_bytes != part.unit_bytes) {
    return false;
  }
  part = shifted(block(part.basic, part.bytes()), part.displacement_bytes);
  return true;
}

bool merge_pair(Part& a, const Part& b) {
  if (!a.is_block() || !b.is_block() || a.basic != b.basic ||
      a.displacement_bytes + a.unit_bytes != b.displacement_bytes) {
    return false;
  }
  a.unit_bytes += b.unit_bytes;
  return true;
}

/// Counts in 32 bits, which is vectorised, and may therefore miss some.
int64_t least_runs(const Integers& entries, int64_t stride) {
  std::uint32_t runs = 1;
  for (int64_t i = 1; i < entries.size(); ++i) {
    runs += static_cast<std::uint32_t>(entries[i] - entries[i - 1]) !=
                    static_cast<std::uint32_t>(stride)
                ? 1
                : 0;
  }
  return runs;
}

/// Joins the entries of a list that go on where the one before ends.
bool merge_runs(Part& part) {
  if (!part.offsets || (part.body && !part.lengths)) return false;
  const int64_t stride = part.body ? part.stride_bytes : part.unit_bytes;
  const Integers& entries = *part.offsets;
  const auto joins_previous = [&](int64_t i) {
    return continues(entries[i - 1], part.length(i - 1), stride, entries[i]);
  };
  int64_t runs = 1;
  if (!part.lengths && entries.narrow() && !prefers_runs(part.units, least_runs(entries, stride))) {
    return false;
  }
  for (int64_t i = 1; i < entries.size(); ++i) runs += joins_previous(i) ? 0 : 1;
  if (runs == entries.size() || (!part.lengths && !prefers_runs(part.units, runs))) return false;

  Integers offsets;
  Integers lengths;
  offsets.reserve(runs);
  lengths.reserve(runs);
  for (int64_t i = 0; i < entries.size();) {
    offsets.push_back(entries[i]);
    int64_t length = part.length(i);
    for (++i; i < entries.size() && joins_previous(i); ++i) length += part.length(i);
    lengths.push_back(length);
  }
  part.stride_bytes = stride;
  part.offsets = share(std::move(offsets));
  part.lengths = share(std::move(lengths));
  return true;
}

/// Gives a ragged elem the widest unit that divides all of its runs.
bool widen_unit(Part& part) {
  if (part.body || !part.lengths) return false;
  const Integers& narrow = *part.lengths;
  int64_t factor = narrow[0];
  for (int64_t i = 1; i < narrow.size() && factor > 1; ++i) {
    if (narrow[i] % factor != 0) factor = std::gcd(factor, narrow[i]);
  }
  if (factor == 1) return false;
  Integers lengths;
  lengths.reserve(narrow.size());
  for (int64_t i = 0; i < narrow.size(); ++i) lengths.push_back(narrow[i] / factor);
  part.lengths = share(std::move(lengths));
  part.units /= factor;
  part.stride_bytes = part.unit_bytes *= factor;
  return true;
}

bool list_short_runs(Part& part) {
  if (!part.lengths || prefers_runs(part.units, part.lengths->size())) return false;
  Integers offsets;
  offsets.reserve(part.units);
  for (int64_t run = 0; run < part.lengths->size(); ++run) {
    for (int64_t unit = 0; unit < part.length(run); ++unit) {
      offsets.push_back((*part.offsets)[run] + unit * part.stride_bytes);
    }
  }
  part.offsets = share(std::move(offsets));
  part.lengths = nullptr;
  part.stride_bytes = 0;
  return true;
}

}  // namespace

bool merge_blocks(Part& part) {
  return merge_strided(part) || join_neighbours(part, merge_pair) || merge_runs(part) ||
         widen_unit(part) || list_short_runs(part);
}

}  // namespace stridepack::detail
