#include "transform/elementwise.hpp"

#include "program/walk.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Records up to this long are taken one element at a time over all trips, not trip by trip.
constexpr int64_t max_record_elements = 32;

/// The walk's mover over a typed program.
class Applier {
 public:
  Applier(const Rules& rules, const TypedPlan& plan, std::byte* to, const std::byte* from)
      : rules_(rules), plan_(plan), to_(to), from_(from) {}

  bool move_units(const Descriptor& d, int64_t /*offset*/, int64_t /*first*/, int64_t count) {
    const StreamOffset& record = plan_.unit(d);
    if (d.op != Op::loop || record.elements > max_record_elements || count < record.elements) {
      return false;
    }
    StreamOffset at;
    // After a refusal the walk goes over the trips in order, and so finds the first.
    if (!apply_across(d, record, count, at)) return false;
    advance(record * count);
    return true;
  }

  bool move_bytes(const Descriptor& d, int64_t /*offset*/, int64_t bytes) {
    const StreamOffset element = length_of(d.basic);
    const int64_t count = bytes / element.native_bytes;
    const int64_t done = apply(d.basic, {}, element, count);
    advance(element * done);
    return done == count;
  }

  [[nodiscard]] int64_t native_bytes_done() const { return done_.native_bytes; }

 private:
  /// Each element of one unit of `d`, which lies at `at` in each of `count` records.
  bool apply_across(const Descriptor& d, const StreamOffset& record, int64_t count,
                    StreamOffset& at) {
    if (d.op == Op::elem) {
      for (int64_t i = 0; i < plan_.unit(d).elements; ++i, at = at + length_of(d.basic)) {
        if (apply(d.basic, at, record, count) != count) return false;
      }
      return true;
    }
    for (const Descriptor* member = d.body(); member != d.end_loop(); member = member->next()) {
      for (int64_t unit = 0; unit < member->units; ++unit) {
        if (!apply_across(*member, record, count, at)) return false;
      }
    }
    return true;
  }

  [[nodiscard]] int64_t apply(Basic basic, const StreamOffset& ahead, const StreamOffset& stride,
                              int64_t count) const {
    const StreamOffset at = done_ + ahead;
    return rules_.rule_for(basic)({to_ + at.*rules_.to_scale, from_ + at.*rules_.from_scale, count,
                                   stride.*rules_.to_scale, stride.*rules_.from_scale});
  }

  void advance(const StreamOffset& by) { done_ = done_ + by; }

  const Rules& rules_;
  const TypedPlan& plan_;
  std::byte* to_;
  const std::byte* from_;
  StreamOffset done_;
};

}  // namespace

int64_t apply(const Rules& rules, const TypedPlan& plan, std::byte* to, const std::byte* from,
              const StreamOffset& begin, const StreamOffset& end) {
  const ProgramView program = plan.program();
  Applier applier(rules, plan, to, from);
  Walk(program, applier).range(*program.root, 0, begin.native_bytes, end.native_bytes);
  return begin.native_bytes + applier.native_bytes_done();
}

}  // namespace stridepack::detail
