#include "files/input_stream.hpp"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "files/mapped_memory.hpp"
#include "files/messages.hpp"
#include "files/npy.hpp"
#include "files/other_formats.hpp"
#include "files/polling.hpp"
#include "files/safetensors.hpp"
#include "files/zip_directory.hpp"

namespace stridepack::detail {
namespace {

constexpr const char* input_stream_name = "the stream";
/// No file is shorter than safetensors with the header "{}".
constexpr std::int64_t shortest_file_bytes = json_length_bytes + 2;
/// The most that one call asks for. It stays in the cache, if the caller reads through a buffer.
constexpr std::size_t max_request_bytes = std::size_t{256} << 10;

class InputStream {
 public:
  explicit InputStream(const ReadBytes& read) : read_(read) {}

  [[nodiscard]] std::int64_t position() const { return position_; }

  /// Only the end of the stream cuts them short. They follow `before` in the result.
  View take(std::int64_t most_bytes, std::string_view before = {}) {
    return fill_growing(most_bytes, [&](std::span<std::byte> piece) {
      const auto known = std::as_bytes(std::span(std::exchange(before, {})));
      std::ranges::copy(known, piece.begin());
      return known.size() + fill(piece.subspan(known.size()));
    });
  }

  /// Adds to `text` until it has `size_bytes`, or the stream ends.
  void extend(std::string& text, std::int64_t size_bytes) {
    const View more = take(std::max<std::int64_t>(size_bytes - std::ssize(text), 0));
    text.append(reinterpret_cast<const char*>(more.origin()), more.elements());
  }

 private:
  std::size_t fill(std::span<std::byte> buffer) {
    std::size_t filled = 0;
    while (filled < buffer.size() && !ended_) {
      Polling::if_due();
      const std::size_t wanted = std::min(buffer.size() - filled, max_request_bytes);
      const std::size_t got = read_(buffer.subspan(filled, wanted));
      if (got > wanted) fail(ErrorCode::invalid_argument, "it gave {} bytes for {}", got, wanted);
      ended_ = got == 0;
      filled += got;
    }
    position_ += static_cast<std::int64_t>(filled);
    return filled;
  }

  const ReadBytes& read_;
  std::int64_t position_ = 0;
  bool ended_ = false;
};

/// Each tensor gets memory of its own, so that it is aligned and can be freed alone.
void receive_tensors(InputStream& stream, Catalogue& catalogue) {
  std::vector<CatalogueEntry*> in_order;
  in_order.reserve(catalogue.entries.size());
  for (CatalogueEntry& entry : catalogue.entries) in_order.push_back(&entry);
  std::ranges::sort(in_order, {}, &CatalogueEntry::offset_bytes);
  for (CatalogueEntry* entry : in_order) {
    const std::int64_t size = layout_of(*entry).size_bytes();
    View bytes = stream.take(size);
    if (bytes.elements() < size)
      require_not_truncated("data", catalogue.end_byte, stream.position());
    entry->offset_bytes = 0;
    entry->source = std::make_shared<MemorySource>(input_stream_name, std::move(bytes));
  }
}

std::optional<Catalogue> receive_file(InputStream& stream) {
  std::string header;
  stream.extend(header, shortest_file_bytes);
  if (header.empty()) return std::nullopt;
  // A zip archive is listed at its end, which only the end of the stream marks.
  if (starts_as_zip(header)) {
    return read_catalogue(
        std::make_shared<MemorySource>(input_stream_name, stream.take(INT64_MAX, header)));
  }
  const bool npy = starts_as_npy(header);
  if (!npy && !starts_as_safetensors(header)) refuse_other_format(header, stream.position());
  if (npy) stream.extend(header, npy_prefix_bytes);
  const bool ended = npy && std::ssize(header) < npy_prefix_bytes;
  const std::int64_t size = header_size(header, ended ? stream.position() : INT64_MAX);
  stream.extend(header, size);
  require_not_truncated("header", size, stream.position());

  Catalogue catalogue = parse_header(std::string_view(header).substr(0, size));
  catalogue.name = input_stream_name;
  receive_tensors(stream, catalogue);
  if (npy) require_plain_line_end(header.back() + catalogue.entries[0].source->text_at(0, 1));
  return catalogue;
}

}  // namespace

std::optional<Catalogue> receive_catalogue(const ReadBytes& read) {
  InputStream stream(read);
  return with_subject([] { return std::string("cannot load ") + input_stream_name; },
                      [&] { return receive_file(stream); });
}

}  // namespace stridepack::detail
