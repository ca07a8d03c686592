#include "transform/stream_cast.hpp"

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

FormatCast cast_of_stream(Direction direction, const Datatype& type, const Options& options) {
  const Format memory = dtype_in_memory(type, options);
  Format stream = options.cast->stream;
  stream.swapped = stream_element_bytes(*options.cast) > 1 && swaps_scalars(options.encoding);
  auto [to, from] = to_and_from(direction, memory, stream);
  // Any byte but zero becomes 1, which a copy would not do.
  if (from == Dtype::bool_ && to == Dtype::bool_) to = Dtype::uint8;
  return {from, to, options.cast->overflow};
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
    : overflow_(options.cast->overflow), cast_(cast_of_stream(direction, type, options)) {
  const int64_t native_bytes = direction == Direction::pack ? cast_.from_bytes() : cast_.to_bytes();
  element_ = {1, native_bytes, stream_element_bytes(*options.cast)};
}

bool StreamCast::may_refuse() const {
  const Dtype from = cast_.from().dtype;
  return from != cast_.to().dtype && cast_may_refuse(from, cast_.to().dtype, overflow_);
}

void StreamCast::operator()(std::byte* to, const std::byte* from, const StreamOffset& begin,
                            const StreamOffset& end) const {
  if (begin.elements == end.elements) return;
  const int64_t done = cast_(to, from, end.elements - begin.elements);
  const int64_t element = begin.elements + done;
  if (element == end.elements) return;
  fail(ErrorCode::value, "the {} {} at byte {} of the stream (element {}) does not fit {}",
       name(cast_.from().dtype), cast_.value_text(from + done * cast_.from_bytes()),
       element * element_.external_bytes, element, name(cast_.to().dtype));
}

}  // namespace stridepack::detail
