#include "transform/typed_plan.hpp"

#include <algorithm>

#include "datatype/node.hpp"
#include "datatype/predefined.hpp"
#include "program/seek.hpp"

namespace stridepack::detail {

StreamOffset length_of(Basic basic) { return {1, facts(basic).size, facts(basic).external_size}; }

const TypedPlan& TypedPlan::of(const Datatype& type) {
  return type.node().typed_plan.get<TypedPlan>([&] { return TypedPlan(type); });
}

TypedPlan::TypedPlan(const Datatype& type)
    : program_(compile(type, INT64_MAX / type.size(), ProgramKind::typed)),
      offsets_(program_.descriptors.size()) {
  measure(program_.descriptors.front(), {});
}

StreamOffset TypedPlan::measure(const Descriptor& d, const StreamOffset& before) {
  StreamOffset unit;
  if (d.op == Op::elem) {
    unit = length_of(d.basic) * (d.unit_bytes / facts(d.basic).size);
    if (std::ranges::find(basics_, d.basic) == basics_.end()) basics_.push_back(d.basic);
  } else {
    for (const Descriptor* member = d.body(); member != d.end_loop(); member = member->next()) {
      unit = unit + measure(*member, unit);
    }
  }
  offsets_[&d - program_.descriptors.data()] = {before, unit};
  return unit * d.units;
}

TypedPlan::Element TypedPlan::locate(Scale scale, std::int64_t position) const {
  const ProgramView view = program();
  StreamOffset start;
  const auto skip_whole = [&](const StreamOffset& step) {
    start = start + step * ((position - start.*scale) / step.*scale);
  };
  const Descriptor* d = view.root;
  while (d->op == Op::loop) {
    skip_whole(unit(*d));
    const auto before = [&](std::int64_t i) { return offsets(view.member(*d, i)).before.*scale; };
    d = &view.member(*d, last_at_most(d->members(), position - start.*scale, before));
    start = start + offsets(*d).before;
  }
  skip_whole(length_of(d->basic));
  return {d->basic, start};
}

}  // namespace stridepack::detail
