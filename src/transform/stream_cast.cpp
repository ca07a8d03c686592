#include "transform/stream_cast.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <tuple>

#include "base/fail.hpp"
#include "datatype/dtypes.hpp"
#include "datatype/node.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

Dtype dtype_in_memory(const Datatype& type, const Options& options) {
  const std::optional<Basic> basic = type.node().summary.only_basic;
  if (!basic) {
    const std::vector<Basic>& basics = TypedPlan::of(type).basics();
    fail(ErrorCode::invalid_argument,
         "a cast needs elements of one predefined type, but the datatype has {} and {}",
         name(basics[0]), name(basics[1]));
  }
  const std::optional<Dtype> own = dtype_of(*basic);
  const std::optional<Dtype> held = options.cast->memory ? options.cast->memory : own;
  if (!held) {
    fail(ErrorCode::invalid_argument, "{} is no dtype, and the cast names none for the memory",
         name(*basic));
  }
  if (const int64_t room = 8 * length_of(*basic).native_bytes; bits(*held) != room) {
    fail(ErrorCode::invalid_argument, "{} has {} bits, so it can't hold {}, which has {}",
         name(*basic), room, name(*held), bits(*held));
  }
  if (options.reduction != Reduction::none && held != own) {
    fail(ErrorCode::invalid_argument, "a reduction would combine {}, but the memory holds {}",
         name(*basic), name(*held));
  }
  return *held;
}

}  // namespace

int64_t stream_element_bytes(const Cast& cast) {
  if (bits(cast.stream) % 8 != 0) {
    fail(ErrorCode::invalid_argument, "a stream can't hold {}, which does not take whole bytes",
         name(cast.stream));
  }
  return bits(cast.stream) / 8;
}

StreamCast::StreamCast(Direction direction, const Datatype& type, const Options& options)
    : direction_(direction), overflow_(options.cast->overflow) {
  const Cast& wanted = *options.cast;
  const Dtype memory = dtype_in_memory(type, options);
  element_ = {1, bits(memory) / 8, stream_element_bytes(wanted)};
  std::tie(to_, from_) = to_and_from(direction, memory, wanted.stream);
  if (to_ != from_ || to_ == Dtype::bool_) caster_.emplace(from_, to_, overflow_);

  const bool swaps =
      options.encoding == Encoding::swapped ||
      (options.encoding == Encoding::external32 && std::endian::native == std::endian::little);
  const int scalar_bytes = facts(wanted.stream).scalar_bits() / 8;
  if (swaps && scalar_bytes > 1) swap_ = swap_bytes(scalar_bytes);
}

void StreamCast::operator()(std::byte* to, const std::byte* from, const StreamOffset& begin,
                            const StreamOffset& end) const {
  if (swap_ == nullptr) {
    cast(to, from, begin.elements, end.elements - begin.elements);
    return;
  }
  std::array<std::byte, 4096> unswapped;
  const int64_t most = std::ssize(unswapped) / element_.external_bytes;
  for (int64_t first = begin.elements; first < end.elements; first += most) {
    const StreamOffset piece = element_ * std::min(most, end.elements - first);
    if (direction_ == Direction::pack) {
      cast(unswapped.data(), from, first, piece.elements);
      swap_(to, unswapped.data(), piece.external_bytes);
    } else {
      swap_(unswapped.data(), from, piece.external_bytes);
      cast(to, unswapped.data(), first, piece.elements);
    }
    to += piece.elements * bits(to_) / 8;
    from += piece.elements * bits(from_) / 8;
  }
}

void StreamCast::cast(std::byte* to, const std::byte* from, int64_t first, int64_t count) const {
  if (!caster_) {
    std::memcpy(to, from, count * element_.native_bytes);
    return;
  }
  const int64_t done = (*caster_)(to, from, count);
  if (done == count) return;
  fail(ErrorCode::value, "the {} {} at byte {} of the stream (element {}) does not fit {}",
       name(from_), value_text(from_, from + done * bits(from_) / 8),
       (first + done) * element_.external_bytes, first + done, name(to_));
}

}  // namespace stridepack::detail
