// Tensors in safetensors and .npy files, streamed from and into any view in bounded memory.
//
// A failure of the system throws `IoError`. A file that is truncated, inconsistent, of another
// kind or written to since it was opened throws `format`, and one past a stated limit `limit`.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/save.hpp"
#include "stridepack/stored_tensor.hpp"

namespace stridepack {

class TensorFile;

namespace detail {
struct Catalogue;
struct CatalogueEntry;
const Catalogue& catalogue_of(const TensorFile& file) noexcept;
}  // namespace detail

/// A field of a structured .npy file, across all the records. The axes of a subarray come last.
struct StoredField {
  /// The names that lead to it, from the outermost.
  std::vector<std::string> path;
  StoredTensor tensor;
};

/// Writes the next bytes of a stream to the start of a buffer, and returns how many: at least one,
/// unless the stream has ended.
using ReadBytes = std::function<std::size_t(std::span<std::byte>)>;

/// An open file, whose format is told from its contents. Copies share the open file.
class STRIDEPACK_API TensorFile {
 public:
  /// Reads and checks the headers, and none of the data. The path may also be that of the index of
  /// a sharded checkpoint, or of a folder with one checkpoint.
  explicit TensorFile(const std::filesystem::path& path);
  /// A whole file in memory, which is not copied. It must stay as it is for as long as this or any
  /// of its tensors lives, and so long they keep `owner`.
  static TensorFile from_bytes(ConstBytes bytes, std::shared_ptr<const void> owner = nullptr);
  static TensorFile from_bytes(detail::TemporaryMemory,
                               std::shared_ptr<const void> = nullptr) = delete;
  /// Reads the next file into memory, and no byte after it, except that a zip archive takes the
  /// rest of the stream. Gives nothing if the stream has ended.
  static std::optional<TensorFile> from_stream(const ReadBytes& read, const Poll& poll = {});

  [[nodiscard]] FileFormat format() const noexcept;
  /// Sorted by their bytes. A .npy file has the one name "array".
  [[nodiscard]] const std::vector<std::string>& names() const noexcept;
  [[nodiscard]] const Metadata& metadata() const noexcept;
  [[nodiscard]] bool contains(std::string_view name) const noexcept;
  /// False also for a member of a .npz file that is listed but refused, such as an array of
  /// objects.
  [[nodiscard]] bool can_read(std::string_view name) const noexcept;
  /// Throws `invalid_argument` if there is no such tensor, or the cause if it is refused.
  [[nodiscard]] StoredTensor operator[](std::string_view name) const;
  /// The only tensor. Throws `invalid_argument` if there are more or none.
  [[nodiscard]] StoredTensor tensor() const;

  /// The files that the index names, if this was opened through one.
  [[nodiscard]] const std::vector<std::filesystem::path>& shards() const noexcept;

  /// For each name, the tensor where it lies: in the stored order, without a copy, and maybe not
  /// aligned. There is none for one that is empty, in an archive or in the other byte order. Each
  /// call maps files anew, and writes to its views never reach them. Using a view raises SIGBUS if
  /// its file has been truncated.
  [[nodiscard]] std::vector<std::optional<View>> map() const;

  // The rest is about an array in NumPy's format: the one that is named, or that of a .npy file.
  // A name that is not there throws `invalid_argument`.
  using ArrayName = std::optional<std::string_view>;

  /// Whether its elements have no `Dtype`, such as structures, strings or dates. Its tensor is then
  /// `uint8`, with a last axis over the bytes of one element.
  [[nodiscard]] bool holds_records(ArrayName name = std::nullopt) const;
  /// Its element type as a Python 3 literal in UTF-8, such as `'<f4'` with its quotes. It is empty
  /// for safetensors.
  [[nodiscard]] const std::string& descr(ArrayName name = std::nullopt) const;
  /// Whether its header says that the first axis varies fastest. Its tensor has such strides.
  [[nodiscard]] bool fortran_order(ArrayName name = std::nullopt) const;
  /// The fields of its structure that have a `Dtype`, at any depth, in the file's order.
  [[nodiscard]] std::vector<StoredField> fields(ArrayName name = std::nullopt) const;

 private:
  friend const detail::Catalogue& detail::catalogue_of(const TensorFile& file) noexcept;
  explicit TensorFile(detail::Catalogue&& catalogue);
  [[nodiscard]] const detail::CatalogueEntry& entry(std::string_view name) const;
  /// Null if it is no array in NumPy's format.
  [[nodiscard]] const detail::CatalogueEntry* array_entry(ArrayName name) const;

  std::shared_ptr<const detail::Catalogue> catalogue_;
};

}  // namespace stridepack
