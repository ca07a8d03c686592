#include "files/deflater.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "base/pieces.hpp"
#include "files/work_queue.hpp"

namespace stridepack::detail {
namespace {

/// Each is deflated without a look at the one before.
constexpr std::int64_t deflated_chunk_bytes = std::int64_t{512} << 10;
/// What does not shrink is stored, with 5 more bytes for each 64 KiB.
constexpr std::int64_t chunk_room_bytes = deflated_chunk_bytes + 1024;
/// At levels 1 and 2, the output of ISA-L 2.30 to 2.32 can depend on the address of its state.
constexpr int deflate_level = 3;
constexpr int deflate_table_bytes = ISAL_DEF_LVL3_DEFAULT;

/// It ends on a byte, so another can follow. Returns its size.
std::size_t deflate_chunk(std::span<const std::byte> from, bool last, std::byte* to,
                          std::byte* tables) {
  isal_zstream stream;
  isal_deflate_stateless_init(&stream);
  stream.level = deflate_level;
  stream.level_buf = reinterpret_cast<std::uint8_t*>(tables);
  stream.level_buf_size = deflate_table_bytes;
  stream.flush = last ? NO_FLUSH : FULL_FLUSH;
  stream.end_of_stream = last;
  stream.next_in = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(from.data()));
  stream.avail_in = static_cast<std::uint32_t>(from.size());
  stream.next_out = reinterpret_cast<std::uint8_t*>(to);
  stream.avail_out = chunk_room_bytes;
  if (isal_deflate_stateless(&stream) != COMP_OK) throw std::logic_error("ISA-L cannot deflate");
  return stream.total_out;
}

}  // namespace

std::span<const std::byte> Deflater::operator()(std::span<const std::byte> bytes, bool last,
                                                int threads) {
  const Pieces chunks(0, std::ssize(bytes), deflated_chunk_bytes);
  std::byte* const output = output_.get(chunks.size() * chunk_room_bytes);
  std::vector<std::size_t> sizes(chunks.size());
  for_each_piece(
      std::min(threads, max_threads), chunks.size(), [&](std::int64_t i, std::int64_t thread) {
        sizes[i] = deflate_chunk(bytes.subspan(chunks[i].begin, chunks[i].length),
                                 last && i + 1 == chunks.size(), output + i * chunk_room_bytes,
                                 tables_[thread].get(deflate_table_bytes));
      });
  std::size_t joined = sizes.front();
  for (std::size_t i = 1; i < sizes.size(); joined += sizes[i++]) {
    std::memmove(output + joined, output + i * chunk_room_bytes, sizes[i]);
  }
  return {output, joined};
}

}  // namespace stridepack::detail
