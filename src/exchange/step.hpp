// What the parts of an exchange know of the step that is under way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "exchange/agreement.hpp"
#include "stridepack/options.hpp"

namespace stridepack::exchange {

/// Backwards, the received pieces are read, and combined with the sent ones.
enum Way : std::uint8_t { forwards, backwards };

struct Step {
  std::vector<std::uintptr_t> from;  ///< The origin of each array.
  std::vector<std::uintptr_t> to;
  Reduction reduction = Reduction::none;
  /// The rank stays in the exchange until the step is over, and no byte is both read and written.
  /// So pieces may be read and written at any time, also by MPI or by another rank.
  bool attended = false;
  bool offers_arrays = false;     ///< Whether other ranks are to read shared arrays in place.
  bool has_shared_array = false;  ///< Set by a lane that could offer one.
  Failure refused_value;  ///< The first that a cast could not take. The step goes on without it.

  // Each has `max_piece_bytes`, and holds a part of the stream for a moment.
  std::byte* bounce = nullptr;     ///< On its way between two kinds of memory.
  std::byte* converted = nullptr;  ///< Between a cast or a reduction and the unpack.
};

}  // namespace stridepack::exchange
