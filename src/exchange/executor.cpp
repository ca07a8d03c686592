#include "exchange/executor.hpp"

#include <algorithm>

#include "base/scratch.hpp"
#include "base/wording.hpp"
#include "exchange/backoff.hpp"
#include "exchange/connect.hpp"
#include "exchange/footprints.hpp"
#include "exchange/lanes/in_place_trials.hpp"

namespace stridepack::exchange {
namespace {

using detail::fail;
using std::int64_t;

std::vector<Mover> compile_pieces(std::vector<Piece> pieces, Mover::Role role, int ranks) {
  std::ranges::stable_sort(pieces, {},
                           [](const Piece& piece) { return std::pair(piece.peer, piece.tag); });
  std::vector<Mover> movers;
  movers.reserve(pieces.size());
  for (Piece& piece : pieces) {
    require_rank(piece.peer, ranks);
    movers.emplace_back(std::move(piece), role);
  }
  return movers;
}

/// A lane's part in a step.
struct Turn {
  Lane* lane;
  Neighbour* neighbour;
  int queue;  ///< It waits for the turns before it in the same queue, which are listed together.
};

/// The order of the lanes of one way.
struct Schedule {
  Schedule() = default;
  /// Receives are posted before anything is sent, and sends start with the next rank, so that the
  /// ranks don't all start with the same. A rank copies its own pieces while the others' travel.
  ///
  /// The lanes to a neighbour go one at a time, as do those from it, so that the ghosts of an array
  /// arrive while the cells beside them are in the cache. What is accumulated has one order.
  Schedule(std::vector<Neighbour>& neighbours, Way way, int rank) {
    const auto add = [&](Neighbour& neighbour, const std::vector<Neighbour::End>& ends, bool in) {
      const int queue = in && way == backwards ? 0 : 1 + static_cast<int>(turns.size());
      for (const Neighbour::End& end : ends) {
        if (end.way == way) turns.push_back({end.lane.get(), &neighbour, queue});
      }
    };
    const auto next = std::ranges::upper_bound(neighbours, rank, {}, &Neighbour::rank);
    for (auto each = next; each != neighbours.end(); ++each) add(*each, each->out(), false);
    for (auto each = neighbours.begin(); each != next; ++each) add(*each, each->out(), false);
    const auto senders = std::ssize(turns);
    for (const bool own : {true, false}) {
      for (Neighbour& each : neighbours) {
        if ((each.rank() == rank) == own) add(each, each.in(), true);
      }
    }
    std::ranges::transform(turns, std::back_inserter(starts), &Turn::lane);
    std::ranges::rotate(starts, starts.begin() + senders);
  }

  std::vector<Lane*> starts;
  std::vector<Turn> turns;
};

}  // namespace

class Executor::State {
 public:
  State(std::unique_ptr<Network> network, const Plan& plan, std::optional<int64_t> shared_bytes)
      : network_(std::move(network)) {
    using enum Mover::Role;
    agree(*network_, [&] {
      const int ranks = network_->size();
      movers_[forwards] = {compile_pieces(plan.sends, pack, ranks),
                           compile_pieces(plan.receives, unpack, ranks)};
      footprints_ = Footprints(plan);
      if (plan.reversible) {
        movers_[backwards] = {compile_pieces(plan.receives, pack, ranks),
                              compile_pieces(plan.sends, accumulate, ranks)};
      }
      casts_ = std::ranges::any_of(plan.receives, [](const Piece& in) { return !!in.cast; });
      if (!shared_bytes) shared_bytes = max_shared_bytes();
    });
    neighbours_ = connect(*network_, movers_, shared_bytes.value_or(0));
    agree(*network_, [&] {
      for (const Way way : {forwards, backwards}) {
        schedules_[way] = Schedule(neighbours_, way, network_->rank());
        pending_.reserve(schedules_[way].turns.size());
      }
      step_.from.resize(std::max(footprints_.arrays(false), footprints_.arrays(true)));
      step_.to = step_.from;
      step_.bounce = scratch_->get(2 * detail::max_piece_bytes);
      step_.converted = step_.bounce + detail::max_piece_bytes;
    });
    for (Neighbour& neighbour : neighbours_) neighbour.listen();
  }

  void start(Sources from, Destinations to, Reduction reduction, bool attends) {
    if (phase_ == Phase::in_step) {
      fail(ErrorCode::invalid_argument, "the last step has not been waited for");
    }
    require_not_left();
    const Way way = reduction == Reduction::none ? forwards : backwards;
    take_arrays(step_.from, from, way == backwards);
    take_arrays(step_.to, to, way == forwards);
    if (way == backwards) require_values(movers_[way].reads, from, reduction);
    if (way == backwards || casts_) require_values(movers_[way].writes, to, reduction);
    if (attends && !overwrites_) overwrites_ = footprints_.may_overwrite(step_.from, step_.to);

    step_.attended = attends && overwrites_ == false;
    step_.reduction = reduction;
    if (std::exchange(step_.has_shared_array, false)) trials_.next();
    step_.offers_arrays = trials_.in_place();
    pending_ = schedules_[way].turns;
    phase_ = Phase::in_step;
    ++steps_;
    leaving_on_error([&] {
      for (Lane* lane : schedules_[way].starts) lane->start(step_);
    });
  }

  void redirect(Destinations to) {
    if (phase_ == Phase::in_step) take_arrays(step_.to, to, step_.reduction == Reduction::none);
  }

  /// With `blocks`, it returns only when the step is over.
  bool finish(bool blocks) {
    require_not_left();
    if (phase_ == Phase::ready) return true;
    leaving_on_error([&] {
      while (!pending_.empty()) {
        if (advance()) {
          backoff_ = {};
          continue;
        }
        backoff_.pause();
        if (!blocks || backoff_.is_due()) pending_.front().neighbour->poll();
        if (!blocks) return;
      }
      if (deserter_ == nullptr) return;
      fail(ErrorCode::mismatch, "rank {} left the exchange after {}, but this is step {}",
           deserter_->rank(), detail::counted(deserter_->steps(), "step"), steps_);
    });
    if (!pending_.empty()) return false;
    phase_ = Phase::ready;
    if (step_.refused_value) throw_if(std::exchange(step_.refused_value, {}));
    return true;
  }

  void leave() noexcept {
    if (std::exchange(phase_, Phase::left) == Phase::left) return;
    for (Neighbour& neighbour : neighbours_) neighbour.leave(steps_);
    scratch_.reset();
    settle();
  }

  bool settle() noexcept {
    bool settled = true;
    for (Neighbour& neighbour : neighbours_) {
      if (!succeeds([&] { settled = neighbour.settle() && settled; })) settled = false;
    }
    return settled;
  }

  [[nodiscard]] bool has_other_ranks() const {
    return std::ranges::any_of(
        neighbours_, [&](const Neighbour& each) { return each.rank() != network_->rank(); });
  }

 private:
  enum class Phase : std::uint8_t { ready, in_step, left };

  void require_not_left() const {
    if (phase_ != Phase::left) return;
    fail(ErrorCode::invalid_argument,
         "the exchange has ended: it was closed, a step failed, or MPI was finalized");
  }

  template <class Array>
  void take_arrays(std::vector<std::uintptr_t>& origins, std::span<const Array> arrays,
                   bool received) {
    const std::size_t needed = footprints_.arrays(received);
    if (arrays.size() < needed) {
      fail(ErrorCode::invalid_argument, "the step has {}, but needs {}",
           detail::counted(arrays.size(), "array"), needed);
    }
    for (std::size_t i = 0; i < needed; ++i) {
      footprints_.require_inside(received, i, arrays[i]);
      const auto origin =
          reinterpret_cast<std::uintptr_t>(arrays[i].data()) + arrays[i].origin_bytes();
      if (std::exchange(origins[i], origin) != origin) overwrites_.reset();
    }
  }

  template <class Array>
  static void require_values(const std::vector<Mover>& movers, std::span<const Array> arrays,
                             Reduction reduction) {
    for (const Mover& mover : movers) {
      if (mover.bytes() != 0) mover.require_values(arrays[mover.piece().array], reduction);
    }
  }

  template <class Action>
  void leaving_on_error(const Action& action) {
    try {
      action();
    } catch (...) {
      leave();
      throw;
    }
  }

  /// Gives each unfinished lane a turn, and returns whether any got further.
  bool advance() {
    bool moved = false;
    int held_up = -1;
    auto kept = pending_.begin();
    for (const Turn& turn : pending_) {
      const Progress progress = turn.queue == held_up ? Progress::none : turn.lane->advance(step_);
      moved = moved || progress != Progress::none;
      if (progress == Progress::stranded) deserter_ = turn.neighbour;
      if (progress >= Progress::done) continue;
      held_up = turn.queue;
      *kept++ = turn;
    }
    pending_.erase(kept, pending_.end());
    return moved;
  }

  std::unique_ptr<Network> network_;
  std::array<Movers, 2> movers_;
  Footprints footprints_;
  bool casts_ = false;
  std::vector<Neighbour> neighbours_;
  std::array<Schedule, 2> schedules_;
  std::optional<detail::Scratch> scratch_{std::in_place};

  Phase phase_ = Phase::ready;
  int64_t steps_ = 0;
  Step step_;
  std::optional<bool> overwrites_;  ///< If known for the step's arrays.
  std::vector<Turn> pending_;
  Backoff backoff_;
  InPlaceTrials trials_;
  const Neighbour* deserter_ = nullptr;
};

Executor::Executor(std::unique_ptr<Network> network, const Plan& plan,
                   std::optional<int64_t> shared_bytes)
    : state_(std::make_unique<State>(std::move(network), plan, shared_bytes)) {}
Executor::~Executor() = default;

void Executor::run(Sources from, Destinations to) {
  state_->start(from, to, Reduction::none, true);
  state_->finish(true);
}

void Executor::start(Sources from, Destinations to) {
  state_->start(from, to, Reduction::none, false);
}

void Executor::start_accumulation(Sources ghosts, Destinations owners, Reduction reduction) {
  if (reduction == Reduction::none || reduction == Reduction::minloc ||
      reduction == Reduction::maxloc || reduction > Reduction::bitwise_xor) {
    fail(ErrorCode::invalid_argument, "an accumulation needs a reduction of single elements");
  }
  state_->start(ghosts, owners, reduction, false);
}

void Executor::redirect(Destinations to) { state_->redirect(to); }
bool Executor::test() { return state_->finish(false); }
void Executor::wait() { state_->finish(true); }
void Executor::leave() noexcept { state_->leave(); }
bool Executor::settle() noexcept { return state_->settle(); }
bool Executor::has_other_ranks() const { return state_->has_other_ranks(); }

}  // namespace stridepack::exchange
