// A tensor in a file, and what reading and saving share.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "stridepack/api.h"
#include "stridepack/dtype.hpp"
#include "stridepack/integers.hpp"
#include "stridepack/layout.hpp"
#include "stridepack/view.hpp"
#include "stridepack/view_copy.hpp"

namespace stridepack {

namespace detail {
class ByteSource;
}  // namespace detail

enum class FileFormat : std::uint8_t { safetensors, npy, npz };

/// As in a file's suffix, such as "npz".
STRIDEPACK_API std::string_view name(FileFormat format) noexcept;

using Metadata = std::map<std::string, std::string>;

/// Lets a long save or read be stopped: what it throws passes through. It is called on the calling
/// thread, about 20 times a second, whenever a signal interrupts a wait, and last of all before a
/// save takes effect.
using Poll = std::function<void()>;

/// A tensor in a file, or a part of one. It keeps the file open. In a file of one header, its
/// layout counts from the first byte, until a `take` or a `reshape` rearranges the elements. Any
/// number of threads may read at once.
class STRIDEPACK_API StoredTensor : public LaidOut<StoredTensor> {
 public:
  StoredTensor(const StoredTensor&) = default;
  StoredTensor(StoredTensor&&) noexcept = default;
  /// Changes nothing if it throws.
  StoredTensor& operator=(const StoredTensor& other) { return *this = StoredTensor(other); }
  StoredTensor& operator=(StoredTensor&&) noexcept = default;
  ~StoredTensor() = default;

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// Whether going back in it is slow, as in a compressed member of an archive.
  [[nodiscard]] bool sequential() const;

  /// The elements in C order, in another shape. One length may be -1, for what is left.
  [[nodiscard]] StoredTensor reshape(const Shape& shape) const;
  /// Position i along `axis` is position `indices[i]` of this one. They may repeat and come in any
  /// order. A negative index counts from the end, and one outside the axis throws `out_of_bounds`.
  [[nodiscard]] StoredTensor take(int axis, const Integers& indices) const;

  /// As `copy`, reading only what this part needs. An error of the file, like a `value` error, may
  /// leave `to` partly written.
  void read_into(const View& to, const CopyOptions& options = {}, const Poll& poll = {}) const;
  /// Into new memory, in C order and this machine's byte order, as `dtype` or as its own. Elements
  /// under 8 bits are packed.
  [[nodiscard]] View read(std::optional<Dtype> dtype = std::nullopt,
                          const CopyOptions& options = {}, const Poll& poll = {}) const;
  /// As `read_into` for each tensor and its view, and faster for many small ones. No two views may
  /// share an element.
  static void read_each(std::span<const StoredTensor> tensors, std::span<const View> views,
                        const CopyOptions& options = {}, const Poll& poll = {});

 private:
  friend class TensorFile;
  StoredTensor(std::shared_ptr<const detail::ByteSource> source, std::string name,
               Layout layout) noexcept
      : LaidOut(std::move(layout)), source_(std::move(source)), name_(std::move(name)) {}

  [[nodiscard]] StoredTensor rearranged(std::shared_ptr<const detail::ByteSource> source,
                                        Layout layout) const;

  std::shared_ptr<const detail::ByteSource> source_;
  std::string name_;
  int rearrangements_ = 0;
};

}  // namespace stridepack
