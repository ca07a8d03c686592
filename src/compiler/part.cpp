#include "compiler/part.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack::detail {
namespace {

bool same_list(const std::shared_ptr<const Integers>& a, const std::shared_ptr<const Integers>& b) {
  return a == b || (a && b && *a == *b);
}

Part loop_over(std::vector<Part> parts, Part trips) {
  set_body(trips, std::move(parts));
  return simplify(std::move(trips));
}

}  // namespace

bool same_unit(const Part& a, const Part& b) {
  if (a.unit_bytes != b.unit_bytes || a.descriptors() != b.descriptors()) return false;
  if (!a.body) return a.basic == b.basic;
  return a.body == b.body ||
         std::ranges::equal(a.body->parts, b.body->parts, [](const Part& x, const Part& y) {
           return x.displacement_bytes == y.displacement_bytes && same_shape(x, y);
         });
}

bool same_shape(const Part& a, const Part& b) {
  return a.units == b.units && a.stride_bytes == b.stride_bytes && same_unit(a, b) &&
         same_list(a.offsets, b.offsets) && same_list(a.lengths, b.lengths);
}

void set_body(Part& part, std::vector<Part> parts) {
  const std::int64_t first = parts.front().displacement_bytes;
  Body body{std::move(parts)};
  part.unit_bytes = 0;
  for (Part& member : body.parts) {
    member.displacement_bytes -= first;
    part.unit_bytes += member.bytes();
    body.descriptors += member.descriptors();
  }
  part.displacement_bytes += first;
  part.basic = Basic::byte;
  part.body = std::make_shared<const Body>(std::move(body));
}

Part block(Basic basic, std::int64_t bytes) {
  Part part;
  part.units = 1;
  part.unit_bytes = bytes;
  part.basic = basic;
  part.simplified = true;
  return part;
}

Part sequence(std::vector<Part> parts) {
  std::erase_if(parts, [](const Part& part) { return part.empty(); });
  if (parts.empty()) return {};
  Part once;
  once.units = 1;
  return loop_over(std::move(parts), std::move(once));
}

Part repeat(Part part, std::int64_t count, std::int64_t stride_bytes) {
  if (count == 0 || part.empty()) return {};
  if (count == 1) return part;
  Part trips;
  trips.units = count;
  trips.stride_bytes = stride_bytes;
  return loop_over({std::move(part)}, std::move(trips));
}

Part repeat_at(Part part, Integers offsets, Integers lengths, std::int64_t stride_bytes) {
  Part trips;
  const std::int64_t terms = lengths.uniform() ? 1 : lengths.size();
  for (std::int64_t i = 0; i < terms; ++i) trips.units += lengths[i];
  trips.units *= lengths.size() / terms;
  trips.stride_bytes = stride_bytes;
  trips.offsets = share(std::move(offsets));
  trips.lengths = share(std::move(lengths));
  return loop_over({std::move(part)}, std::move(trips));
}

void require_descriptors(std::int64_t descriptors) {
  if (descriptors > max_descriptors) {
    fail(ErrorCode::limit, "the program needs at least {} descriptors, over the limit of {}",
         descriptors, max_descriptors);
  }
}

}  // namespace stridepack::detail
