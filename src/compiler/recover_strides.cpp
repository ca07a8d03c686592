#include <numeric>
#include <utility>

#include "compiler/passes.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// `count` values, `step` apart.
Integers sample(const Integers& values, int64_t count, int64_t step) {
  Integers taken;
  taken.reserve(count);
  for (int64_t i = 0; i < count; ++i) taken.push_back(values[i * step]);
  return taken;
}

/// `count` of the part's units, a stride apart from offset 0.
Part strided_units(Part part, int64_t count, int64_t stride_bytes) {
  part.displacement_bytes = 0;
  part.offsets = part.lengths = nullptr;
  part.units = count;
  part.stride_bytes = count > 1 ? stride_bytes : 0;
  return simplify(std::move(part));
}

/// Makes `part` a list of trips through `inner`.
void list_of(Part& part, Part inner, std::shared_ptr<const Integers> offsets) {
  part.units = offsets->size();
  part.stride_bytes = 0;
  part.offsets = std::move(offsets);
  part.lengths = nullptr;
  set_body(part, {std::move(inner)});
}

/// Runs of one length are a list of strided runs.
bool split_equal_runs(Part& part) {
  if (!part.lengths || !part.lengths->uniform()) return false;
  list_of(part, strided_units(part, part.length(0), part.stride_bytes), part.offsets);
  return true;
}

/// Finds the longest groups, all of one size, within which the list keeps its first stride.
bool factor_inner_stride(Part& part) {
  if (part.form() != Form::list) return false;
  const Integers& offsets = *part.offsets;
  const int64_t stride = offsets.size() > 1 ? offsets[1] : 0;
  int64_t group = offsets.size();
  for (int64_t i = 2; i < offsets.size() && group > 1; ++i) {
    if (offsets[i] - offsets[i - 1] != stride && i % group != 0) group = std::gcd(group, i);
  }
  if (group == offsets.size()) {
    part = shifted(strided_units(part, group, stride), part.displacement_bytes);
    return true;
  }
  if (group == 1) return false;
  list_of(part, strided_units(part, group, stride),
          share(sample(offsets, offsets.size() / group, group)));
  return true;
}

bool has_period(const Part& part, int64_t period) {
  const Integers& offsets = *part.offsets;
  const int64_t stride = offsets[period];
  for (int64_t i = period; i < offsets.size(); ++i) {
    if (offsets[i] - offsets[i - period] != stride || part.length(i) != part.length(i - period)) {
      return false;
    }
  }
  return true;
}

/// The periods that divide the list's length are the multiples of the shortest, so it can be
/// reached one prime factor at a time.
int64_t shortest_period(const Part& part) {
  int64_t period = part.offsets->size();
  for (int64_t rest = period, prime = 2; rest > 1; ++prime) {
    if (prime * prime > rest) prime = rest;
    for (; rest % prime == 0; rest /= prime) {
      if (has_period(part, period / prime)) period /= prime;
    }
  }
  return period;
}

/// A list that repeats its start at a stride is a loop over that start.
bool factor_outer_stride(Part& part) {
  if (!part.offsets) return false;
  const int64_t period = shortest_period(part);
  const int64_t repeats = part.offsets->size() / period;
  if (repeats == 1) return false;
  Part start = part;
  start.units /= repeats;
  start.offsets = share(sample(*part.offsets, period, 1));
  if (part.lengths) start.lengths = share(sample(*part.lengths, period, 1));
  part = repeat(simplify(std::move(start)), repeats, (*part.offsets)[period]);
  return true;
}

}  // namespace

bool recover_strides(Part& part) {
  return split_equal_runs(part) || factor_inner_stride(part) || factor_outer_stride(part);
}

}  // namespace stridepack::detail
