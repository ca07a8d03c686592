#include "preload/types.hpp"

#include <algorithm>
#include <utility>

#include "datatype/node.hpp"
#include "datatype/predefined.hpp"
#include "export/quirks.hpp"
#include "transform/typed_plan.hpp"

namespace stridepack::mpi::preload {
namespace {

using std::int64_t;

// Set on a Zen 5, by reading and compiling vectors, subarrays and lists for both directions.
constexpr int64_t compile_ns = 6000;
constexpr int64_t compile_ns_per_work = 16;

/// So many types are given this much on their third message, so that in most programs no small
/// type has to wait.
constexpr int64_t head_start_ns = 4 * compile_ns;
constinit std::atomic<int> head_starts_left = 256;

constexpr int64_t never = INT64_MAX;

/// Nothing if that is too little work.
std::optional<Reading> read_within(MPI_Datatype handle, int64_t max_work) noexcept try {
  Reading reading{.layout = read_type(handle, max_work)};
  if (!reading.layout) return {};
  const auto quirks = detail::element_quirks(reading.layout->type, host_is_open_mpi);
  if (quirks.off_grid_complex) reading.outcome = Outcome::off_grid_complex;
  if (quirks.wide_reals) reading.outcome = Outcome::wide_reals;
  return reading;
} catch (...) {
  return Reading{current_failure()};
}

}  // namespace

KnownType::KnownType(MPI_Datatype handle, const Survey& survey,
                     const std::optional<Reading>& reading)
    : survey_(survey),
      reading_(reading),
      handle_(handle),
      due_ns_(compile_ns + survey.work * compile_ns_per_work) {}

void KnownType::note_use(bool starts_message, int64_t bytes, int64_t bytes_to_come) noexcept {
  constexpr auto relaxed = std::memory_order_relaxed;
  const auto saving_ns = [&](int64_t on_bytes) {
    return static_cast<int64_t>(survey_.saving_ns_per_byte * static_cast<double>(on_bytes));
  };
  int64_t saved_ns = saved_ns_.load(relaxed) + survey_.saving_ns_per_call + saving_ns(bytes);
  if (starts_message) {
    const int64_t messages = messages_.load(relaxed) + 1;
    messages_.store(messages, relaxed);
    if (messages == 3 && head_starts_left.load(relaxed) > 0) {
      head_starts_left.fetch_sub(1, relaxed);
      saved_ns += head_start_ns;
    }
  }
  saved_ns_.store(saved_ns, relaxed);

  const int64_t budget_ns = saved_ns + saving_ns(bytes_to_come);
  int64_t due_ns = due_ns_.load(relaxed);
  if (budget_ns < due_ns || !due_ns_.compare_exchange_strong(due_ns, never)) return;
  // Doubling bounds the work of the tries that give up.
  if (!compile_within((budget_ns - compile_ns) / compile_ns_per_work)) due_ns_ = 2 * budget_ns;
}

bool KnownType::compile_within(int64_t max_work) noexcept {
  if (!reading_) reading_ = read_within(handle_, max_work);
  if (!reading_) return false;
  Outcome outcome = reading_->outcome;
  try {
    if (outcome == Outcome::served) find_elements();
  } catch (...) {
    outcome = current_failure();
  }
  for (Limit& limit : limits_) {
    if (outcome == Outcome::served) {
      limit.max_count = INT64_MAX;
    } else {
      limit.reason = outcome;
    }
  }
  return true;
}

void KnownType::find_elements() {
  if (const std::optional<Basic> basic = type().node().summary.only_basic) {
    element_bytes_ = detail::facts(*basic).size;
  } else {
    elements_ = &detail::TypedPlan::of(type());
  }
}

int64_t KnownType::locate(int64_t position) const {
  const int64_t within_item = position % size();
  if (within_item == 0) return position;
  constexpr detail::Scale scale = &detail::StreamOffset::native_bytes;
  return position - within_item + elements_->locate(scale, within_item).start.*scale;
}

Outcome KnownType::note_failure(Direction direction, int64_t count) noexcept {
  const Outcome outcome = current_failure();
  Limit& limit = limits_[static_cast<int>(direction)];
  limit.reason = outcome;
  // Any count from the first that fails will fail too.
  limit.max_count = std::min(count - 1, limit.max_count.load());
  return outcome;
}

KnownType* add_type(MPI_Datatype handle, bool read_now) noexcept try {
  const Survey found = survey(handle);
  if (found.size == 0) return nullptr;
  return known_types.insert(handle, handle, found,
                            read_now || reporting ? read_within(handle, INT64_MAX) : std::nullopt);
} catch (...) {
  return nullptr;
}

Outcome current_failure() noexcept try { throw; } catch (const Error& error) {
  switch (error.code()) {
    case ErrorCode::overlap:
      return Outcome::overlap;
    case ErrorCode::limit:
    case ErrorCode::overflow:
      return Outcome::past_limit;
    default:
      return Outcome::host_differs;
  }
} catch (...) {
  return Outcome::out_of_memory;
}

}  // namespace stridepack::mpi::preload
