#include "exchange/geometry/view_exchange.hpp"

#include <utility>

#include "base/fail.hpp"

namespace stridepack::exchange {

ViewExchange::ViewExchange(std::vector<View> sources, std::vector<View> destinations,
                           bool reversible)
    : sources_(std::move(sources), Arrays::Side::source),
      destinations_(std::move(destinations), Arrays::Side::destination),
      plan_{{}, {}, reversible} {}

void ViewExchange::add_intersections(int view, const Intersections& intersections,
                                     Overflow overflow) {
  for (const auto& [peer, from, to] : intersections.sends) {
    plan_.sends.push_back(sources_.add_piece(peer, view, from, from.format(), overflow));
  }
  for (const auto& [peer, from, to] : intersections.receives) {
    plan_.receives.push_back(destinations_.add_piece(peer, view, to, from.format(), overflow));
  }
}

Plan ViewExchange::take_plan() { return std::move(plan_); }

void ViewExchange::begin(const Views& from, const Views& to) {
  if (started_) detail::fail(ErrorCode::invalid_argument, "the last step has not been waited for");
  sources_.require_suitable(from);
  destinations_.require_suitable(to);
  accumulates_ = false;
  sources_.use(from);
  destinations_.use(to);
  sources_.copy_staged();
}

void ViewExchange::run(Executor& executor, const Views& from, const Views& to) {
  begin(from, to);
  executor.run(sources_.readable(), destinations_.writable());
  destinations_.copy_staged();
}

void ViewExchange::start(Executor& executor, const Views& from, const Views& to) {
  begin(from, to);
  executor.start(sources_.readable(), destinations_.writable());
  started_ = true;
}

void ViewExchange::start_accumulation(Executor& executor, const Views& views, Reduction reduction) {
  destinations_.require_numbers();
  begin(views, views);
  executor.start_accumulation(destinations_.readable(), sources_.writable(), reduction);
  started_ = accumulates_ = true;
}

bool ViewExchange::test(Executor& executor) {
  // A step that throws is over.
  const bool started = std::exchange(started_, false);
  started_ = !executor.test();
  if (started && !started_) destinations_.copy_staged();
  return !started_;
}

void ViewExchange::wait(Executor& executor, const Views& to) {
  if (started_ && to.given()) {
    Arrays& written = accumulates_ ? sources_ : destinations_;
    written.require_suitable(to);
    written.use(to);
    executor.redirect(written.writable());
  }
  const bool started = std::exchange(started_, false);
  executor.wait();
  if (started) destinations_.copy_staged();
}

}  // namespace stridepack::exchange
