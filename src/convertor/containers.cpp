#include "convertor/containers.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "datatype/dtypes.hpp"
#include "datatype/node.hpp"
#include "datatype/predefined.hpp"
#include "datatype/ranges.hpp"
#include "transform/typed_plan.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// An element of a datatype, as scalars. Bytes have no name.
struct Wanted {
  std::string_view name;
  int64_t scalar_bytes = 1;
  int64_t parts = 1;
  bool swapped = false;
};

Wanted wanted_as(Dtype dtype) {
  const int scalar_bits = facts(dtype).scalar_bits();
  return {scalar_name(dtype), scalar_bits / 8, bits(dtype) / scalar_bits};
}

Wanted wanted_as(Basic basic) {
  if (const std::optional<Dtype> dtype = dtype_of(basic)) return wanted_as(*dtype);
  if (basic == Basic::byte || basic == Basic::char_) return {};
  if (basic == Basic::wchar) return wanted_as(Dtype::int32);
  if (basic == Basic::long_double_complex) return {"long_double", sizeof(long double), 2};
  const bool is_long = basic == Basic::float128 && std::numeric_limits<long double>::digits == 113;
  return {is_long ? "long_double" : name(basic), facts(basic).size};
}

Wanted wanted_in_memory(Basic basic, const Options& options) {
  return options.cast && options.cast->memory ? wanted_as(*options.cast->memory) : wanted_as(basic);
}

Wanted wanted_in_external32(Basic basic) {
  if (basic == Basic::long_) return wanted_as(Dtype::int32);
  if (basic == Basic::unsigned_long) return wanted_as(Dtype::uint32);
  if (basic == Basic::wchar) return wanted_as(Dtype::uint16);
  Wanted wanted = wanted_as(basic);
  if (wanted.name == "long_double") wanted.name = wanted_as(Basic::float128).name;
  return wanted;
}

Wanted wanted_in_stream(Basic basic, const Options& options) {
  const bool external = options.encoding == Encoding::external32;
  Wanted wanted = options.cast ? wanted_as(options.cast->stream)
                  : external   ? wanted_in_external32(basic)
                               : wanted_as(basic);
  wanted.swapped = wanted.scalar_bytes > 1 && swaps_scalars(options.encoding);
  return wanted;
}

auto run_key(const ScalarRun& run) {
  return std::tuple(std::string_view(run.name), run.swapped, run.offset_bytes);
}

/// Compares elements with an array. Offsets count only modulo the size of its elements, so a
/// repetition is followed until it comes round.
class Comparison {
 public:
  Comparison(int64_t period, std::span<const ScalarRun> runs, const Options& options)
      : period_(period), runs_(runs), options_(options) {}

  void items(const Datatype& type, int64_t count, int64_t offset) {
    repeat(count, offset, type.extent(), [&](int64_t at) { item(type, at); });
  }

  /// The elements of `d` that reach into the array, which has `size` bytes. `d` starts at `offset`.
  void stream(const TypedPlan& plan, const Descriptor& d, int64_t offset, int64_t size) const {
    const Scale scale = scale_of(options_.encoding);
    const auto within = [&](int64_t count, int64_t bytes, const auto& visit) {
      const int64_t first = std::max<int64_t>(-offset / bytes, 0);
      // The first may be seen only in part.
      count = std::min({count, divide_up(size - offset, bytes), first + 1 + cycle(bytes)});
      for (int64_t i = first; i < count; ++i) visit(offset + i * bytes);
    };
    if (d.op == Op::elem) {
      return within(d.units * plan.unit(d).elements, length_of(d.basic).*scale,
                    [&](int64_t at) { packed_element(d.basic, at); });
    }
    within(d.units, plan.unit(d).*scale, [&](int64_t at) {
      for (auto* member = d.body(); member != d.end_loop() && at < size; member = member->next()) {
        stream(plan, *member, at, size);
        at += plan.unit(*member).*scale * member->units;
      }
    });
  }

  void packed_element(Basic basic, int64_t offset) const {
    require(wanted_in_stream(basic, options_), offset, "the packed stream", "its array");
  }

 private:
  [[nodiscard]] int64_t reduced(int64_t offset) const {
    offset %= period_;
    return offset < 0 ? offset + period_ : offset;
  }
  [[nodiscard]] int64_t cycle(int64_t stride) const {
    return period_ / std::gcd(reduced(stride), period_);
  }

  template <class Visit>
  void repeat(int64_t count, int64_t offset, int64_t stride, const Visit& visit) const {
    count = std::min(count, cycle(stride));
    for (int64_t i = 0; i < count; ++i) visit(reduced(reduced(offset) + i * reduced(stride)));
  }

  void item(const Datatype& type, int64_t at) {
    if (type.size() == 0) return;
    const Arrangement& shape = type.node().shape;
    if (const auto* basic = std::get_if<Basic>(&shape)) {
      require(wanted_in_memory(*basic, options_), at, "the datatype", "the array");
    } else if (const auto* nest = std::get_if<Nest>(&shape)) {
      levels(*nest, nest->levels.size(), at);
    } else if (seen_.emplace(&shape, at).second) {
      blocks(std::get<Blocks>(shape), at);
    }
  }

  void levels(const Nest& nest, std::size_t count, int64_t at) {
    if (count == 0) return item(nest.type, at);
    const Level& level = nest.levels[count - 1];
    if (!seen_.emplace(&level, at).second) return;
    const auto block = [&](int64_t length, int64_t start) {
      repeat(length, start, level.step_bytes, [&](int64_t in) { levels(nest, count - 1, in); });
    };
    at += reduced(level.displacement_bytes);
    repeat(level.count, at, level.stride_bytes, [&](int64_t in) { block(level.blocklen, in); });
    block(level.tail, at + reduced(level.count) * reduced(level.stride_bytes));
  }

  void blocks(const Blocks& list, int64_t at) {
    const bool in_step = list.types.size() == 1 && reduced(list.type(0).extent()) == 0;
    if (in_step && reduced(list.bytes_per_displacement) == 0) return item(list.type(0), at);
    for (int64_t block = 0, previous = -1; block < list.count(); ++block) {
      if (list.blocklen(block) == 0 || list.type(block).size() == 0) continue;
      const int64_t start = reduced(list.displacement_bytes(block));
      if (in_step && std::exchange(previous, start) == start) continue;
      items(list.type(block), list.blocklen(block), at + start);
    }
  }

  [[nodiscard]] bool holds(const Wanted& wanted, int64_t at, int64_t alignment) const {
    const auto after =
        std::ranges::upper_bound(runs_, std::tuple(wanted.name, wanted.swapped, at), {}, run_key);
    if (after == runs_.begin()) return false;
    const ScalarRun& run = after[-1];
    at -= run.offset_bytes;
    return run.name == wanted.name && run.swapped == wanted.swapped && at % alignment == 0 &&
           at + wanted.scalar_bytes <= run.size_bytes;
  }

  void require(const Wanted& wanted, int64_t offset, const char* side, const char* array) const {
    if (wanted.name.empty()) return;
    for (int64_t part = 0; part < wanted.parts; ++part) {
      const int64_t at = reduced(offset + part * wanted.scalar_bytes);
      if (holds(wanted, at, wanted.scalar_bytes) || holds({"uint8", wanted.scalar_bytes}, at, 1)) {
        continue;
      }
      const auto order = [](bool swapped) { return swapped ? "byte-swapped " : ""; };
      const auto found = std::ranges::find_if(runs_, [&](const ScalarRun& run) {
        return at >= run.offset_bytes && at < run.offset_bytes + run.size_bytes;
      });
      fail(ErrorCode::invalid_argument,
           "{} has {}{} at byte {} of an element of {}, which holds {}{} there; view the array as "
           "uint8 to take its bytes as they are",
           side, order(wanted.swapped), wanted.name, at, array,
           order(found != runs_.end() && found->swapped),
           found != runs_.end() ? found->name : "no field");
    }
  }

  int64_t period_;
  std::span<const ScalarRun> runs_;
  const Options& options_;
  std::set<std::pair<const void*, int64_t>> seen_;
};

}  // namespace

bool looks_at_values(const Datatype& type, const Options& options) {
  return type.size() != 0 && (options.cast || options.encoding != Encoding::native ||
                              options.reduction != Reduction::none);
}

std::string_view scalar_name(Dtype dtype) {
  return name(dtype == Dtype::tfloat32 ? Dtype::float32 : part_of(dtype));
}

Contents::Contents(const Format& format)
    : Contents(divide_up(format.storage_bits(), 8),
               {{std::string(scalar_name(format.dtype)), format.swapped, 0,
                 divide_up(format.storage_bits(), 8)}}) {}

Contents::Contents(int64_t element_bytes, std::vector<ScalarRun> runs)
    : element_bytes_(element_bytes) {
  std::ranges::sort(runs, {}, run_key);
  for (ScalarRun& run : runs) {
    ScalarRun* const last = runs_.empty() ? nullptr : &runs_.back();
    if (last != nullptr && last->name == run.name && last->swapped == run.swapped &&
        last->offset_bytes + last->size_bytes == run.offset_bytes) {
      last->size_bytes += run.size_bytes;
    } else if (run.size_bytes != 0) {
      runs_.push_back(std::move(run));
    }
  }
  if (std::ranges::count(runs_, "uint8", &ScalarRun::name) == std::ssize(runs_)) runs_.clear();
}

void Contents::require_memory(const Datatype& type, int64_t count, int64_t origin_bytes,
                              const Options& options) const {
  if (runs_.empty() || !looks_at_values(type, options)) return;
  Comparison(element_bytes_, runs_, options).items(type, count, origin_bytes);
}

void Contents::require_stream(const Datatype& type, int64_t begin, int64_t end,
                              const Options& options) const {
  if (runs_.empty() || begin == end || !looks_at_values(type, options)) return;
  const Comparison comparison(element_bytes_, runs_, options);
  if (!options.cast) {
    const TypedPlan& plan = TypedPlan::of(type);
    return comparison.stream(plan, *plan.program().root, -begin, end - begin);
  }
  const int64_t bytes = bits(options.cast->stream) / 8;
  const int64_t checked = std::min(end - begin, std::lcm(bytes, element_bytes_));
  for (int64_t at = -(begin % bytes); at < checked; at += bytes) {
    comparison.packed_element(Basic::byte, at);
  }
}

void require_container(std::string_view scalar_name, const Datatype& type, const Options& options) {
  const std::optional<Basic> basic = type.node().summary.only_basic;
  if (!basic || !looks_at_values(type, options)) return;
  const std::string_view wanted = wanted_in_memory(*basic, options).name;
  if (wanted.empty() || wanted == scalar_name) return;
  fail(ErrorCode::invalid_argument,
       "the datatype has {}, but the container holds {}; pass its bytes to take them as they are",
       wanted, scalar_name);
}

}  // namespace stridepack::detail
