// A few moves of fixed widths, made for each of a batch of records.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/direction.hpp"

namespace stridepack::detail {

/// Contiguous bytes of a record.
struct RecordField {
  std::int64_t offset = 0;    ///< In memory.
  std::int64_t position = 0;  ///< In the packed record.
  std::int64_t bytes = 0;
};

/// Covers a field with pieces of 1, 2, 4, 8 and 16 bytes, of which the last may overlap.
void append_pieces(std::vector<RecordField>& pieces, const RecordField& field);

/// One loop over the records, compiled for the widths of up to four pieces and keeping their
/// offsets in registers. It does what a hand-written loop would, with no code generated at run
/// time.
class RecordPass {
 public:
  static constexpr std::size_t max_pieces = 4;
  using Pieces = std::array<RecordField, max_pieces>;
  using Loop = void (*)(const Pieces& pieces, std::byte* memory, std::byte* packed,
                        const std::int64_t* origins, std::int64_t count, std::int64_t record_bytes);

  /// The pieces are moved in no particular order.
  RecordPass(Direction direction, std::span<const RecordField> pieces);

  /// Record i lies at `memory + origins[i]` and `packed + i * record_bytes`.
  void operator()(std::byte* memory, std::byte* packed, const std::int64_t* origins,
                  std::int64_t count, std::int64_t record_bytes) const {
    loop_(pieces_, memory, packed, origins, count, record_bytes);
  }

 private:
  Pieces pieces_;
  Loop loop_;
};

}  // namespace stridepack::detail
