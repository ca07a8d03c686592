// What the header of a tensor file says. Parsing needs only its bytes and the size of the file.
//
// Errors are `format` or `limit`. Their messages say "it" for the file.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "files/descr.hpp"
#include "stridepack/error.hpp"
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
  /// Where the data ends. Only a .npy file may go on after it.
  std::int64_t end_byte = 0;

  // The rest is for .npy. The shape of its entry counts elements of `element`.
  ElementType element;
  std::string descr;
  bool fortran_order = false;
};

/// How much of a file's start tells its kind and the size of its header.
inline constexpr std::int64_t file_start_bytes = 256;

/// The bytes before the data, which all lie in the file. `start` holds `file_start_bytes` or more,
/// or else the whole file.
std::int64_t header_size(std::string_view start, std::int64_t file_bytes);

/// `start` is as above, and also holds the whole header.
Catalogue parse_catalogue(std::string_view start, std::int64_t file_bytes);

/// The place of a tensor in the file.
Layout layout_of(const Catalogue& catalogue, std::size_t index);

// The parts that the formats share.

/// Throws `format` with what a file that has neither format seems to be, or `limit` if that is
/// safetensors with a header of many gigabytes.
[[noreturn]] void refuse_foreign(std::string_view start, std::int64_t file_bytes);

/// Throws `format` unless the file is long enough for `what`, which ends at `end_byte`.
void require_not_truncated(std::string_view what, std::int64_t end_byte, std::int64_t file_bytes);

std::uint64_t from_little_endian(std::string_view bytes);
std::string to_little_endian(std::uint64_t value, std::size_t width);

/// `dtype` in the given byte order.
Format in_byte_order(Dtype dtype, std::endian order);

/// Text from a file or a caller as a message gives it: quoted, escaped and cut short.
std::string excerpt(std::string_view text);

/// Calls `work`, and puts `subject()` before the message of an error that is no `IoError`.
template <class Subject, class Work>
auto about(const Subject& subject, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::io) throw;
    throw Error(error.code(), subject() + ": " + error.what());
  }
}

}  // namespace stridepack::detail
