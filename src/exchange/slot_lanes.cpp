#include "exchange/bounce.hpp"
#include "exchange/lane.hpp"

namespace stridepack::exchange {
namespace {

/// A step is over only when the next one has a free slot, so `start` never has to wait.
class SlotSender : public Lane {
 public:
  SlotSender(Message message, Ring slots, bool answered)
      : message_(std::move(message)), slots_(slots), answered_(answered) {}

  void start(Step& step) override {
    write_shared(step, slots_.back(), bounces_, [&](std::byte* to) { message_.move(step, to); });
    slots_.push(message_.bytes);
  }

  Progress advance(Step& /*step*/) override {
    return answered_ || slots_.has_room() ? Progress::done : blocked();
  }

 private:
  Message message_;
  Ring slots_;
  bool answered_;
  bool bounces_ = bounces(message_, message_.bytes);
};

class SlotReceiver : public Lane {
 public:
  SlotReceiver(Message message, Ring slots) : message_(std::move(message)), slots_(slots) {}

  Progress advance(Step& step) override {
    const auto slot = slots_.front();
    if (!slot) return blocked();
    read_shared(step, *slot, bounces_, [&](std::byte* from) { message_.move(step, from); });
    slots_.pop();
    return Progress::done;
  }

 private:
  Message message_;
  Ring slots_;
  bool bounces_ = bounces(message_, message_.bytes);
};

}  // namespace

LanePointer slot_sender(const Message& message, Ring slots, bool answered) {
  return std::make_unique<SlotSender>(message, slots, answered);
}

LanePointer slot_receiver(const Message& message, Ring slots) {
  return std::make_unique<SlotReceiver>(message, slots);
}

}  // namespace stridepack::exchange
