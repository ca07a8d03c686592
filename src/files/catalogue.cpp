#include "files/catalogue.hpp"

#include <fmt/format.h>

#include <ranges>

#include "datatype/dtypes.hpp"
#include "datatype/fail.hpp"
#include "datatype/utf8.hpp"
#include "files/npy.hpp"
#include "files/safetensors.hpp"

namespace stridepack::detail {

std::int64_t header_size(std::string_view start, std::int64_t file_bytes) {
  if (starts_as_npy(start)) return npy_header_size(start, file_bytes);
  if (starts_as_safetensors(start)) return safetensors_header_size(start, file_bytes);
  refuse_foreign(start, file_bytes);
}

Catalogue parse_catalogue(std::string_view start, std::int64_t file_bytes) {
  const std::string_view header = start.substr(0, header_size(start, file_bytes));
  try {
    return starts_as_npy(header) ? parse_npy(header, file_bytes)
                                 : parse_safetensors(header, file_bytes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::overflow) throw;
    fail(ErrorCode::format, "its header gives a size that no file has: {}", error.what());
  }
}

Layout layout_of(const Catalogue& catalogue, std::size_t index) {
  const CatalogueEntry& entry = catalogue.entries[index];
  if (catalogue.format == FileFormat::npy) return npy_layout(catalogue);
  return Layout::in_bits(entry.format, entry.shape,
                         Layout(entry.format, entry.shape).strides_bits(),
                         checked_multiply(entry.offset_bytes, 8));
}

void require_not_truncated(std::string_view what, std::int64_t end_byte, std::int64_t file_bytes) {
  if (end_byte <= file_bytes) return;
  fail(ErrorCode::format,
       "it is truncated, as by an unfinished download or copy: it has {} bytes, but its {} ends at "
       "byte {}",
       file_bytes, what, end_byte);
}

std::uint64_t from_little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : std::views::reverse(bytes)) {
    value = value << 8 | static_cast<std::uint8_t>(byte);
  }
  return value;
}

std::string to_little_endian(std::uint64_t value, std::size_t width) {
  std::string bytes;
  for (; bytes.size() < width; value >>= 8) bytes += static_cast<char>(value);
  return bytes;
}

Format in_byte_order(Dtype dtype, std::endian order) {
  Format format(dtype);
  format.swapped = order != std::endian::native && facts(dtype).scalar_bits() > 8;
  return format;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t most_bytes = 200;
  std::string_view rest = text;
  while (!rest.empty() && text.size() - rest.size() < most_bytes && take_code_point(rest)) {
  }
  return fmt::format("{:?}{}", text.substr(0, text.size() - rest.size()),
                     rest.empty() ? "" : "...");
}

}  // namespace stridepack::detail
