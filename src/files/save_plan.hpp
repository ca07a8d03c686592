// What a save will write, and where: the headers of its files, and the places of its tensors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "base/fail.hpp"
#include "files/descr.hpp"
#include "files/messages.hpp"
#include "stridepack/api.h"
#include "stridepack/save_npz.hpp"
#include "stridepack/tensor_writer.hpp"

namespace stridepack::detail {

/// What a file calls it.
inline Dtype in_header(Dtype dtype) { return dtype == Dtype::tfloat32 ? Dtype::float32 : dtype; }

struct PlannedTensor {
  std::string name;
  Layout layout;  ///< From its file's first byte.
  std::size_t file = 0;
};

struct PlannedFile {
  std::string header;
  std::int64_t size_bytes;
};

/// Calls `work`, and names the tensor in its errors.
template <class Work>
void about_tensor(std::string_view name, const Work& work) {
  with_subject([&] { return "cannot save tensor " + excerpt(name); }, work);
}

struct SavePlan {
  /// Its place in `tensors`. Throws `invalid_argument` if there is no such tensor.
  [[nodiscard]] std::size_t find(std::string_view name) const;

  /// As `about_tensor`, if the format has names.
  template <class Work>
  void about(std::size_t tensor, const Work& work) const {
    format == FileFormat::npy ? work() : about_tensor(tensors[tensor].name, work);
  }

  FileFormat format = FileFormat::safetensors;
  std::vector<PlannedFile> files;
  std::vector<PlannedTensor> tensors;  ///< In the order of their data.
  std::vector<std::size_t> by_name;
  std::int64_t data_bytes = 0;  ///< Of all the tensors.
  ElementType record;           ///< If the bytes of a .npy file are records.
  /// The text of an index whose other entries that of the shards gets, or "".
  std::string model_index = {};
  bool has_index = false;  ///< If it is written as a set of shards.
};

STRIDEPACK_API SavePlan plan_safetensors(const std::vector<DeclaredTensor>& tensors,
                                         Metadata metadata, const OutputOptions& options);
STRIDEPACK_API SavePlan plan_npy(Dtype dtype, const Shape& shape, const OutputOptions& options);
/// Throws `invalid_argument` unless `records` is `uint8`, with a last axis over one element.
SavePlan plan_records(const Source& records, std::string_view descr, const OutputOptions& options);
/// As one of those two.
SavePlan plan_npy(const NamedArray& array, const OutputOptions& options);

/// Their places, sorted by name. Throws `invalid_argument` if two have one name.
template <class Named>
std::vector<std::size_t> order_by_name(const std::vector<Named>& tensors) {
  std::vector<std::size_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  const auto name_of = [&](std::size_t i) -> auto& { return tensors[i].name; };
  std::ranges::sort(order, {}, name_of);
  if (const auto twin = std::ranges::adjacent_find(order, {}, name_of); twin != order.end()) {
    fail(ErrorCode::invalid_argument, "the name {} is given twice", excerpt(name_of(*twin)));
  }
  return order;
}

}  // namespace stridepack::detail
