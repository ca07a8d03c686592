// Saving tensors to safetensors and .npy files, from memory or from other files, in bounded memory.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/dtype.hpp"
#include "stridepack/stored_tensor.hpp"
#include "stridepack/view.hpp"
#include "stridepack/view_copy.hpp"

namespace stridepack {

/// What is saved: a view, or a tensor in a file, which is never loaded whole.
class Source {
 public:
  Source(View view) noexcept : tensor_(std::move(view)) {}
  Source(StoredTensor stored) noexcept : tensor_(std::move(stored)) {}
  /// As a `View` is made.
  template <class Bytes>
    requires std::constructible_from<View, Bytes, Layout>
  Source(Bytes&& memory, Layout layout)
      : Source(View(std::forward<Bytes>(memory), std::move(layout))) {}

  // One of these two is null.
  [[nodiscard]] const View* view() const noexcept { return std::get_if<View>(&tensor_); }
  [[nodiscard]] const StoredTensor* stored() const noexcept {
    return std::get_if<StoredTensor>(&tensor_);
  }

  [[nodiscard]] const Layout& layout() const noexcept {
    return view() != nullptr ? view()->layout() : stored()->layout();
  }
  [[nodiscard]] Dtype dtype() const noexcept { return layout().dtype(); }
  [[nodiscard]] const Shape& shape() const noexcept { return layout().shape(); }
  [[nodiscard]] int rank() const noexcept { return layout().rank(); }
  [[nodiscard]] std::int64_t elements() const noexcept { return layout().elements(); }

 private:
  std::variant<View, StoredTensor> tensor_;
};

struct NamedTensor {
  std::string name;
  Source view;
  /// What to store it as, if not as its own dtype.
  std::optional<Dtype> dtype = std::nullopt;
};

/// Is told the bytes of tensors that are written: first of all, whenever `Poll` would be called,
/// and once all are. What it throws stops the save.
using Progress = std::function<void(std::int64_t done_bytes, std::int64_t total_bytes)>;

struct OutputOptions {
  /// Whether to wait until the file is on the disk. If not, a save is still safe from errors and
  /// kills, but a power cut soon after it may lose the old file and the new.
  bool durable = true;
  /// Makes the path a folder of safetensors shards, as transformers loads them. A larger tensor
  /// gets a shard of its own.
  std::optional<std::int64_t> max_shard_bytes = std::nullopt;
  /// Of the elements in a .npy file.
  Order order = Order::c;
  Progress progress = nullptr;
};

/// Takes all of some bytes, which follow those of the last call. It is called on the saving thread.
using Sink = std::function<void(std::span<const std::byte>)>;

/// Where a save goes.
struct STRIDEPACK_API Output {
  template <std::convertible_to<std::filesystem::path> Path>
  Output(Path to, OutputOptions how = {}) : path(std::move(to)), options(std::move(how)) {}
  template <std::invocable<std::span<const std::byte>> Function>
  Output(Function to, OutputOptions how = {}) : sink(std::move(to)), options(std::move(how)) {}
  /// The stream must outlive the save. If it fails, that is an `IoError`.
  Output(std::ostream& to, OutputOptions how = {});

  std::filesystem::path path;
  Sink sink;  ///< Takes the place of the path.
  OutputOptions options;
};

// A save replaces a path atomically: after any error the old file is as it was. The format is that
// of the function, whatever the path ends in, and a dtype that it lacks throws `invalid_argument`.
// Unless the options say otherwise, a cast that overflows throws `value`.

/// Writes safetensors. The bytes of a file do not depend on the order or the strides of its
/// tensors. Throws `invalid_argument` for text that is not UTF-8, a name given twice, or the name
/// `__metadata__`.
STRIDEPACK_API void save(const Output& output, const std::vector<NamedTensor>& tensors,
                         const Metadata& metadata = {}, const CopyOptions& options = {},
                         const Poll& poll = {});

/// Writes .npy, as `dtype` or as the array's own.
STRIDEPACK_API void save(const Output& output, const Source& array,
                         std::optional<Dtype> dtype = std::nullopt, const CopyOptions& options = {},
                         const Poll& poll = {});

/// Writes .npy with elements of any NumPy type but objects. `records` is `uint8`, and its last axis
/// runs over the bytes of one element. `descr` is a Python literal in UTF-8, as from
/// `repr(numpy.lib.format.dtype_to_descr(dtype))`. Throws `invalid_argument` if they do not agree.
STRIDEPACK_API void save_records(const Output& output, const Source& records,
                                 std::string_view descr, const CopyOptions& options = {},
                                 const Poll& poll = {});

}  // namespace stridepack
