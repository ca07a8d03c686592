#include "mpi/exchange/neighbourhood.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/cache.hpp"

namespace stridepack::mpi {
namespace {

using std::int64_t;

enum Tag : std::uint8_t { data_tag, offer_tag, accepted_tag, leaving_tag };

/// A wait looks this often for a neighbour's notice that it has left.
constexpr int polls_per_probe = 1024;

/// Up to here, a message costs the host little more than an empty one.
constexpr int64_t max_unshared_bytes = 256;
/// `memcpy` takes over another core's cache lines much faster than a kernel with short blocks does.
/// Set on a Zen 5, where a longer message and its copy no longer fit the second-level cache.
constexpr int64_t max_bounced_bytes = 256 << 10;
/// The most that one rank shares for one exchange. Messages that don't fit go through MPI.
constexpr int64_t max_segment_bytes = int64_t{1} << 30;

int64_t slot_bytes(int64_t bytes) {
  return detail::divide_up(bytes, detail::cache_line_bytes) * detail::cache_line_bytes;
}

bool finished(MPI_Request& request) noexcept {
  int flag = 0;
  MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
  return flag != 0;
}

}  // namespace

std::span<std::byte> Neighbourhood::Lane::slot(int64_t step) const {
  return {slots + step % 2 * slot_bytes(bytes), static_cast<std::size_t>(bytes)};
}

bool Neighbourhood::Lane::bounces() const { return slots != nullptr && bytes <= max_bounced_bytes; }

void Neighbourhood::add(const Traffic& traffic) {
  Neighbour& added = neighbours_.emplace_back();
  added.rank = traffic.rank;
  added.out.bytes = traffic.sent_bytes;
  added.in.bytes = traffic.received_bytes;
}

// A sender offers slots in a segment of its own, and a receiver accepts if it can attach that.
void Neighbourhood::connect() {
  const auto wanted_bytes = [](const Lane& lane, int64_t used) {
    const bool fits =
        lane.bytes > max_unshared_bytes && lane.bytes <= (max_segment_bytes - used) / 2;
    return fits ? 2 * slot_bytes(lane.bytes) : 0;
  };
  int64_t segment_bytes = 0;
  for (const Neighbour& to : neighbours_) segment_bytes += wanted_bytes(to.out, segment_bytes);
  if (segment_bytes != 0) segment_ = SharedSegment::create(segment_bytes);

  int64_t used = 0;
  for (Neighbour& to : neighbours_) {
    if (const int64_t bytes = wanted_bytes(to.out, used); bytes != 0) {
      to.offer = {segment_.name().segment, segment_.name().cookie, segment_bytes, used};
      used += bytes;
    }
    STRIDEPACK_CALL(Isend, &to.offer, int{sizeof to.offer}, MPI_BYTE, to.rank, offer_tag,
                    comm_.get(), &to.notices[0]);
  }
  static constexpr std::array<int, 2> no_and_yes = {0, 1};
  for (Neighbour& from : neighbours_) {
    Offer offer;
    STRIDEPACK_CALL(Recv, &offer, int{sizeof offer}, MPI_BYTE, from.rank, offer_tag, comm_.get(),
                    MPI_STATUS_IGNORE);
    from.segment = SharedSegment::attach({static_cast<std::int32_t>(offer.segment), offer.cookie},
                                         offer.segment_bytes);
    const bool attached = from.segment.name().valid();
    if (attached) from.in.slots = from.segment.data() + offer.offset_bytes;
    STRIDEPACK_CALL(Isend, &no_and_yes[attached ? 1 : 0], 1, MPI_INT, from.rank, accepted_tag,
                    comm_.get(), &from.notices[1]);
  }
  for (Neighbour& to : neighbours_) {
    int accepted = 0;
    STRIDEPACK_CALL(Recv, &accepted, 1, MPI_INT, to.rank, accepted_tag, comm_.get(),
                    MPI_STATUS_IGNORE);
    if (accepted != 0) to.out.slots = segment_.data() + to.offer.offset_bytes;
    for (MPI_Request& notice : to.notices) STRIDEPACK_CALL(Wait, &notice, MPI_STATUS_IGNORE);
  }
  phase_ = Phase::ready;
}

void Neighbourhood::allocate_buffers() {
  for (Neighbour& neighbour : neighbours_) {
    for (Lane* lane : {&neighbour.out, &neighbour.in}) {
      if (lane->slots == nullptr) lane->payload = Payload::staged(lane->bytes);
      if (lane->bounces()) bounce_.resize(std::max(std::ssize(bounce_), lane->bytes));
    }
    neighbour.in.payload.prefer_pipeline();
  }
}

void Neighbourhood::require_ready() const {
  if (phase_ == Phase::in_step)
    detail::fail(ErrorCode::invalid_argument, "the last step has not been waited for");
  if (phase_ == Phase::left)
    detail::fail(ErrorCode::invalid_argument,
                 "the exchange has ended, with a failed step or with MPI");
}

std::span<std::byte> Neighbourhood::buffer_to_fill(const Lane& out) {
  if (out.bounces()) return std::span(bounce_).first(out.bytes);
  return out.slots != nullptr ? out.slot(steps_) : out.payload.staging();
}

std::span<const std::byte> Neighbourhood::arrived(const Lane& in) {
  if (in.slots == nullptr) return in.payload.staging();
  const std::span<const std::byte> slot = in.slot(steps_ - 1);
  if (!in.bounces()) return slot;
  std::ranges::copy(slot, bounce_.begin());
  return std::span(bounce_).first(in.bytes);
}

void Neighbourhood::post_receive(Neighbour& from) {
  const Payload& payload = from.in.payload;
  std::atomic_thread_fence(std::memory_order_release);
  STRIDEPACK_CALL(Irecv, payload.staging().data(), payload.count(), payload.handle(), from.rank,
                  data_tag, comm_.get(), &from.in.request);
  ++from.receives_posted;
}

// A slot is free again once the receiver has started the step after it. Its own message shows that,
// and if it sends none, a synchronous send does.
void Neighbourhood::post_send(Neighbour& to) {
  const Payload& payload = to.out.payload;
  if (to.out.bounces()) std::copy_n(bounce_.begin(), to.out.bytes, to.out.slot(steps_).begin());
  const auto send = to.out.slots != nullptr && to.in.bytes == 0 ? MPI_Issend : MPI_Isend;
  std::atomic_thread_fence(std::memory_order_release);
  require_success(send(payload.staging().data(), payload.count(), payload.handle(), to.rank,
                       data_tag, comm_.get(), &to.out.request),
                  "a send");
}

void Neighbourhood::finish(Neighbour& neighbour, MPI_Request& request) {
  for (int polls = 1;; polls = polls % polls_per_probe + 1) {
    int flag = 0;
    STRIDEPACK_CALL(Test, &request, &flag, MPI_STATUS_IGNORE);
    if (flag != 0) break;
    if (polls != polls_per_probe) continue;
    STRIDEPACK_CALL(Iprobe, neighbour.rank, leaving_tag, comm_.get(), &flag, MPI_STATUS_IGNORE);
    if (flag != 0) {
      STRIDEPACK_CALL(Recv, &neighbour.final_steps, 1, MPI_INT64_T, neighbour.rank, leaving_tag,
                      comm_.get(), MPI_STATUS_IGNORE);
    }
    if (neighbour.final_steps < steps_) {
      detail::fail(ErrorCode::mismatch,
                   "rank {} left the exchange after {} steps, but this is step {}", neighbour.rank,
                   neighbour.final_steps, steps_);
    }
  }
  std::atomic_thread_fence(std::memory_order_acquire);
}

void Neighbourhood::leave() noexcept {
  if (phase_ == Phase::unconnected) neighbours_.clear();
  if (std::exchange(phase_, Phase::left) == Phase::left) return;
  segment_ = {};
  bounce_ = std::vector<std::byte>();
  for (Neighbour& neighbour : neighbours_) {
    neighbour.segment = {};
    for (Lane* lane : {&neighbour.out, &neighbour.in}) {
      if (lane->request == MPI_REQUEST_NULL) lane->payload = {};
    }
    MPI_Isend(&steps_, 1, MPI_INT64_T, neighbour.rank, leaving_tag, comm_.get(),
              &neighbour.notices[0]);
    if (neighbour.final_steps != INT64_MAX) continue;
    MPI_Irecv(&neighbour.final_steps, 1, MPI_INT64_T, neighbour.rank, leaving_tag, comm_.get(),
              &neighbour.notices[1]);
  }
}

bool Neighbourhood::settle() noexcept try {
  for (Neighbour& neighbour : neighbours_) {
    if (!finished(neighbour.notices[1])) return false;
    MPI_Request& receive = neighbour.in.request;
    if (neighbour.receives_posted > neighbour.final_steps && receive != MPI_REQUEST_NULL) {
      MPI_Cancel(&receive);
      neighbour.receives_posted = neighbour.final_steps;
    }
    while (neighbour.in.bytes != 0 && neighbour.receives_posted < neighbour.final_steps &&
           finished(receive)) {
      neighbour.in.payload =
          Payload::staged(neighbour.in.slots != nullptr ? 0 : neighbour.in.bytes);
      post_receive(neighbour);
    }
  }
  return std::ranges::all_of(neighbours_, [](Neighbour& neighbour) {
    return finished(neighbour.notices[0]) && finished(neighbour.out.request) &&
           (neighbour.in.bytes == 0 || neighbour.receives_posted == neighbour.final_steps) &&
           finished(neighbour.in.request);
  });
} catch (const std::exception&) {
  return false;
}

bool Neighbourhood::may_be_awaited() const {
  return phase_ != Phase::ready ||
         std::ranges::any_of(neighbours_, [&](const Neighbour& neighbour) {
           return neighbour.rank != comm_.rank();
         });
}

}  // namespace stridepack::mpi
