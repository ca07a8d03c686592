// Tensors in safetensors and .npy files, streamed from and into any view in bounded memory.
//
// A failure of the system throws `IoError`. A file that is truncated, inconsistent, of another
// kind or written to since it was opened throws `format`, and one past a stated limit `limit`.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/dtype.hpp"
#include "stridepack/layout.hpp"
#include "stridepack/view.hpp"
#include "stridepack/view_copy.hpp"

namespace stridepack {

namespace detail {
class InputFile;
struct Catalogue;
}  // namespace detail

enum class FileFormat : std::uint8_t { safetensors, npy };

using Metadata = std::map<std::string, std::string>;

/// Lets a long save or read be stopped: what it throws passes through. It is called on the calling
/// thread, about 20 times a second, whenever a signal interrupts a wait, and last of all before a
/// save takes effect.
using Poll = std::function<void()>;

struct NamedTensor {
  std::string name;
  View view;
  /// What to store it as, if not as its own dtype.
  std::optional<Dtype> dtype = std::nullopt;
};

// A save replaces `path` atomically and durably. After any error the old file is as it was. The
// format is that of the function, whatever the path ends in, and a dtype that it lacks throws
// `invalid_argument`. Unless the options say otherwise, a cast that overflows throws `value`.

/// Writes safetensors. The bytes do not depend on the order or the strides of the tensors. Throws
/// `invalid_argument` for text that is not UTF-8, a name given twice, or the name `__metadata__`.
STRIDEPACK_API void save(const std::filesystem::path& path, const std::vector<NamedTensor>& tensors,
                         const Metadata& metadata = {}, const CopyOptions& options = {},
                         const Poll& poll = {});

/// Writes .npy in C order, as `dtype` or as the view's own.
STRIDEPACK_API void save(const std::filesystem::path& path, const View& view,
                         std::optional<Dtype> dtype = std::nullopt, const CopyOptions& options = {},
                         const Poll& poll = {});

/// Writes .npy with elements of any NumPy type but objects. `records` is `uint8`, and its last axis
/// runs over the bytes of one element. `descr` is a Python literal in UTF-8, as from
/// `repr(numpy.lib.format.dtype_to_descr(dtype))`. Throws `invalid_argument` if they do not agree.
STRIDEPACK_API void save_records(const std::filesystem::path& path, const View& records,
                                 std::string_view descr, const CopyOptions& options = {},
                                 const Poll& poll = {});

/// A tensor in a file, or a part of one. It keeps the file open, and its layout counts from the
/// file's first byte. Any number of threads may read at once.
class STRIDEPACK_API StoredTensor : public LaidOut<StoredTensor> {
 public:
  StoredTensor(const StoredTensor&) = default;
  StoredTensor(StoredTensor&&) noexcept = default;
  /// Changes nothing if it throws.
  StoredTensor& operator=(const StoredTensor& other) { return *this = StoredTensor(other); }
  StoredTensor& operator=(StoredTensor&&) noexcept = default;
  ~StoredTensor() = default;

  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  /// As `copy`, reading only what this part needs. An error of the file, like a `value` error, may
  /// leave `to` partly written.
  void read_into(const View& to, const CopyOptions& options = {}, const Poll& poll = {}) const;
  /// Into new memory, in C order and this machine's byte order, as `dtype` or as its own. Elements
  /// under 8 bits are packed.
  [[nodiscard]] View read(std::optional<Dtype> dtype = std::nullopt,
                          const CopyOptions& options = {}, const Poll& poll = {}) const;

 private:
  friend class TensorFile;
  StoredTensor(std::shared_ptr<const detail::InputFile> file, std::string name,
               Layout layout) noexcept
      : LaidOut(std::move(layout)), file_(std::move(file)), name_(std::move(name)) {}

  std::shared_ptr<const detail::InputFile> file_;
  std::string name_;
};

/// A field of a structured .npy file, across all the records. The axes of a subarray come last.
struct StoredField {
  /// The names that lead to it, from the outermost.
  std::vector<std::string> path;
  StoredTensor tensor;
};

/// An open file of either format, which is told from its contents. Copies share the open file.
class STRIDEPACK_API TensorFile {
 public:
  /// Reads and checks the header, and none of the data.
  explicit TensorFile(const std::filesystem::path& path);

  [[nodiscard]] FileFormat format() const noexcept;
  /// Sorted by their bytes. A .npy file has the one name "array".
  [[nodiscard]] const std::vector<std::string>& names() const noexcept;
  [[nodiscard]] const Metadata& metadata() const noexcept;
  [[nodiscard]] bool contains(std::string_view name) const noexcept;
  /// Throws `invalid_argument` if there is no such tensor.
  [[nodiscard]] StoredTensor operator[](std::string_view name) const;
  /// The only tensor. Throws `invalid_argument` if there are more or none.
  [[nodiscard]] StoredTensor tensor() const;

  /// Whether this is a .npy file whose elements have no `Dtype`, such as structures, strings or
  /// dates. Its tensor is then `uint8`, with a last axis over the bytes of one element.
  [[nodiscard]] bool holds_records() const noexcept;
  /// The element type of a .npy file as a Python 3 literal in UTF-8, such as `'<f4'` with its
  /// quotes. It is empty for safetensors.
  [[nodiscard]] const std::string& descr() const noexcept;
  /// Whether a .npy file says that its first axis varies fastest. Its tensor has such strides.
  [[nodiscard]] bool fortran_order() const noexcept;
  /// The fields of a structured .npy file that have a `Dtype`, at any depth, in the file's order.
  [[nodiscard]] std::vector<StoredField> fields() const;

 private:
  std::shared_ptr<const detail::InputFile> file_;
  std::shared_ptr<const detail::Catalogue> catalogue_;
};

}  // namespace stridepack
