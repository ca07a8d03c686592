#include "files/catalogue.hpp"

#include <algorithm>
#include <span>
#include <string_view>

#include "base/fail.hpp"
#include "files/messages.hpp"
#include "files/npy.hpp"
#include "files/other_formats.hpp"
#include "files/safetensors.hpp"

namespace stridepack::detail {
namespace {

/// How much of a file's start tells its kind and the size of its header.
constexpr std::int64_t file_start_bytes = 256;

}  // namespace

Catalogue read_catalogue(const File& file) try {
  if (!file.random_access()) {
    fail(ErrorCode::format, "it is a pipe or a device, which cannot be read in any order");
  }
  const std::int64_t file_bytes = file.size();
  const auto text_at = [&](std::int64_t offset, std::int64_t most_bytes) {
    std::string text(std::min(most_bytes, file_bytes - offset), '\0');
    file.read_at(offset, std::as_writable_bytes(std::span(text)));
    return text;
  };
  const std::string start = text_at(0, file_start_bytes);
  const bool npy = starts_as_npy(start);
  if (!npy && !starts_as_safetensors(start)) refuse_other_format(start, file_bytes);
  Catalogue catalogue =
      npy ? parse_npy(text_at(0, npy_header_size(start, file_bytes)))
          : parse_safetensors(text_at(0, safetensors_header_size(start, file_bytes)));

  const std::int64_t end_byte = catalogue.end_byte;
  require_not_truncated("data", end_byte, file_bytes);
  // NumPy ignores what follows an array, such as another array.
  if (end_byte < file_bytes && !npy) {
    fail(ErrorCode::format, "it has {} trailing bytes after its data", file_bytes - end_byte);
  }
  if (end_byte < file_bytes && text_at(catalogue.entries[0].offset_bytes - 1, 2) == "\r\n") {
    fail(ErrorCode::format, "it was damaged by being written or sent as text, with CRLF for LF");
  }
  return catalogue;
} catch (const Error& error) {
  if (error.code() != ErrorCode::overflow) throw;
  fail(ErrorCode::format, "its header gives a size that no file has: {}", error.what());
}

Layout layout_of(const Catalogue& catalogue, std::size_t index) {
  if (catalogue.format == FileFormat::npy) return npy_layout(catalogue);
  const CatalogueEntry& entry = catalogue.entries[index];
  return stored_at(entry.offset_bytes, entry.format, entry.shape);
}

Layout stored_at(std::int64_t offset_bytes, Format format, const Shape& shape) {
  return Layout::in_bits(format, shape, Layout(format, shape).strides_bits(),
                         checked_multiply(offset_bytes, 8));
}

}  // namespace stridepack::detail
