#include "files/descr.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <set>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/fail.hpp"
#include "datatype/dtypes.hpp"
#include "files/byte_order.hpp"
#include "files/messages.hpp"

namespace stridepack::detail {
namespace {

/// NumPy keeps it in an `int`.
constexpr std::int64_t max_element_bytes = INT32_MAX;

struct TypeCode {
  std::string_view code;
  std::string_view letter;  ///< What other writers may use for it.
  Dtype dtype;
};

constexpr auto numpy_codes = std::to_array<TypeCode>({
    {"b1", "?", Dtype::bool_},
    {"i1", "b", Dtype::int8},
    {"i2", "h", Dtype::int16},
    {"i4", "i", Dtype::int32},
    {"i8", "q", Dtype::int64},
    {"u1", "B", Dtype::uint8},
    {"u2", "H", Dtype::uint16},
    {"u4", "I", Dtype::uint32},
    {"u8", "Q", Dtype::uint64},
    {"f2", "e", Dtype::float16},
    {"f4", "f", Dtype::float32},
    {"f8", "d", Dtype::float64},
    {"c8", "F", Dtype::complex64},
    {"c16", "D", Dtype::complex128},
});

/// The types without a dtype whose text fixes their size: long doubles, and the rest of ml_dtypes.
constexpr auto opaque_types = std::to_array<std::pair<std::string_view, int>>({
    {"f12", 12},
    {"f16", 16},
    {"c24", 24},
    {"c32", 32},
    {"bcomplex32", 4},
    {"float8_e3m4", 1},
    {"float8_e4m3", 1},
    {"float8_e4m3b11fnuz", 1},
    {"float8_e5m3fnu", 1},
    {"int1", 1},
    {"int2", 1},
    {"uint1", 1},
    {"uint2", 1},
});

/// What NumPy reads but never writes, with sizes as on 64-bit Linux.
constexpr auto other_spellings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"l", "i8"},
    {"L", "u8"},
    {"int", "i8"},
    {"uint", "u8"},
    {"intc", "i4"},
    {"uintc", "u4"},
    {"half", "f2"},
    {"single", "f4"},
    {"float", "f8"},
    {"double", "f8"},
    {"complex", "c16"},
    {"c", "S1"},
    {"S", "S0"},
    {"U", "U0"},
    {"V", "V0"},
});

bool numpy_has(Dtype dtype) { return dtype != Dtype::bit && dtype != Dtype::tfloat32; }

std::optional<Dtype> dtype_named(std::string_view text) {
  const auto* const found = std::ranges::find(dtype_facts, text, &DtypeFacts::name);
  const auto dtype = static_cast<Dtype>(found - dtype_facts.begin());
  return found != dtype_facts.end() && numpy_has(dtype) ? std::optional(dtype) : std::nullopt;
}

/// Such as "M8[25s]" or "m8".
bool is_time_code(std::string_view code) {
  const std::string_view kind = code.substr(0, code.find('['));
  if (kind != "M8" && kind != "m8" && kind != "datetime64" && kind != "timedelta64") return false;
  code.remove_prefix(kind.size());
  if (code.empty()) return true;
  if (!code.starts_with('[') || !code.ends_with(']')) return false;
  std::int32_t multiple = 0;
  const char* const end = &code.back();
  const auto [unit, error] = std::from_chars(&code[1], end, multiple);
  constexpr auto units = std::to_array<std::string_view>(
      {"Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"});
  return error != std::errc::result_out_of_range && multiple >= 0 &&
         std::ranges::find(units, std::string_view(unit, end)) != units.end();
}

/// The size of a type without a dtype, if `code` is one.
std::optional<std::int64_t> opaque_bytes(std::string_view code, bool has_byte_order) {
  for (const auto& [text, bytes] : opaque_types) {
    // A name, unlike a code, takes no byte order.
    if (code == text && (!has_byte_order || text.size() == 3)) return bytes;
  }
  if (is_time_code(code)) return 8;
  if (code.size() < 2 || code.find_first_of("SaUV") != 0) return std::nullopt;
  std::uint32_t length = 0;
  const char* const end = code.data() + code.size();
  const auto [stop, error] = std::from_chars(&code[1], end, length);
  if (stop != end || error != std::errc()) return std::nullopt;
  return std::int64_t{length} * (code[0] == 'U' ? 4 : 1);
}

ElementType element_of(std::optional<Format> format, std::int64_t bytes) {
  ElementType type;
  type.format = format;
  type.item_bytes = type.size_bytes = bytes;
  return type;
}

ElementType element_of(Format format) { return element_of(format, format.storage_bits() / 8); }

ElementType parse_scalar(Literal& descr) {
  if (descr.text == U"<f1" || descr.text == U"|f1") descr.text = U"float8_e5m2";
  if (descr.text == U"<c4" && std::endian::native == std::endian::little) descr.text = U"complex32";
  const std::string text = to_utf8(descr.text);
  if (const std::optional<Dtype> dtype = dtype_named(text)) return element_of(npy_format(*dtype));

  const bool has_byte_order = text.find_first_of("<>=|") == 0;
  std::string_view code = std::string_view(text).substr(has_byte_order ? 1 : 0);
  for (const auto& [spelling, usual] : other_spellings) {
    if (code == spelling && (!has_byte_order || code.size() == 1)) code = usual;
  }
  std::endian order = std::endian::native;
  if (text.starts_with('<')) order = std::endian::little;
  if (text.starts_with('>')) order = std::endian::big;
  for (const TypeCode& known : numpy_codes) {
    if (code == known.code || code == known.letter) {
      return element_of(in_byte_order(known.dtype, order));
    }
  }
  if (const auto bytes = opaque_bytes(code, has_byte_order))
    return element_of(std::nullopt, *bytes);
  if (code.starts_with('O') || code == "object") {
    fail(ErrorCode::format, "arrays of Python objects are pickles, which are not supported");
  }
  fail(ErrorCode::format, "the element type {} is unknown", excerpt(text));
}

[[noreturn]] void refuse_literal(const Literal& literal, std::string_view role) {
  fail(ErrorCode::format, "{} is not {}", excerpt(to_python(literal)), role);
}

ElementType parse_descr(Literal& descr);

ElementType parse_subarray(Literal& base, const Literal& shape) {
  ElementType type = parse_descr(base);
  const Shape lengths = parse_lengths(shape.kind == Literal::Kind::integer
                                          ? Literal{.kind = Literal::Kind::tuple, .items = {shape}}
                                          : shape);
  for (const std::int64_t length : lengths) {
    type.size_bytes = checked_multiply(type.size_bytes, length);
  }
  type.subarray.insert(type.subarray.begin(), lengths.begin(), lengths.end());
  return type;
}

/// Each field is (name, type) or (name, type, shape), and a name may be (title, name).
ElementType parse_structure(Literal& descr) {
  using enum Literal::Kind;
  ElementType structure;
  std::set<std::u32string_view> keys;
  const auto add_key = [&](const Literal& key) {
    if (key.kind == string && !keys.insert(key.text).second) {
      fail(ErrorCode::format, "the field {} is listed twice", excerpt(to_utf8(key.text)));
    }
  };
  for (Literal& entry : descr.items) {
    std::vector<Literal>& parts = entry.items;
    if (!entry.is_sequence() || parts.size() < 2 || parts.size() > 3)
      refuse_literal(entry, "a field");
    const bool titled = parts[0].kind == tuple && parts[0].items.size() == 2;
    const Literal& label = titled ? parts[0].items[1] : parts[0];
    if (label.kind != string) refuse_literal(parts[0], "the name of a field");

    ElementType field =
        parts.size() == 2 ? parse_descr(parts[1]) : parse_subarray(parts[1], parts[2]);
    field.name = to_utf8(label.text);
    field.offset_bytes = structure.size_bytes;
    structure.size_bytes = checked_add(structure.size_bytes, field.size_bytes);
    // NumPy takes any void type without a name and fields for a gap, and a subarray is void.
    const bool is_void = !field.subarray.empty() || parts[1].text.find('V') <= 1;
    const bool is_gap = !titled && field.name.empty() && is_void;
    structure.has_gaps |= (is_gap || field.has_gaps) && field.size_bytes != 0;
    if (is_gap) continue;
    add_key(label);
    if (titled) add_key(parts[0].items[0]);
    structure.fields.push_back(std::move(field));
  }
  structure.item_bytes = structure.size_bytes;
  return structure;
}

ElementType parse_descr(Literal& descr) {
  using enum Literal::Kind;
  ElementType type;
  if (descr.kind == string) {
    type = parse_scalar(descr);
  } else if (descr.kind == list) {
    type = parse_structure(descr);
  } else if (descr.kind == tuple && descr.items.size() == 2) {
    type = parse_subarray(descr.items[0], descr.items[1]);
  } else {
    refuse_literal(descr, "an element type");
  }
  if (type.size_bytes > max_element_bytes) {
    fail(ErrorCode::format, "an element of {} bytes is larger than NumPy allows", type.size_bytes);
  }
  return type;
}

}  // namespace

ElementType parse_element(Literal& descr) {
  ElementType type = parse_descr(descr);
  if (!type.subarray.empty()) {
    fail(ErrorCode::format, "the element type is a subarray, whose axes belong in the shape");
  }
  return type;
}

void clear_gaps(const ElementType& type, std::int64_t start_byte, std::span<std::byte> bytes) {
  if (!type.has_gaps || bytes.empty()) return;
  const auto part = [&](std::int64_t low, std::int64_t high) {
    const auto inside = [&](std::int64_t at) {
      return bytes.begin() + std::clamp<std::int64_t>(at, 0, std::ssize(bytes));
    };
    return std::span(inside(low), inside(high));
  };
  for (std::int64_t item = -(start_byte % type.item_bytes); item < std::ssize(bytes);
       item += type.item_bytes) {
    std::int64_t done = item;
    for (const ElementType& field : type.fields) {
      const std::int64_t begin = item + field.offset_bytes;
      std::ranges::fill(part(done, begin), std::byte{0});
      done = begin + field.size_bytes;
      if (field.has_gaps) clear_gaps(field, std::max<std::int64_t>(-begin, 0), part(begin, done));
    }
    std::ranges::fill(part(done, item + type.item_bytes), std::byte{0});
  }
}

Shape parse_lengths(const Literal& shape) {
  if (!shape.is_sequence()) refuse_literal(shape, "a shape");
  if (shape.items.size() > max_rank) {
    fail(ErrorCode::limit, "a shape has {} axes, but the limit is {}", shape.items.size(),
         max_rank);
  }
  Shape lengths;
  for (const Literal& length : shape.items) {
    if (length.kind != Literal::Kind::integer || length.number < 0)
      refuse_literal(shape, "a shape");
    lengths.push_back(length.number);
  }
  return lengths;
}

Format npy_format(Dtype dtype) {
  if (!numpy_has(dtype)) {
    fail(ErrorCode::invalid_argument, ".npy has no {}: save it as another dtype, or reinterpret it",
         name(dtype));
  }
  Format format(dtype);
  format.padded = bits(dtype) < 8;
  return format;
}

std::string npy_descr(Dtype dtype) {
  const auto* const known = std::ranges::find(numpy_codes, dtype, &TypeCode::dtype);
  if (known == numpy_codes.end()) return fmt::format("'{}'", name(dtype));
  const char order = std::endian::native == std::endian::little ? '<' : '>';
  return fmt::format("'{}{}'", bits(dtype) == 8 ? '|' : order, known->code);
}

}  // namespace stridepack::detail
