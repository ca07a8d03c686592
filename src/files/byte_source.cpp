#include "files/byte_source.hpp"

#include <algorithm>

#include "files/polling.hpp"

namespace stridepack::detail {

std::string ByteSource::text_at(std::int64_t offset, std::int64_t most_bytes) const {
  std::string text(std::min(most_bytes, size() - offset), '\0');
  read_at(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

void MemorySource::read_at(std::int64_t offset, std::span<std::byte> buffer) const {
  Polling::if_due();
  std::copy_n(bytes_.origin() + offset, buffer.size(), buffer.data());
}

}  // namespace stridepack::detail
