#include "files/catalogue.hpp"

#include <algorithm>
#include <string_view>

#include "base/fail.hpp"
#include "files/messages.hpp"
#include "files/npy.hpp"
#include "files/npz.hpp"
#include "files/other_formats.hpp"
#include "files/safetensors.hpp"
#include "files/zip_directory.hpp"

namespace stridepack::detail {

const CatalogueEntry* Catalogue::find(std::string_view tensor) const noexcept {
  const auto found = std::ranges::lower_bound(names, tensor);
  return found != names.end() && *found == tensor ? &entries[found - names.begin()] : nullptr;
}

std::int64_t header_size(std::string_view start, std::int64_t file_bytes) {
  return starts_as_npy(start) ? npy_header_size(start, file_bytes)
                              : safetensors_header_size(start, file_bytes);
}

Catalogue parse_header(std::string_view header) try {
  return starts_as_npy(header) ? parse_npy(header) : parse_safetensors(header);
} catch (const Error& error) {
  if (error.code() != ErrorCode::overflow) throw;
  fail(ErrorCode::format, "its header gives a size that no file has: {}", error.what());
}

void require_plain_line_end(std::string_view two_bytes) {
  if (two_bytes != "\r\n") return;
  fail(ErrorCode::format, "it was damaged by being written or sent as text, with CRLF for LF");
}

Catalogue read_catalogue(const std::shared_ptr<const ByteSource>& source) {
  const std::int64_t file_bytes = source->size();
  const std::string start = source->text_at(0, file_start_bytes);
  if (starts_as_zip(start)) return read_npz(source);
  const bool npy = starts_as_npy(start);
  if (!npy && !starts_as_safetensors(start)) refuse_other_format(start, file_bytes);
  Catalogue catalogue = parse_header(source->text_at(0, header_size(start, file_bytes)));

  const std::int64_t end_byte = catalogue.end_byte;
  require_not_truncated("data", end_byte, file_bytes);
  // NumPy ignores what follows an array, such as another array.
  if (!npy) require_no_trailing_bytes(end_byte, file_bytes);
  if (end_byte < file_bytes) {
    require_plain_line_end(source->text_at(catalogue.entries[0].offset_bytes - 1, 2));
    catalogue.left_out = fmt::format("the {} bytes after its first array", file_bytes - end_byte);
  }
  catalogue.name = source->name();
  for (CatalogueEntry& entry : catalogue.entries) entry.source = source;
  return catalogue;
}

Layout layout_of(const CatalogueEntry& entry) {
  return entry.array ? npy_layout(entry)
                     : stored_at(entry.offset_bytes, Layout(entry.format, entry.shape));
}

Layout stored_at(std::int64_t offset_bytes, const Layout& alone) {
  return Layout::in_bits(alone.format(), alone.shape(), alone.strides_bits(),
                         checked_multiply(offset_bytes, 8));
}

}  // namespace stridepack::detail
