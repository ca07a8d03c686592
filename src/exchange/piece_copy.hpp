// A copy from a sent piece into its partner, where one rank can reach both.
#pragma once

#include <optional>

#include "engine/direct_copy.hpp"
#include "exchange/mover.hpp"

namespace stridepack::exchange {

class PieceCopy {
 public:
  /// Both must outlive it.
  PieceCopy(const Mover& from, const Mover& to);

  [[nodiscard]] const Mover& from() const { return from_; }

  /// `source` is where the sent piece lies. It shares no byte with the received one.
  void operator()(Step& step, const detail::TypedBuffer& source) const;

 private:
  const Mover& from_;
  const Mover& to_;
  std::optional<detail::DirectCopy> direct_;
};

}  // namespace stridepack::exchange
