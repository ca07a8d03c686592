// What a save will write, and where: the headers of its files, and the places of its tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "files/descr.hpp"
#include "files/messages.hpp"
#include "stridepack/api.h"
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

struct SavePlan {
  FileFormat format = FileFormat::safetensors;
  std::vector<PlannedFile> files;
  std::vector<PlannedTensor> tensors;  ///< In the order of their data.
  ElementType record;                  ///< If the bytes of a .npy file are records.
};

STRIDEPACK_API SavePlan plan_safetensors(const std::vector<DeclaredTensor>& tensors,
                                         Metadata metadata, const OutputOptions& options);
STRIDEPACK_API SavePlan plan_npy(Dtype dtype, const Shape& shape, const OutputOptions& options);
/// Its tensor is `uint8`, with one more axis than `shape`.
SavePlan plan_records(std::string_view descr, const Shape& shape, const OutputOptions& options);
/// Throws `invalid_argument` unless `records` is such a tensor.
SavePlan plan_records_of(const Source& records, std::string_view descr,
                         const OutputOptions& options);

/// Calls `work`, and names the tensor in its errors.
template <class Work>
void about_tensor(std::string_view name, const Work& work) {
  with_subject([&] { return "cannot save tensor " + excerpt(name); }, work);
}

}  // namespace stridepack::detail
