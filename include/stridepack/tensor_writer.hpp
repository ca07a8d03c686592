// Writing a tensor file in parts, in any order.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/layout.hpp"
#include "stridepack/save.hpp"

namespace stridepack {

namespace detail {
class Writer;
}  // namespace detail

struct DeclaredTensor {
  std::string name;
  Dtype dtype;
  Shape shape;
};

/// A tensor of a file that is being written, or a part of one. Any number of threads may write at
/// once.
class STRIDEPACK_API OutputTensor : public LaidOut<OutputTensor> {
 public:
  /// As `copy`, but a cast that overflows throws `value` unless the options say otherwise. A part
  /// that was broadcast or reinterpreted is refused. After an error that comes once it has begun to
  /// write, the file can't be committed.
  void write(const Source& source, const CopyOptions& options = {}, const Poll& poll = {}) const;

 private:
  friend class TensorWriter;
  OutputTensor(std::shared_ptr<detail::Writer> writer, std::size_t tensor, Layout layout) noexcept
      : LaidOut(std::move(layout)), writer_(std::move(writer)), tensor_(tensor) {}

  std::shared_ptr<detail::Writer> writer_;
  std::size_t tensor_;
};

/// A file that appears in `commit`, and otherwise never.
class STRIDEPACK_API TensorWriter {
 public:
  explicit TensorWriter(std::shared_ptr<detail::Writer> writer) noexcept
      : writer_(std::move(writer)) {}
  TensorWriter(TensorWriter&&) noexcept = default;
  TensorWriter& operator=(TensorWriter&& other) noexcept;
  ~TensorWriter() { discard(); }

  /// In the order of their data, which is the only one that a stream or a pipe can be written in.
  /// A .npy file has the one name "array".
  [[nodiscard]] std::vector<std::string> names() const;
  /// Throws `invalid_argument` if there is no such tensor.
  [[nodiscard]] OutputTensor operator[](std::string_view name) const;

  /// Throws `invalid_argument`, naming an element, unless all have been written. After any error
  /// the file is discarded.
  void commit(const Poll& poll = {});
  /// Does nothing if the file is committed or discarded.
  void discard() noexcept;

 private:
  [[nodiscard]] detail::Writer& writer() const;

  std::shared_ptr<detail::Writer> writer_;
};

// These check their arguments as `save` does, and reserve the file's room on the disk.

/// safetensors.
[[nodiscard]] STRIDEPACK_API TensorWriter create(const Output& output,
                                                 const std::vector<DeclaredTensor>& tensors,
                                                 const Metadata& metadata = {},
                                                 const Poll& poll = {});
/// .npy.
[[nodiscard]] STRIDEPACK_API TensorWriter create(const Output& output, Dtype dtype,
                                                 const Shape& shape, const Poll& poll = {});

}  // namespace stridepack
