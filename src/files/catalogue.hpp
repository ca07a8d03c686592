// What the header of a tensor file says.
//
// The errors of a header, in either format, are `format` or `limit`, and say "it" for the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "files/byte_source.hpp"
#include "files/descr.hpp"
#include "stridepack/error.hpp"
#include "stridepack/layout.hpp"
#include "stridepack/tensor_file.hpp"

namespace stridepack::detail {

/// What the header of a .npy file says beside the shape.
struct NpyArray {
  ElementType element;
  std::string descr;
  bool fortran_order = false;
};

struct CatalogueEntry {
  Format format;
  Shape shape;                    ///< With an `array`, it counts the elements of that.
  std::int64_t offset_bytes = 0;  ///< From the start of `source`.
  std::shared_ptr<const NpyArray> array = nullptr;     ///< Null in safetensors.
  std::shared_ptr<const ByteSource> source = nullptr;  ///< A parser leaves it null.
  /// Why it can't be read, in an archive whose other members can. Nothing else is then set.
  std::shared_ptr<const Error> refusal = nullptr;
};

struct Catalogue {
  /// Null if there is no such name.
  [[nodiscard]] const CatalogueEntry* find(std::string_view tensor) const noexcept;

  FileFormat format = FileFormat::safetensors;
  std::vector<std::string> names;       ///< Sorted.
  std::vector<CatalogueEntry> entries;  ///< One for each name.
  Metadata metadata;
  std::int64_t end_byte = 0;  ///< Of the data, if it is of one header.
  std::string name;           ///< Of the whole, for messages.
  std::vector<std::filesystem::path> shards;
  std::filesystem::path path;  ///< Of the file or the index, if it has one.
  std::string index;           ///< Its text, if there is one.
  /// In words, something that a save of its tensors and metadata would not bring back, if any.
  std::string left_out;
};

/// How much of a file's start tells its kind and the size of its header.
inline constexpr std::int64_t file_start_bytes = 256;

/// Of .npy or safetensors, whichever it starts as. Throws unless it all lies in the file.
std::int64_t header_size(std::string_view start, std::int64_t file_bytes);
Catalogue parse_header(std::string_view header);

/// Throws if the last byte of a .npy header and the next show that line ends were converted.
void require_plain_line_end(std::string_view two_bytes);

/// Also checks the header against the size of the source.
Catalogue read_catalogue(const std::shared_ptr<const ByteSource>& source);

/// The place of a tensor in its source.
Layout layout_of(const CatalogueEntry& entry);

/// `alone` starts at byte 0.
Layout stored_at(std::int64_t offset_bytes, const Layout& alone);

}  // namespace stridepack::detail
