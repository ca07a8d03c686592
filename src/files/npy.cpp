#include "files/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.hpp"
#include "files/byte_order.hpp"
#include "files/messages.hpp"

namespace stridepack::detail {
namespace {

constexpr std::size_t npy_length_offset = npy_magic.size() + 2;
constexpr std::size_t npy_alignment = 64;
/// Each field repeats the names above it, so a small header could ask for any amount.
constexpr std::size_t max_field_path_bytes = std::size_t{64} << 20;

int npy_version(std::string_view header) {
  return static_cast<std::uint8_t>(header[npy_magic.size()]);
}

std::size_t npy_length_bytes(int version) { return version == 1 ? 2 : 4; }

/// The values of `descr`, `fortran_order` and `shape`.
std::array<Literal*, 3> header_values(Literal& dict) {
  constexpr std::array<std::string_view, 3> keys = {"descr", "fortran_order", "shape"};
  if (dict.kind != Literal::Kind::dict) fail(ErrorCode::format, "it is not a dict");
  std::array<Literal*, 3> values{};
  for (std::size_t i = 0; i < dict.items.size(); i += 2) {
    const auto* const key = std::ranges::find(keys, to_utf8(dict.items[i].text));
    if (key == keys.end() || dict.items[i].kind != Literal::Kind::string) {
      fail(ErrorCode::format, "the key {} is unknown", excerpt(to_python(dict.items[i])));
    }
    const Literal* const earlier = std::exchange(values[key - keys.begin()], &dict.items[i + 1]);
    if (earlier != nullptr && to_python(*earlier) != to_python(dict.items[i + 1])) {
      fail(ErrorCode::format, "it has '{}' twice, with different values", *key);
    }
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (values[i] == nullptr) fail(ErrorCode::format, "it has no '{}'", keys[i]);
  }
  return values;
}

/// Axes in bytes, from the array down to a field.
struct Placement {
  void add_axes(const Shape& lengths, std::int64_t item_bytes, Order order) {
    const std::size_t first = shape.size();
    shape.insert(shape.end(), lengths.begin(), lengths.end());
    strides.resize(shape.size());
    // Without elements no stride is taken, however long the other axes are.
    if (std::ranges::count(lengths, 0) != 0) return;
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      const std::size_t axis = order == Order::c ? shape.size() - 1 - i : first + i;
      strides[axis] = item_bytes;
      item_bytes = checked_multiply(item_bytes, shape[axis]);
    }
  }

  [[nodiscard]] Layout as(Format format) const {
    return Layout::in_bytes(format, shape, strides, offset);
  }

  Shape shape;
  Shape strides;
  std::int64_t offset = 0;
};

Placement array_placement(const CatalogueEntry& entry) {
  Placement place{{}, {}, entry.offset_bytes};
  place.add_axes(entry.shape, entry.array->element.size_bytes,
                 entry.array->fortran_order ? Order::fortran : Order::c);
  return place;
}

struct FieldWalk {
  void enter(const ElementType& type, Placement place, std::size_t path_bytes) {
    place.offset += type.offset_bytes;
    place.add_axes(type.subarray, type.item_bytes, Order::c);
    if (place.shape.size() > max_rank) {
      fail(ErrorCode::limit, "a field has more than {} axes", max_rank);
    }
    if (type.format && !path.empty()) {
      total_path_bytes += path_bytes;
      if (total_path_bytes > max_field_path_bytes) {
        fail(ErrorCode::limit, "the paths of the fields take over {} bytes", max_field_path_bytes);
      }
      visit(path, place.as(*type.format));
    }
    for (const ElementType& field : type.fields) {
      path.push_back(field.name);
      enter(field, place, path_bytes + sizeof(std::string) + field.name.size());
      path.pop_back();
    }
  }

  const std::function<void(const std::vector<std::string>&, Layout)>& visit;
  std::vector<std::string> path = {};
  std::size_t total_path_bytes = 0;
};

}  // namespace

std::int64_t npy_header_size(std::string_view start, std::int64_t file_bytes) {
  require_not_truncated("version", npy_length_offset, file_bytes);
  const int major = npy_version(start);
  const int minor = static_cast<std::uint8_t>(start[npy_length_offset - 1]);
  if (major < 1 || major > 3 || minor != 0) {
    fail(ErrorCode::format, "version {}.{} of .npy is unknown", major, minor);
  }
  const std::size_t width = npy_length_bytes(major);
  const auto prefix_bytes = static_cast<std::int64_t>(npy_length_offset + width);
  require_not_truncated("header's length", prefix_bytes, file_bytes);
  const auto text_bytes =
      static_cast<std::int64_t>(from_little_endian(start.substr(npy_length_offset, width)));
  if (text_bytes > max_npy_header_bytes) {
    fail(ErrorCode::limit, "its header claims {} bytes, but the limit is {}", text_bytes,
         max_npy_header_bytes);
  }
  require_not_truncated("header", prefix_bytes + text_bytes, file_bytes);
  return prefix_bytes + text_bytes;
}

Catalogue parse_npy(std::string_view header) {
  Catalogue catalogue;
  catalogue.format = FileFormat::npy;
  catalogue.names = {"array"};
  const auto parse = [&] {
    const int version = npy_version(header);
    Literal dict = parse_literal(header.substr(npy_length_offset + npy_length_bytes(version)),
                                 version < 3 ? Charset::latin1 : Charset::utf8);
    const auto [descr, fortran_order, shape] = header_values(dict);
    if (fortran_order->kind != Literal::Kind::boolean) {
      fail(ErrorCode::format, "'fortran_order' is neither True nor False");
    }
    const auto array = std::make_shared<NpyArray>();
    array->fortran_order = fortran_order->number != 0;
    array->element = parse_element(*descr);
    array->descr = to_python(*descr);
    const Format format = array->element.format.value_or(Dtype::uint8);
    catalogue.entries.push_back({format, parse_lengths(*shape), std::ssize(header), array});
  };
  with_subject([] { return std::string("in its header"); }, parse);

  catalogue.end_byte =
      checked_add(std::ssize(header), npy_layout(catalogue.entries[0]).size_bytes());
  return catalogue;
}

Layout npy_layout(const CatalogueEntry& entry) {
  const ElementType& element = entry.array->element;
  Placement place = array_placement(entry);
  if (!element.format) place.add_axes({element.size_bytes}, 1, Order::c);
  return place.as(entry.format);
}

void for_each_field(const CatalogueEntry& entry,
                    const std::function<void(const std::vector<std::string>&, Layout)>& visit) {
  FieldWalk{visit}.enter(entry.array->element, array_placement(entry), 0);
}

std::string npy_header(std::string_view descr, const Shape& shape, Order order) {
  // Like NumPy, call it C order where the two are the same.
  const bool fortran = order == Order::fortran && !Layout(Dtype::bit, shape, order).contiguous();
  std::string text =
      fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': ({}{}), }}", descr,
                  fortran ? "True" : "False", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  // It also leaves room to append to the file: the slowest length may grow to 21 digits.
  if (!shape.empty()) {
    text.append(21 - fmt::formatted_size("{}", fortran ? shape.back() : shape.front()), ' ');
  }
  const char version = text.size() + 1 + npy_alignment <= UINT16_MAX ? 1 : 2;
  const std::size_t width = npy_length_bytes(version);
  text.append(npy_alignment - ((npy_length_offset + width + text.size() + 1) % npy_alignment), ' ');
  text += '\n';
  if (std::ssize(text) > max_npy_header_bytes) {
    fail(ErrorCode::limit, "the header takes {} bytes, but the limit is {}", text.size(),
         max_npy_header_bytes);
  }
  return std::string(npy_magic) + version + '\0' + to_little_endian(text.size(), width) + text;
}

}  // namespace stridepack::detail
