// What one rank reads and writes in each step of an exchange.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "stridepack/datatype.hpp"
#include "stridepack/options.hpp"

namespace stridepack::exchange {

/// Items of one array that go to or come from one rank. Pieces with one tag between the same two
/// ranks are paired in the order listed, and partners must have the same signature.
struct Piece {
  int peer = 0;  ///< May be this rank.
  int tag = 0;
  int array = 0;                  ///< Which of a step's arrays it lies in.
  std::int64_t offset_bytes = 0;  ///< From the array's origin to the datatype's.
  Datatype type;
  std::int64_t count = 1;
  /// Only for a received piece. Its partner then needs only the same length in the stream.
  std::optional<Cast> cast = std::nullopt;
};

/// Sent pieces may overlap anything. Received pieces of one array must have no byte in common.
struct Plan {
  std::vector<Piece> sends;
  std::vector<Piece> receives;
  bool reversible = true;  ///< Whether a step may accumulate. All ranks must agree.
};

}  // namespace stridepack::exchange
