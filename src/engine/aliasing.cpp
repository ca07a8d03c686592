// Whether a move would write what it has yet to read.
#include "stridepack/copy.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "compiler/overlap.hpp"
#include "engine/prepare.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

constinit std::atomic<int64_t> plans_compared = 0;

/// What a plan keeps of its comparisons with others.
class Comparisons {
 public:
  struct Question {
    int64_t source_id = 0;
    int64_t source_bytes = 0;
    int64_t source_offset = 0;
    int64_t destination_bytes = 0;

    bool operator==(const Question&) const = default;
  };

  static const Comparisons& of(const Plan& plan) {
    return plan.aliasing_slot().get<Comparisons>([] { return Comparisons(); });
  }

  /// Unlike the plan's address, it is never used again.
  [[nodiscard]] int64_t id() const { return id_; }

  /// It never waits for another thread, which after a `fork` would be for ever.
  template <class Decide>
  bool answer(const Question& question, const Decide& decide) const {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
      const auto* const known = std::ranges::find(last_, question, &Answered::question);
      if (known != last_.end()) return known->answer;
    }
    const bool answer = decide();
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
      std::ranges::rotate(last_, last_.end() - 1);
      last_.front() = {question, answer};
    }
    return answer;
  }

 private:
  struct Answered {
    Question question;
    bool answer = false;
  };

  int64_t id_ = ++plans_compared;
  mutable std::mutex mutex_;
  mutable std::array<Answered, 8> last_;
};

}  // namespace

void require_disjoint(const Datatype& type, int64_t count) {
  const auto [all, plan] = plan_items(type, count);
  if (plan != nullptr) plan->require_disjoint(all.size);
}

bool may_share(const Datatype& from_type, int64_t from_count, const ConstMemory& from,
               const Datatype& to_type, int64_t to_count, const ConstMemory& to) {
  const Footprint read = footprint(from_type, from_count);
  const Footprint written = footprint(to_type, to_count);
  const auto offset = static_cast<int64_t>(origin_of(from) - origin_of(to));
  __extension__ const __int128 wide_offset = offset;
  if (read.size == 0 || written.size == 0 || wide_offset + read.data.low >= written.data.high ||
      wide_offset + read.data.high <= written.data.low) {
    return false;
  }
  const Plan& source = Plan::of(from_type, from_count);
  const Plan& destination = Plan::of(to_type, to_count);
  return Comparisons::of(destination)
      .answer({Comparisons::of(source).id(), read.size, offset, written.size}, [&] {
        return !find_shared({source.program(), read.size}, offset,
                            {destination.program(), written.size})
                    .ruled_out();
      });
}

}  // namespace stridepack::detail
