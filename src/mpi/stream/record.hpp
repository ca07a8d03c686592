// The records by which the ends of a checked stream talk. docs/wire-formats.md describes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "exchange/agreement.hpp"
#include "stridepack/options.hpp"

namespace stridepack::mpi {

inline constexpr std::int64_t max_record_bytes = 512;

struct Record {
  std::uint32_t stream = 0;
  Encoding encoding = Encoding::native;  ///< As this machine sees it.
  std::int32_t fragment_bytes = 0;
  std::uint32_t checksum = 0;  ///< Of all the fragments.
  std::int64_t bytes = 0;
  std::int64_t elements = 0;
  std::uint64_t signature = 0;
  std::int32_t segment = -1;  ///< That of a ring.
  std::uint64_t cookie = 0;
  exchange::Failure failure;
};

/// Writes into `max_record_bytes`, cutting a long error message short. Returns the bytes written.
std::int64_t encode(const Record& record, std::span<std::byte> out);

/// Throws `mismatch` for a damaged record or one of another version.
Record decode(std::span<const std::byte> in);

/// Where to answer a header, even if it can't be decoded.
std::uint32_t stream_of(std::span<const std::byte> in);

}  // namespace stridepack::mpi
