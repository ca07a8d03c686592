#include "files/save_plan.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/fail.hpp"
#include "files/npy.hpp"
#include "files/safetensors.hpp"

namespace stridepack::detail {
namespace {

/// Adds a file, in which the tensors follow the header without gaps.
void add_file(SavePlan& plan, std::string header, std::span<PlannedTensor> tensors) {
  std::int64_t end_byte = std::ssize(header);
  for (PlannedTensor& tensor : tensors) {
    const std::int64_t bytes = tensor.layout.size_bytes();
    tensor.layout = stored_at(end_byte, tensor.layout);
    end_byte = checked_add(end_byte, bytes);
    plan.data_bytes = checked_add(plan.data_bytes, bytes);
    tensor.file = plan.files.size();
  }
  plan.files.push_back({std::move(header), end_byte});
}

/// How many of the tensors go into the next shard: at least one, if there are any.
std::size_t shard_length(std::span<const PlannedTensor> tensors, std::int64_t room_bytes) {
  std::size_t length = 0;
  for (const PlannedTensor& tensor : tensors) {
    if (length > 0 && tensor.layout.size_bytes() > room_bytes) break;
    room_bytes -= tensor.layout.size_bytes();
    ++length;
  }
  return length;
}

SavePlan plan_array(std::string_view descr, const Shape& shape, Layout layout,
                    const OutputOptions& options) {
  if (options.max_shard_bytes) fail(ErrorCode::invalid_argument, "a .npy file has no shards");
  SavePlan plan{FileFormat::npy, {}, {{"array", std::move(layout)}}, {0}, 0, {}};
  add_file(plan, npy_header(descr, shape, options.order), plan.tensors);
  return plan;
}

}  // namespace

std::size_t SavePlan::find(std::string_view name) const {
  const auto name_of = [&](std::size_t i) { return std::string_view(tensors[i].name); };
  const auto found = std::ranges::lower_bound(by_name, name, {}, name_of);
  if (found == by_name.end() || name_of(*found) != name) {
    fail(ErrorCode::invalid_argument, "no tensor {} was declared", excerpt(name));
  }
  return *found;
}

SavePlan plan_safetensors(const std::vector<DeclaredTensor>& tensors, Metadata metadata,
                          const OutputOptions& options) {
  if (options.order != Order::c) {
    fail(ErrorCode::invalid_argument, "safetensors holds tensors only in C order");
  }
  if (options.max_shard_bytes) {
    if (*options.max_shard_bytes < 1) {
      fail(ErrorCode::invalid_argument, "max_shard_bytes is not positive: {}",
           *options.max_shard_bytes);
    }
    // As transformers does, whose older versions refuse a shard without it.
    metadata.emplace("format", "pt");
  }
  SavePlan plan;
  plan.tensors.reserve(tensors.size());
  for (const DeclaredTensor& tensor : tensors) {
    about_tensor(tensor.name, [&] {
      plan.tensors.push_back({tensor.name, safetensors_layout(tensor.dtype, tensor.shape)});
    });
  }
  for (std::span rest(plan.tensors); !rest.empty() || plan.files.empty();) {
    const auto shard = rest.first(shard_length(rest, options.max_shard_bytes.value_or(INT64_MAX)));
    add_file(plan, safetensors_header(shard, metadata), shard);
    rest = rest.subspan(shard.size());
  }
  plan.has_index = plan.files.size() > 1;
  plan.by_name = order_by_name(plan.tensors);
  return plan;
}

SavePlan plan_npy(Dtype dtype, const Shape& shape, const OutputOptions& options) {
  Format format = npy_format(in_header(dtype));
  format.dtype = dtype;
  return plan_array(npy_descr(in_header(dtype)), shape, Layout(format, shape, options.order),
                    options);
}

SavePlan plan_records(const Source& records, std::string_view descr, const OutputOptions& options) {
  if (std::ssize(descr) > max_npy_header_bytes) {
    fail(ErrorCode::limit, "the descr has {} bytes, but the limit is {}", descr.size(),
         max_npy_header_bytes);
  }
  std::string text;
  ElementType element;
  try {
    Literal literal = parse_literal(descr, Charset::utf8, 1);
    element = parse_element(literal);
    text = to_python(literal);
  } catch (const Error& error) {
    fail(error.code() == ErrorCode::limit ? ErrorCode::limit : ErrorCode::invalid_argument,
         "in the descr: {}", error.what());
  }
  const Shape& lengths = records.shape();
  if (records.dtype() != Dtype::uint8 || lengths.empty() || lengths.back() != element.size_bytes) {
    fail(ErrorCode::invalid_argument, "the records must be uint8, with a last axis of {} bytes",
         element.size_bytes);
  }
  const Shape shape(lengths.begin(), lengths.end() - 1);
  Shape strides = Layout(Dtype::uint8, shape, options.order).strides_bits();
  for (std::int64_t& stride : strides) stride = checked_multiply(stride, element.size_bytes);
  strides.push_back(8);
  SavePlan plan = plan_array(text, shape, Layout::in_bits(Dtype::uint8, lengths, strides), options);
  plan.record = std::move(element);
  return plan;
}

SavePlan plan_npy(const NamedArray& array, const OutputOptions& options) {
  const OutputOptions own{.max_shard_bytes = options.max_shard_bytes,
                          .order = array.order.value_or(options.order)};
  if (array.descr.empty()) {
    return plan_npy(array.dtype.value_or(array.view.dtype()), array.view.shape(), own);
  }
  if (array.dtype) fail(ErrorCode::invalid_argument, "records have no cast");
  return plan_records(array.view, array.descr, own);
}

}  // namespace stridepack::detail
