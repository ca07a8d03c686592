// What the header of a tensor file says.
//
// The errors of a header, in either format, are `format` or `limit`, and say "it" for the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "files/descr.hpp"
#include "files/file.hpp"
#include "stridepack/layout.hpp"
#include "stridepack/tensor_file.hpp"

namespace stridepack::detail {

struct CatalogueEntry {
  Format format;
  Shape shape;
  std::int64_t offset_bytes = 0;  ///< From the start of the file.
};

struct Catalogue {
  FileFormat format = FileFormat::safetensors;
  std::vector<std::string> names;       ///< Sorted.
  std::vector<CatalogueEntry> entries;  ///< One for each name.
  Metadata metadata;
  std::int64_t end_byte = 0;  ///< Of the data.

  // The rest is for .npy. The shape of its entry counts elements of `element`.
  ElementType element;
  std::string descr;
  bool fortran_order = false;
};

/// Also checks the header against the size of the file.
Catalogue read_catalogue(const File& file);

/// The place of a tensor in the file.
Layout layout_of(const Catalogue& catalogue, std::size_t index);

/// In C order without gaps.
Layout stored_at(std::int64_t offset_bytes, Format format, const Shape& shape);

}  // namespace stridepack::detail
