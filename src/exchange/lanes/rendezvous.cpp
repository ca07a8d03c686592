// At the start of a step, each end says whether it attends. One that does not takes the fallback at
// once, and one that does waits to hear the other. If both attend, the sender pushes the piece into
// the ring, or else a single empty fragment whose slot says where its array lies. Its step is over
// when the ring is drained. So an end that is heard to be a step ahead did not attend.
#include <algorithm>
#include <cstring>

#include "base/recent.hpp"
#include "exchange/lanes/bounce.hpp"
#include "exchange/lanes/lane.hpp"
#include "exchange/piece_copy.hpp"
#include "exchange/shared/segment.hpp"
#include "stridepack/notation.hpp"

namespace stridepack::exchange {
namespace {

using detail::TypedBuffer;
using std::int64_t;

/// What one end tells the other.
struct alignas(apart_bytes) Signals {
  std::atomic<int64_t> attendance;  ///< Twice the number of its last step, plus one if attended.
  std::atomic<bool> refused;        ///< The receiver could not read an array in place.
  std::atomic<bool> left;  ///< What is read from the sender's array may be changed already.
};

/// Enough for both ends to work at once, though one of them is held up for a moment.
constexpr int64_t ring_slots = 4;

Ring::Shape ring_shape(const Message& message) {
  return {message.fragment_bytes,
          std::min(ring_slots, detail::divide_up(message.bytes, message.fragment_bytes))};
}

class Rendezvous : public Lane {
 public:
  void start(Step& step) final {
    const bool attends = step.attended && gains_by_meeting(step);
    own_.attendance.store(2 * ++steps_ + (attends ? 1 : 0), std::memory_order_release);
    state_ = State::listening;
    position_ = 0;
    if (!attends) fall_back(step);
  }

  Progress advance(Step& step) final {
    if (state_ == State::listening) {
      const int64_t heard = other_.attendance.load(std::memory_order_acquire);
      if (heard < 2 * steps_) return blocked();
      state_ = State::met;
      if (heard != 2 * steps_ + 1) fall_back(step);
    }
    return state_ == State::met ? advance_together(step) : fallback_->advance(step);
  }

  int64_t leave() noexcept override {
    own_.left = true;
    std::atomic_thread_fence(std::memory_order_release);  // Before the array is changed.
    return fallback_->leave();
  }
  void peer_left(int64_t messages) final {
    Lane::peer_left(messages);
    fallback_->peer_left(messages);
  }
  bool settle() final { return fallback_->settle(); }

 protected:
  /// The sender is end 0.
  Rendezvous(const Message& message, std::byte* memory, int end, LanePointer fallback)
      : piece_(*message.pieces.front()),
        own_(reinterpret_cast<Signals*>(memory)[end]),
        other_(reinterpret_cast<Signals*>(memory)[1 - end]),
        ring_(memory + 2 * sizeof(Signals), ring_shape(message)),
        bounce_(message, ring_shape(message).bytes()),
        fallback_(std::move(fallback)) {}

  virtual bool gains_by_meeting(Step& /*step*/) { return true; }
  virtual Progress advance_together(Step& step) = 0;

  const Mover& piece_;
  Signals& own_;
  const Signals& other_;
  Ring ring_;
  Bounce bounce_;
  int64_t position_ = 0;

 private:
  enum class State : std::uint8_t { listening, met, fallen_back };

  void fall_back(Step& step) {
    state_ = State::fallen_back;
    fallback_->start(step);
  }

  LanePointer fallback_;
  int64_t steps_ = 0;
  State state_ = State::listening;
};

class RendezvousSender : public Rendezvous {
 public:
  RendezvousSender(const Message& message, std::byte* memory, bool readable, LanePointer fallback)
      : Rendezvous(message, memory, 0, std::move(fallback)), readable_(readable) {}

 private:
  /// A piece that would fit the ring gets there sooner by its slot, without a handshake.
  bool gains_by_meeting(Step& step) override {
    const TypedBuffer items = piece_.in(step);
    array_.reset();
    if (readable_) array_ = SharedSegment::find(items.origin + items.low, items.high - items.low);
    if (array_) {
      array_->offset_bytes -= items.low;
      step.has_shared_array = true;
    }
    if (!step.offers_arrays) array_.reset();
    return array_ || piece_.bytes() > max_bounced_bytes;
  }

  Progress advance_together(Step& step) override {
    if (array_) {
      std::memcpy(ring_.back().data(), &*array_, sizeof *array_);
      ring_.push(0);
      array_.reset();
      offered_ = true;
    }
    if (offered_) {
      if (!ring_.drained()) return blocked();
      offered_ = false;
      if (!other_.refused.load(std::memory_order_relaxed)) return Progress::done;
      readable_ = false;
    }
    if (position_ == piece_.bytes()) return ring_.drained() ? Progress::done : blocked();
    if (!ring_.has_room()) return blocked();
    const int64_t bytes = std::min(ring_.fragment_bytes(), piece_.bytes() - position_);
    bounce_.move<detail::Direction::pack>(step, ring_.back().data(), position_, position_ + bytes);
    position_ += bytes;
    ring_.push(bytes);
    return Progress::some;
  }

  bool readable_;
  std::optional<SharedSegment::Place> array_;  ///< One that is yet to be offered in this step.
  bool offered_ = false;
};

class RendezvousReceiver : public Rendezvous {
 public:
  RendezvousReceiver(const Message& message, std::byte* memory, std::string_view layout,
                     LanePointer fallback)
      : Rendezvous(message, memory, 1, std::move(fallback)) {
    if (layout.empty()) return;
    succeeds([&] {
      copy_.emplace(source_.emplace(Piece{.type = parse(layout)}, Mover::Role::pack), piece_);
    });
  }

  int64_t leave() noexcept override {
    arrays_ = {};
    return Rendezvous::leave();
  }

 private:
  Progress advance_together(Step& step) override {
    const auto fragment = ring_.front();
    if (!fragment) return blocked();
    if (!fragment->empty()) {
      bounce_.move<detail::Direction::unpack>(step, fragment->data(), position_,
                                              position_ + std::ssize(*fragment));
      position_ += std::ssize(*fragment);
    } else if (!read_in_place(step, fragment->data())) {
      own_.refused.store(true, std::memory_order_relaxed);
    } else if (other_.left) {
      return Progress::stranded;
    }
    ring_.pop();
    return position_ == piece_.bytes() ? Progress::done : Progress::some;
  }

  bool read_in_place(Step& step, const std::byte* offer) {
    SharedSegment::Place place;
    std::memcpy(&place, offer, sizeof place);
    const SharedSegment& array =
        arrays_.get([&](const SharedSegment& each) { return each.name() == place.segment; },
                    [&] { return SharedSegment::attach(place.segment); });
    if (!copy_ || !array) return false;
    const auto start = reinterpret_cast<std::uintptr_t>(array.data());
    (*copy_)(step, copy_->from().at(start + place.offset_bytes));
    std::atomic_thread_fence(std::memory_order_acquire);  // Before `left` is read.
    position_ = piece_.bytes();
    return true;
  }

  std::optional<Mover> source_;
  std::optional<PieceCopy> copy_;
  /// Those read last stay attached, since a solver takes turns with a few.
  detail::Recent<SharedSegment, 4> arrays_;
};

}  // namespace

LanePointer rendezvous_sender(const Message& message, std::byte* memory, bool readable,
                              LanePointer fallback) {
  return std::make_unique<RendezvousSender>(message, memory, readable, std::move(fallback));
}

LanePointer rendezvous_receiver(const Message& message, std::byte* memory, std::string_view layout,
                                LanePointer fallback) {
  return std::make_unique<RendezvousReceiver>(message, memory, layout, std::move(fallback));
}

int64_t rendezvous_bytes(const Message& message) {
  return 2 * int64_t{sizeof(Signals)} + ring_shape(message).bytes();
}

}  // namespace stridepack::exchange
