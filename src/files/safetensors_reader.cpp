#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "files/byte_order.hpp"
#include "files/json_reader.hpp"
#include "files/messages.hpp"
#include "files/safetensors.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::detail {
namespace {

struct ListedTensor {
  std::string name;
  std::optional<Dtype> dtype = std::nullopt;
  std::optional<Shape> shape = std::nullopt;
  std::optional<Shape> offsets = std::nullopt;

  bool operator==(const ListedTensor&) const = default;
};

template <class... Values>
[[noreturn]] void refuse_tensor(const ListedTensor& tensor, fmt::format_string<Values...> message,
                                Values... values) {
  fail(ErrorCode::format, "tensor {} {}", excerpt(tensor.name),
       fmt::format(message, std::move(values)...));
}

void require_consistent(const ListedTensor& tensor) {
  if (!tensor.dtype) refuse_tensor(tensor, "has no dtype");
  if (!tensor.shape) refuse_tensor(tensor, "has no shape");
  if (!tensor.offsets) refuse_tensor(tensor, "has no data_offsets");
  const Shape& offsets = *tensor.offsets;
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    refuse_tensor(tensor, "has the data_offsets {}, which are no range", shape_text(offsets));
  }
  const Layout layout = with_subject([&] { return "tensor " + excerpt(tensor.name); },
                                     [&] { return Layout(*tensor.dtype, *tensor.shape); });
  if (!fills_bytes(layout)) refuse_tensor(tensor, "ends inside a byte");
  if (layout.size_bytes() != offsets[1] - offsets[0]) {
    refuse_tensor(tensor, "has {} bytes by its data_offsets, but {} of shape {} takes {}",
                  offsets[1] - offsets[0], name(layout.dtype()), shape_text(layout.shape()),
                  layout.size_bytes());
  }
}

/// Takes the parser's events, and throws at the first that does not belong. It keeps nothing of a
/// tensor's unknown fields.
class HeaderReader final : public JsonReader {
 public:
  HeaderReader() : JsonReader("its header", json_length_bytes) {}

  std::vector<ListedTensor> tensors;
  Metadata metadata;

  bool null() override { return slot_ == Slot::metadata || other_value(); }

  bool number_unsigned(std::uint64_t value) override {
    if (slot_ != Slot::number || value > INT64_MAX) return other_value();
    if (list_->size() == max_rank) {
      fail(ErrorCode::limit, "tensor {} has more than {} numbers in its {}",
           excerpt(tensors.back().name), max_rank, key_);
    }
    list_->push_back(static_cast<std::int64_t>(value));
    return true;
  }

  bool string(std::string& value) override {
    if (slot_ == Slot::metadata_value) {
      add_metadata(value);
    } else if (slot_ == Slot::dtype) {
      const auto* const found =
          std::ranges::find(safetensors_dtypes, value, &SafetensorsDtype::code);
      if (found == safetensors_dtypes.end()) {
        refuse_tensor(tensors.back(), "has the unknown dtype {}", excerpt(value));
      }
      tensors.back().dtype = found->dtype;
    } else {
      other_value();
    }
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (depth() > 1 || slot_ == Slot::unknown) other_value();
    in_metadata_ = slot_ == Slot::metadata;
    return descend();
  }

  bool end_object() override {
    ascend();
    if (depth() == 1 && !in_metadata_) require_consistent(tensors.back());
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (slot_ == Slot::list) {
      slot_ = Slot::number;
    } else {
      other_value();
    }
    return descend();
  }

  bool key(std::string& text) override {
    if (depth() == 1) {
      name_entry(text);
    } else if (depth() == 2) {
      key_ = text;
      slot_ = in_metadata_ ? Slot::metadata_value : field_slot();
    }
    return true;
  }

 private:
  /// What the next value is for.
  enum class Slot : std::uint8_t {
    root,
    tensor,
    metadata,
    metadata_value,
    dtype,
    list,
    number,
    unknown
  };

  void name_entry(const std::string& text) {
    slot_ = text == metadata_key ? Slot::metadata : Slot::tensor;
    if (slot_ == Slot::tensor) {
      tensors.push_back({text});
    } else if (std::exchange(has_metadata_, true)) {
      fail(ErrorCode::format, "it has {} twice", metadata_key);
    }
  }

  Slot field_slot() {
    ListedTensor& tensor = tensors.back();
    if (key_ == "dtype") {
      if (tensor.dtype) refuse_tensor(tensor, "has its dtype twice");
      return Slot::dtype;
    }
    if (key_ != "shape" && key_ != "data_offsets") return Slot::unknown;
    std::optional<Shape>& list = key_ == "shape" ? tensor.shape : tensor.offsets;
    if (list) refuse_tensor(tensor, "has its {} twice", key_);
    list_ = &list.emplace();
    return Slot::list;
  }

  void add_metadata(const std::string& value) {
    if (metadata.size() == max_metadata_entries) {
      fail(ErrorCode::limit, "its metadata has more than {} entries", max_metadata_entries);
    }
    metadata[key_] = value;
  }

  /// Throws unless the value is part of an unknown field.
  bool other_value() override {
    switch (slot_) {
      case Slot::root:
        fail(ErrorCode::format, "its header is not a JSON object");
      case Slot::tensor:
        refuse_tensor(tensors.back(), "is not a JSON object");
      case Slot::metadata:
        fail(ErrorCode::format, "its {} is not a JSON object", metadata_key);
      case Slot::metadata_value:
        fail(ErrorCode::format, "its metadata for {} is not a string", excerpt(key_));
      case Slot::dtype:
        refuse_tensor(tensors.back(), "has a dtype that is not a string");
      case Slot::list:
      case Slot::number:
        refuse_tensor(tensors.back(), "needs a list of integers from 0 to 2^63 - 1 as its {}",
                      key_);
      case Slot::unknown:
        break;
    }
    return true;
  }

  Slot slot_ = Slot::root;
  bool has_metadata_ = false;
  bool in_metadata_ = false;
  std::string key_;
  Shape* list_ = nullptr;
};

/// Returns where the data ends.
std::int64_t require_gapless(const std::vector<ListedTensor>& tensors) {
  using Range = std::tuple<std::int64_t, std::int64_t, const ListedTensor*>;
  std::vector<Range> ranges;
  ranges.reserve(tensors.size());
  for (const ListedTensor& tensor : tensors) {
    ranges.emplace_back(tensor.offsets->front(), tensor.offsets->back(), &tensor);
  }
  std::ranges::sort(ranges);

  std::int64_t reached = 0;
  std::string_view previous;
  for (const auto& [begin, end, tensor] : ranges) {
    if (begin < reached) refuse_tensor(*tensor, "overlaps tensor {}", excerpt(previous));
    if (begin > reached) refuse_tensor(*tensor, "follows a hole of {} bytes", begin - reached);
    reached = end;
    previous = tensor->name;
  }
  return reached;
}

}  // namespace

bool starts_as_safetensors(std::string_view start) {
  // Text has no zeros, and the other known kinds have no JSON here.
  return start.size() > json_length_bytes && from_little_endian(start.substr(4, 4)) == 0 &&
         std::string_view("{[ \t\r\n").find(start[json_length_bytes]) != std::string_view::npos;
}

std::int64_t safetensors_header_size(std::string_view start, std::int64_t file_bytes) {
  const std::uint64_t json_bytes = from_little_endian(start.substr(0, json_length_bytes));
  if (json_bytes > max_json_bytes) {
    fail(ErrorCode::limit, "its header claims {} bytes, but safetensors allows {}", json_bytes,
         max_json_bytes);
  }
  const auto size = static_cast<std::int64_t>(json_length_bytes + json_bytes);
  require_not_truncated("header", size, file_bytes);
  return size;
}

Catalogue parse_safetensors(std::string_view header) {
  HeaderReader reader;
  reader.parse(header.substr(json_length_bytes));

  std::vector<ListedTensor>& tensors = reader.tensors;
  std::ranges::sort(tensors, {}, &ListedTensor::name);
  tensors.erase(std::ranges::unique(tensors).begin(), tensors.end());
  // The reference reader takes the last, but nothing says which of them describes the data.
  if (const auto twin = std::ranges::adjacent_find(tensors, {}, &ListedTensor::name);
      twin != tensors.end()) {
    refuse_tensor(*twin, "is listed twice, with different entries");
  }

  Catalogue catalogue;
  catalogue.end_byte = checked_add(std::ssize(header), require_gapless(tensors));
  catalogue.metadata = std::move(reader.metadata);
  catalogue.names.reserve(tensors.size());
  catalogue.entries.reserve(tensors.size());
  for (ListedTensor& tensor : tensors) {
    catalogue.names.push_back(std::move(tensor.name));
    catalogue.entries.push_back({in_byte_order(*tensor.dtype, std::endian::little),
                                 std::move(*tensor.shape),
                                 std::ssize(header) + tensor.offsets->front()});
  }
  return catalogue;
}

}  // namespace stridepack::detail
