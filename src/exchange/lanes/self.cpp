#include "exchange/lanes/lane.hpp"
#include "exchange/piece_copy.hpp"

namespace stridepack::exchange {
namespace {

/// Attended steps never touch its pages.
using SelfBuffer = std::shared_ptr<std::byte[]>;

class SelfSender : public Lane {
 public:
  SelfSender(Message message, SelfBuffer buffer)
      : message_(std::move(message)), buffer_(std::move(buffer)) {}

  void start(Step& step) override {
    if (!step.attended) message_.move(step, buffer_.get());
  }
  Progress advance(Step& /*step*/) override { return Progress::done; }

 private:
  Message message_;
  SelfBuffer buffer_;
};

class SelfReceiver : public Lane {
 public:
  SelfReceiver(const Message& out, Message in, SelfBuffer buffer)
      : in_(std::move(in)), buffer_(std::move(buffer)) {
    for (std::size_t i = 0; i < in_.pieces.size(); ++i) {
      copies_.emplace_back(*out.pieces[i], *in_.pieces[i]);
    }
  }

  Progress advance(Step& step) override {
    if (step.attended) {
      for (const PieceCopy& copy : copies_) copy(step, copy.from().in(step));
    } else {
      in_.move(step, buffer_.get());
    }
    return Progress::done;
  }

 private:
  Message in_;
  std::vector<PieceCopy> copies_;
  SelfBuffer buffer_;
};

}  // namespace

std::pair<LanePointer, LanePointer> self_lanes(const Message& out, const Message& in) {
  const SelfBuffer buffer = std::make_unique_for_overwrite<std::byte[]>(out.bytes);
  return {std::make_unique<SelfSender>(out, buffer),
          std::make_unique<SelfReceiver>(out, in, buffer)};
}

}  // namespace stridepack::exchange
