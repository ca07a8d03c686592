// Combining unpacked elements with those in memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "stridepack/options.hpp"
#include "transform/elementwise.hpp"

namespace stridepack::detail {

class Reducer {
 public:
  /// `reduction` is not `none`. Throws `invalid_argument` unless MPI allows it on the type.
  Reducer(Reduction reduction, const Datatype& type, const TypedPlan& plan);

  /// How many elements it must be given together.
  [[nodiscard]] std::int64_t group_elements() const { return pairs_ != nullptr ? 2 : 1; }

  /// Both sides hold the native stream from `begin` to before `end`.
  void operator()(std::byte* current, const std::byte* incoming, const StreamOffset& begin,
                  const StreamOffset& end) const;

  /// What it does to adjacent elements of one type, unless it takes pairs.
  [[nodiscard]] Rule rule_for(Basic basic) const { return rules_.rule_for(basic); }

  using IndexLess = bool (*)(const std::byte* a, const std::byte* b);
  using PairRule = void (*)(const Elements& pairs, IndexLess index_less);

 private:
  const TypedPlan* plan_;
  Rules rules_;
  PairRule pairs_ = nullptr;
  IndexLess index_less_ = nullptr;
  std::int64_t pair_bytes_ = 0;
};

}  // namespace stridepack::detail
