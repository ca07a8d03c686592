#include "wire/head.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "exchange/letter.hpp"
#include "files/descr.hpp"

namespace stridepack::wire {
namespace {

using detail::fail;
using exchange::append;
using exchange::take;
using std::int64_t;

struct DescriptionStart {
  Dtype dtype;
  std::uint8_t padded;
  std::uint16_t rank;
  std::uint32_t descr_bytes;
};

void require_in_head(bool holds, const char* what) {
  if (!holds) fail(ErrorCode::format, "{}", what);
}

void check_description(const Description& described) {
  const auto& [format, shape, tile, descr] = described;
  const Layout whole(format, shape);
  for (int axis = 0; axis < whole.rank(); ++axis) {
    require_in_head(tile[axis] >= 1 && tile[axis] <= std::max<int64_t>(shape[axis], 1),
                    "its tiles don't suit its shape");
  }
  require_in_head(whole.elements() == 0 || Layout(format, tile).size_bytes() <= max_tile_bytes,
                  "its tiles are too large");
  if (descr.empty()) return;
  detail::Literal literal = detail::parse_literal(descr, detail::Charset::utf8);
  require_in_head(format == Dtype::uint8 && !shape.empty() &&
                      shape.back() == detail::parse_element(literal).size_bytes,
                  "its elements are not of their dtype's size");
}

}  // namespace

std::string Description::encode() const {
  std::string encoded;
  append(encoded, DescriptionStart{format.dtype, static_cast<std::uint8_t>(format.padded),
                                   static_cast<std::uint16_t>(shape.size()),
                                   static_cast<std::uint32_t>(descr.size())});
  for (const Shape* lengths : {&shape, &tile}) {
    for (const int64_t length : *lengths) append(encoded, length);
  }
  return encoded + descr;
}

Description Description::decode(std::string_view encoded) try {
  require_in_head(encoded.size() >= sizeof(DescriptionStart), "it is cut short");
  const auto [dtype, padded, rank, descr_bytes] = take<DescriptionStart>(encoded);
  require_in_head(static_cast<int>(dtype) < dtype_count && padded <= (bits(dtype) < 8 ? 1 : 0),
                  "its dtype is unknown");
  require_in_head(encoded.size() == 2 * sizeof(int64_t) * rank + descr_bytes,
                  "its length is wrong");
  Description described{dtype, Shape(rank), Shape(rank), {}};
  described.format.padded = padded != 0;
  for (Shape* lengths : {&described.shape, &described.tile}) {
    for (int64_t& length : *lengths) length = take<int64_t>(encoded);
  }
  described.descr = encoded;
  check_description(described);
  return described;
} catch (const Error& error) {
  fail(ErrorCode::format, "the message's description is damaged: {}", error.what());
}

Head Head::split(std::span<std::byte> message) {
  std::string_view rest(reinterpret_cast<const char*>(message.data()), message.size());
  const Envelope own;
  const Envelope envelope =
      rest.size() < sizeof(Envelope) ? Envelope{.magic = 0} : take<Envelope>(rest);
  if (envelope.magic != own.magic) {
    fail(ErrorCode::format,
         "a message of {} bytes is not from stridepack.send; receive plain MPI messages with "
         "comm.Recv(stridepack.mpi(view))",
         message.size());
  }
  if (envelope.version != own.version) {
    fail(ErrorCode::format, "the message has version {} of the format, but this stridepack has {}",
         envelope.version, own.version);
  }
  const auto length = static_cast<std::size_t>(envelope.description_bytes);
  require_in_head(envelope.transport <= TileTransport::pipe && length <= rest.size() &&
                      (envelope.transport == TileTransport::head || length == rest.size()),
                  "the message's envelope is damaged");
  return {envelope, rest.substr(0, length), message.last(rest.size() - length)};
}

void Head::require_whole(const Layout& tensor, int64_t tiles) const {
  require_in_head(envelope.transport != TileTransport::head ||
                      (tiles <= 1 && std::ssize(tile) == tensor.size_bytes()),
                  "the message is not as long as its description says");
}

}  // namespace stridepack::wire
