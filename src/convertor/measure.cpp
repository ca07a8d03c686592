#include "convertor/measure.hpp"

#include "datatype/fail.hpp"
#include "datatype/node.hpp"
#include "datatype/predefined.hpp"
#include "program/seek.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack {
namespace detail {

const TypedPlan& TypedPlan::of(const Datatype& type) {
  return type.node().typed_plan.get<TypedPlan>([&] { return TypedPlan(type); });
}

TypedPlan::TypedPlan(const Datatype& type)
    : program_(compile(type, 1, ProgramKind::typed)), elements_(program_.descriptors.size()) {
  count_elements(program_.descriptors.front(), 0);
}

std::int64_t TypedPlan::count_elements(const Descriptor& d, std::int64_t before) {
  std::int64_t per_unit = 0;
  if (d.op == Op::elem) {
    per_unit = d.unit_bytes / facts(d.basic).size;
  } else {
    for (const Descriptor* member = d.body(); member != d.end_loop(); member = member->next()) {
      per_unit += count_elements(*member, per_unit);
    }
  }
  elements_[&d - program_.descriptors.data()] = {before, per_unit};
  return per_unit * d.units;
}

TypedPlan::Place TypedPlan::locate(std::int64_t position) const {
  const ProgramView program = program_.view();
  std::int64_t elements = 0;
  for (const Descriptor* d = program.root;; d = &find_member(program, *d, position)) {
    const Elements& own = elements_[d - program.root];
    position -= d->before_bytes;
    elements += own.before + position / d->unit_bytes * own.per_unit;
    position %= d->unit_bytes;
    if (d->op == Op::elem) {
      const std::int64_t size = facts(d->basic).size;
      return {elements + position / size, position % size};
    }
  }
}

}  // namespace detail

Counts counts(const Datatype& type, std::int64_t bytes) {
  detail::require_not_negative(bytes, "the size of the message");
  if (bytes == 0) return {};
  if (type.size() == 0) {
    detail::fail(ErrorCode::invalid_argument, "a type without data can't fill {} bytes", bytes);
  }
  const std::int64_t items = bytes / type.size();
  const std::int64_t rest = bytes % type.size();
  const auto place =
      rest == 0 ? detail::TypedPlan::Place{} : detail::TypedPlan::of(type).locate(rest);
  return {items, items * type.elements() + place.elements, rest == 0, place.extra_bytes == 0};
}

}  // namespace stridepack
