#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
#include "files/byte_order.hpp"
#include "files/messages.hpp"
#include "files/safetensors.hpp"
#include "files/save_plan.hpp"

namespace stridepack::detail {
namespace {

const SafetensorsDtype* safetensors_dtype(Dtype dtype) {
  return std::ranges::find(safetensors_dtypes, in_header(dtype), &SafetensorsDtype::dtype);
}

void require_room(std::size_t json_bytes) {
  if (json_bytes <= max_json_bytes) return;
  fail(ErrorCode::limit, "the header takes {} bytes or more, but safetensors allows {}", json_bytes,
       max_json_bytes);
}

void append_json_string(std::string& json, std::string_view text, std::string_view role) {
  require_room(json.size() + text.size());
  if (!utf8::is_valid(text)) {
    fail(ErrorCode::invalid_argument, "the {} {} is not valid UTF-8", role, excerpt(text));
  }
  json += nlohmann::json(text).dump();
}

}  // namespace

Layout safetensors_layout(Dtype dtype, const Shape& shape) {
  if (safetensors_dtype(dtype) == safetensors_dtypes.end()) {
    fail(ErrorCode::invalid_argument,
         "safetensors has no {}: save it as another dtype, or reinterpret it", name(dtype));
  }
  Layout layout(in_byte_order(dtype, std::endian::little), shape);
  if (!fills_bytes(layout)) {
    fail(ErrorCode::invalid_argument, "safetensors needs whole bytes, which {} of {} do not fill",
         layout.elements(), name(dtype));
  }
  return layout;
}

std::string safetensors_header(std::span<PlannedTensor> tensors, const Metadata& metadata) {
  std::ranges::sort(tensors, {}, [&](const PlannedTensor& tensor) {
    return std::pair(safetensors_dtypes.end() - safetensors_dtype(tensor.layout.dtype()),
                     std::string_view(tensor.name));
  });
  if (metadata.size() > max_metadata_entries) {
    fail(ErrorCode::limit, "the metadata has more than {} entries", max_metadata_entries);
  }

  // As a tree that keeps this order, the header would take quadratic time.
  std::string json = "{";
  const auto out = std::back_inserter(json);
  if (!metadata.empty()) {
    fmt::format_to(out, "\"{}\":{{", metadata_key);
    for (const auto& [key, value] : metadata) {
      append_json_string(json, key, "metadata key");
      json += ':';
      append_json_string(json, value, "metadata value");
      json += ',';
    }
    json.back() = '}';
    json += ',';
  }
  std::int64_t end = 0;
  for (const PlannedTensor& tensor : tensors) {
    if (tensor.name == metadata_key) {
      fail(ErrorCode::invalid_argument, "safetensors reserves the name {}", metadata_key);
    }
    const std::int64_t begin = std::exchange(end, checked_add(end, tensor.layout.size_bytes()));
    append_json_string(json, tensor.name, "name");
    fmt::format_to(out, R"(:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}},)",
                   safetensors_dtype(tensor.layout.dtype())->code,
                   fmt::join(tensor.layout.shape(), ","), begin, end);
  }
  if (json.ends_with(',')) json.pop_back();
  json += '}';
  json.append(-json.size() % json_length_bytes, ' ');
  require_room(json.size());
  return to_little_endian(json.size(), json_length_bytes) + json;
}

}  // namespace stridepack::detail
