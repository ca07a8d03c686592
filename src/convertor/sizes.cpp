// How long a stream is, and what the start of one holds.
#include "base/fail.hpp"
#include "engine/plan.hpp"
#include "stridepack/convertor.hpp"
#include "transform/stream_cast.hpp"
#include "transform/typed_plan.hpp"

namespace stridepack {

std::int64_t packed_size(const Datatype& type, std::int64_t count, Encoding encoding) {
  const std::int64_t size = detail::footprint(type, count).size;
  return encoding == Encoding::external32 ? count * type.node().summary.external_size : size;
}

std::int64_t packed_size(const Datatype& type, std::int64_t count, const Options& options) {
  const std::int64_t uncast = packed_size(type, count, options.encoding);
  if (!options.cast) return uncast;
  return detail::checked_multiply(count * type.elements(),
                                  detail::stream_element_bytes(*options.cast));
}

Counts counts(const Datatype& type, std::int64_t bytes, Encoding encoding) {
  detail::require_not_negative(bytes, "the size of the message");
  if (bytes == 0) return {};
  const std::int64_t item_bytes = packed_size(type, 1, encoding);
  if (item_bytes == 0) {
    detail::fail(ErrorCode::invalid_argument, "a type without data can't fill {} bytes", bytes);
  }
  const std::int64_t items = bytes / item_bytes;
  const std::int64_t rest = bytes % item_bytes;
  if (type.node().summary.only_basic) {
    const std::int64_t element_bytes = item_bytes / type.elements();
    return {items, bytes / element_bytes, rest == 0, bytes % element_bytes == 0};
  }
  const detail::Scale scale = detail::scale_of(encoding);
  const detail::StreamOffset whole =
      rest == 0 ? detail::StreamOffset{} : detail::TypedPlan::of(type).locate(scale, rest).start;
  return {items, items * type.elements() + whole.elements, rest == 0, whole.*scale == rest};
}

Counts counts(const Datatype& type, std::int64_t bytes, const Options& options) {
  if (!options.cast || bytes <= 0 || type.size() == 0) return counts(type, bytes, options.encoding);
  const std::int64_t element_bytes = detail::stream_element_bytes(*options.cast);
  const std::int64_t elements = bytes / element_bytes;
  const bool whole = bytes % element_bytes == 0;
  return {elements / type.elements(), elements, whole && elements % type.elements() == 0, whole};
}

}  // namespace stridepack
