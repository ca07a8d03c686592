// Runs the steps of a plan, each rank with each of its neighbours by the fastest transport.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "exchange/network.hpp"
#include "exchange/plan.hpp"
#include "stridepack/api.h"
#include "stridepack/memory.hpp"

namespace stridepack::exchange {

using Sources = std::span<const ConstMemory>;
using Destinations = std::span<const Memory>;

/// All ranks take the same steps, forwards or backwards. A step allocates nothing, and starts
/// nothing if it refuses its arguments. One executor serves one thread at a time.
class STRIDEPACK_API Executor final : public Participant {
 public:
  /// Collective. If any rank's plan is wrong, every rank throws. `shared_bytes` overrides
  /// `max_shared_bytes`.
  Executor(std::unique_ptr<Network> network, const Plan& plan,
           std::optional<std::int64_t> shared_bytes = std::nullopt);
  ~Executor() override;

  /// A whole step. It is faster than `start` and `wait`, which other ranks may use instead.
  void run(Sources from, Destinations to);
  /// Reads all that is sent. Only `test` and `wait` write.
  void start(Sources from, Destinations to);
  /// As `start`, but backwards: each received piece in `ghosts` is combined with its partner in
  /// `owners`. A rank's own come first, then those of the others by rank, tag and place in the
  /// list.
  void start_accumulation(Sources ghosts, Destinations owners,
                          Reduction reduction = Reduction::sum);

  /// Gives the step that is under way other arrays to write, where it has not written yet.
  void redirect(Destinations to);

  /// Does what can be done without waiting, and returns whether the step is over. If it needs a
  /// rank that has left, it finishes with the others, leaves too, and throws `mismatch`.
  bool test();
  /// Tests until the step is over, if there is one.
  void wait();

  /// The arrays are not touched again.
  void leave() noexcept override;
  bool settle() noexcept override;
  [[nodiscard]] bool has_other_ranks() const override;

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace stridepack::exchange
