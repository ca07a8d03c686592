#include "support/typemap.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <stdexcept>
#include <utility>

namespace stridepack::support {
namespace {

using std::int64_t;

struct Storage {
  int64_t size;
  int64_t alignment;
};

template <class T, int64_t parts = 1>
constexpr Storage stored_as = {parts * int64_t{sizeof(T)}, alignof(T)};

Storage storage(Basic basic) {
  __extension__ using Int128 = __int128;
  using enum Basic;
  // clang-format off
  switch (basic) {
    case int8: case uint8: case char_: case byte: return stored_as<char>;
    case int16: case uint16: case float16: case bfloat16: return stored_as<std::int16_t>;
    case int32: case uint32: return stored_as<std::int32_t>;
    case int64: case uint64: return stored_as<std::int64_t>;
    case int128: case uint128: case float128: return stored_as<Int128>;
    case float32: return stored_as<float>;
    case float64: return stored_as<double>;
    case long_double: return stored_as<long double>;
    case complex32: return stored_as<std::int16_t, 2>;
    case complex64: return stored_as<float, 2>;
    case complex128: return stored_as<double, 2>;
    case long_double_complex: return stored_as<long double, 2>;
    case bool_: return stored_as<bool>;
    case wchar: return stored_as<wchar_t>;
    case long_: case unsigned_long: return stored_as<long>;
  }
  // clang-format on
  throw std::logic_error("not a predefined type");
}

/// A typemap that is being repeated.
struct Old {
  Typemap map;
  int64_t extent = map.extent();
};

/// Appends `blocklen` copies of `old`, an extent apart.
void append_block(Typemap& map, const Old& old, int64_t blocklen, int64_t displacement_bytes) {
  for (int64_t i = 0; i < blocklen; ++i) {
    const int64_t shift = displacement_bytes + i * old.extent;
    for (const Typemap::Entry& entry : old.map.entries) {
      map.entries.push_back({entry.basic, entry.displacement_bytes + shift});
    }
    for (const int64_t marker : old.map.lb_markers) map.lb_markers.push_back(marker + shift);
    for (const int64_t marker : old.map.ub_markers) map.ub_markers.push_back(marker + shift);
  }
}

Typemap with_markers(Typemap map, int64_t lb, int64_t ub) {
  map.lb_markers = {lb};
  map.ub_markers = {ub};
  return map;
}

/// The standard builds an array from one-dimensional ones, starting at the fastest dimension.
Typemap array_of(Typemap map, const Integers& sizes, Order order,
                 const std::function<bool(int64_t dimension, int64_t index)>& taken) {
  for (int64_t step = 0; step < sizes.size(); ++step) {
    const int64_t dimension = order == Order::fortran ? step : sizes.size() - 1 - step;
    const Old old{std::exchange(map, {})};
    for (int64_t index = 0; index < sizes[dimension]; ++index) {
      if (taken(dimension, index)) append_block(map, old, 1, index * old.extent);
    }
    map = with_markers(std::move(map), 0, sizes[dimension] * old.extent);
  }
  return map;
}

struct Arguments {
  std::span<const Argument> all;

  [[nodiscard]] int64_t number(std::size_t i) const { return std::get<int64_t>(all[i]); }
  [[nodiscard]] const Integers& list(std::size_t i) const { return std::get<Integers>(all[i]); }
  [[nodiscard]] Order order(std::size_t i) const { return std::get<Order>(all[i]); }
};

/// Every distribution is a cyclic one with some block length.
bool darray_owns(const Arguments& darray, int64_t dimension, int64_t index) {
  const Integers& psizes = darray.list(5);
  int64_t rank = darray.number(1);
  for (int64_t later = dimension + 1; later < psizes.size(); ++later) rank /= psizes[later];
  const int64_t psize = psizes[dimension];
  const int64_t gsize = darray.list(2)[dimension];

  const Distribution distribution = std::get<std::vector<Distribution>>(darray.all[3])[dimension];
  int64_t darg = darray.list(4)[dimension];
  if (distribution == Distribution::none) {
    darg = gsize;
  } else if (darg == default_darg) {
    darg = distribution == Distribution::block ? (gsize + psize - 1) / psize : 1;
  }
  return index / darg % psize == rank % psize;
}

Typemap expand_structure(const Arguments& arguments) {
  const auto& types = std::get<std::vector<Datatype>>(arguments.all[2]);
  Typemap map;
  for (int64_t i = 0; i < std::ssize(types); ++i) {
    append_block(map, {expand(types[i])}, arguments.list(0)[i], arguments.list(1)[i]);
  }
  return map;
}

/// Every constructor but `structure` takes one type, as its last argument.
Typemap expand_repetition(Constructor constructor, const Arguments& arguments) {
  using enum Constructor;
  const Old old{expand(std::get<Datatype>(arguments.all.back()))};
  const bool in_bytes =
      constructor == hvector || constructor == hindexed || constructor == hindexed_block;
  const int64_t unit = in_bytes ? 1 : old.extent;
  Typemap map;
  switch (constructor) {
    case contiguous:
      append_block(map, old, arguments.number(0), 0);
      return map;
    case vector:
    case hvector:
      for (int64_t i = 0; i < arguments.number(0); ++i) {
        append_block(map, old, arguments.number(1), i * arguments.number(2) * unit);
      }
      return map;
    case indexed:
    case hindexed:
      for (int64_t i = 0; i < arguments.list(1).size(); ++i) {
        append_block(map, old, arguments.list(0)[i], arguments.list(1)[i] * unit);
      }
      return map;
    case indexed_block:
    case hindexed_block:
      for (int64_t i = 0; i < arguments.list(1).size(); ++i) {
        append_block(map, old, arguments.number(0), arguments.list(1)[i] * unit);
      }
      return map;
    case region:
      for (int64_t i = 0; i < arguments.number(0); ++i) {
        for (int64_t j = 0; j < arguments.number(2); ++j) {
          append_block(map, old, 1, (i * arguments.number(1) + j * arguments.number(3)) * unit);
        }
      }
      return map;
    case subarray:
      return array_of(old.map, arguments.list(0), arguments.order(3), [&](int64_t d, int64_t i) {
        const int64_t start = arguments.list(2)[d];
        return start <= i && i < start + arguments.list(1)[d];
      });
    case darray:
      return array_of(old.map, arguments.list(2), arguments.order(6),
                      [&](int64_t d, int64_t i) { return darray_owns(arguments, d, i); });
    case resized:
      return with_markers(old.map, arguments.number(0), arguments.number(0) + arguments.number(1));
    case predefined:
    case structure:
      break;
  }
  throw std::logic_error("not a constructor of one type");
}

}  // namespace

int64_t size_of(Basic basic) { return storage(basic).size; }
int64_t alignment_of(Basic basic) { return storage(basic).alignment; }

int64_t Typemap::size() const {
  int64_t size = 0;
  for (const Entry& entry : entries) size += size_of(entry.basic);
  return size;
}

int64_t Typemap::alignment() const {
  int64_t alignment = 1;
  for (const Entry& entry : entries) alignment = std::max(alignment, alignment_of(entry.basic));
  return alignment;
}

int64_t Typemap::true_lb() const {
  int64_t low = entries.empty() ? 0 : INT64_MAX;
  for (const Entry& entry : entries) low = std::min(low, entry.displacement_bytes);
  return low;
}

int64_t Typemap::true_ub() const {
  int64_t high = entries.empty() ? 0 : INT64_MIN;
  for (const Entry& entry : entries) {
    high = std::max(high, entry.displacement_bytes + size_of(entry.basic));
  }
  return high;
}

int64_t Typemap::lb() const {
  return lb_markers.empty() ? true_lb() : std::ranges::min(lb_markers);
}

int64_t Typemap::ub() const {
  if (!ub_markers.empty()) return std::ranges::max(ub_markers);
  const int64_t low = lb();
  const int64_t multiple = alignment();
  int64_t high = true_ub();
  while ((high - low) % multiple != 0) ++high;
  return high;
}

Typemap expand(const Datatype& type) {
  if (type.constructor() == Constructor::predefined) return {{{type.basic(), 0}}, {}, {}};
  if (type.constructor() == Constructor::structure) return expand_structure({type.arguments()});
  return expand_repetition(type.constructor(), {type.arguments()});
}

}  // namespace stridepack::support
