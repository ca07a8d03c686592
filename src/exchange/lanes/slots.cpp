#include "exchange/lanes/bounce.hpp"
#include "exchange/lanes/lane.hpp"

namespace stridepack::exchange {
namespace {

/// A step is over only when the next one has a free slot, so `start` never has to wait.
class SlotSender : public Lane {
 public:
  SlotSender(const Message& message, Ring slots, bool answered)
      : message_(message, message.bytes), slots_(slots), answered_(answered) {}

  void start(Step& step) override {
    message_.move<detail::Direction::pack>(step, slots_.back().data(), 0, message_.bytes());
    slots_.push(message_.bytes());
  }

  Progress advance(Step& /*step*/) override {
    return answered_ || slots_.has_room() ? Progress::done : blocked();
  }

 private:
  Bounce message_;
  Ring slots_;
  bool answered_;
};

class SlotReceiver : public Lane {
 public:
  SlotReceiver(const Message& message, Ring slots)
      : message_(message, message.bytes), slots_(slots) {}

  Progress advance(Step& step) override {
    const auto slot = slots_.front();
    if (!slot) return blocked();
    message_.move<detail::Direction::unpack>(step, slot->data(), 0, message_.bytes());
    slots_.pop();
    return Progress::done;
  }

 private:
  Bounce message_;
  Ring slots_;
};

}  // namespace

LanePointer slot_sender(const Message& message, Ring slots, bool answered) {
  return std::make_unique<SlotSender>(message, slots, answered);
}

LanePointer slot_receiver(const Message& message, Ring slots) {
  return std::make_unique<SlotReceiver>(message, slots);
}

}  // namespace stridepack::exchange
