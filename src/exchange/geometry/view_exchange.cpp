#include "exchange/geometry/view_exchange.hpp"

#include <utility>

#include "base/fail.hpp"

namespace stridepack::exchange {

ViewPlan::ViewPlan(std::vector<View> from, std::vector<View> to, bool reversible)
    : sources(std::move(from), Arrays::Side::source),
      destinations(std::move(to), Arrays::Side::destination),
      pieces{{}, {}, reversible} {}

void ViewPlan::add_intersections(int view, const Intersections& intersections, Overflow overflow) {
  for (const auto& [peer, from, to] : intersections.sends) {
    pieces.sends.push_back(sources.add_piece(peer, view, from, from.format(), overflow));
  }
  for (const auto& [peer, from, to] : intersections.receives) {
    pieces.receives.push_back(destinations.add_piece(peer, view, to, from.format(), overflow));
  }
}

ViewExchange::ViewExchange(std::unique_ptr<Network> network, const Planner& planner)
    : plan_(planner(*network)),
      executor_(std::make_shared<Executor>(std::move(network), std::exchange(plan_.pieces, {}))) {}

void ViewExchange::begin(const Views& from, const Views& to) {
  if (started_) detail::fail(ErrorCode::invalid_argument, "the last step has not been waited for");
  plan_.sources.require_suitable(from);
  plan_.destinations.require_suitable(to);
  accumulates_ = false;
  plan_.sources.use(from);
  plan_.destinations.use(to);
  plan_.sources.copy_staged();
}

void ViewExchange::run(const Views& from, const Views& to) {
  begin(from, to);
  executor_->run(plan_.sources.readable(), plan_.destinations.writable());
  plan_.destinations.copy_staged();
}

void ViewExchange::start(const Views& from, const Views& to) {
  begin(from, to);
  executor_->start(plan_.sources.readable(), plan_.destinations.writable());
  started_ = true;
}

void ViewExchange::start_accumulation(const Views& views, Reduction reduction) {
  plan_.destinations.require_numbers();
  begin(views, views);
  executor_->start_accumulation(plan_.destinations.readable(), plan_.sources.writable(), reduction);
  started_ = accumulates_ = true;
}

bool ViewExchange::test() {
  // A step that throws is over.
  const bool started = std::exchange(started_, false);
  started_ = !executor_->test();
  if (started && !started_) plan_.destinations.copy_staged();
  return !started_;
}

void ViewExchange::wait(const Views& to) {
  if (started_ && to.given()) {
    Arrays& written = accumulates_ ? plan_.sources : plan_.destinations;
    written.require_suitable(to);
    written.use(to);
    executor_->redirect(written.writable());
  }
  const bool started = std::exchange(started_, false);
  executor_->wait();
  if (started) plan_.destinations.copy_staged();
}

}  // namespace stridepack::exchange
