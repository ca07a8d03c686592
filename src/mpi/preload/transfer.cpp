#include "mpi/preload/transfer.hpp"

#include <algorithm>

#include "mpi/preload/requests.hpp"
#include "stridepack/explain.hpp"

namespace stridepack::mpi::preload {
namespace {

using std::int64_t;

// Measured with the benchmark group "preload", under Open MPI 4.1 on an AVX2 EPYC.

/// What it costs to start staging, as the bytes that could be copied in that time.
constexpr int64_t start_bytes = 320;
constexpr int64_t collective_start_bytes = 1536;
/// A longer stage leaves the cache before it is read.
constexpr int64_t cached_bytes = 2 << 20;

/// Staging saves the host's time on each block, and pays with a copy of each byte. The two are even
/// at `long_block_bytes`, or at half of that if the copy is slow or has to be made twice.
bool pays(Role role, int64_t bytes, int64_t block_bytes) {
  const bool collective = role == Role::collective_send || role == Role::collective_receive;
  const bool costly = role == Role::collective_receive || bytes > cached_bytes;
  const int64_t even_bytes = policy.long_block_bytes / (costly ? 2 : 1);
  return block_bytes < bytes && bytes > Stage::tail_bytes &&
         (even_bytes - block_bytes) * (bytes / block_bytes) >
             (collective ? collective_start_bytes : start_bytes);
}

}  // namespace

Outcome Transfer::weigh() noexcept try {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(message_.count, known_->size, &bytes) ||
      bytes > policy.max_message_bytes) {
    return Outcome::too_long;
  }
  if (bytes == 0) return Outcome::no_data;
  if (!pays(role_, bytes, mean_block_bytes(known_->type, message_.count))) {
    known_->declined_count(role_).store(message_.count, std::memory_order_relaxed);
    return Outcome::host_is_faster;
  }
  if (!in_host_memory(message_, *known_, message_.buffer)) return Outcome::device_memory;
  item_bytes_ = known_->size;
  return Outcome::served;
} catch (...) {
  return known_->note_failure(direction(), message_.count);
}

Outcome Transfer::prepare() noexcept {
  Stage::Pointer stage;
  try {
    stage = Stage::acquire(bytes(), !sends());
    if (!stage && collect_freed_requests()) stage = Stage::acquire(bytes(), !sends());
  } catch (...) {
    return Outcome::out_of_memory;
  }
  if (!stage) return Outcome::staging_full;
  try {
    if (!sends()) stage->expect(call_, known_->type, message_.count, buffer());
    if (role_ != Role::receive) stage->fill(known_->type, message_.count, message_.buffer);
  } catch (...) {
    return known_->note_failure(direction(), message_.count);
  }
  stage_ = std::move(stage);
  return Outcome::served;
}

void Transfer::account(int result) const noexcept {
  if (served()) {
    // A receive is reported when it is delivered.
    if (sends()) record(call_, outcome_, bytes());
    return;
  }
  if (result != MPI_SUCCESS) {
    record(call_, Outcome::erroneous, 0);
    return;
  }
  int64_t bytes = 0;
  if (stages_messages && message_.count > 0 && outcome_ != Outcome::no_data) {
    handles_.unless_released([&] {
      MPI_Count size = 0;
      STRIDEPACK_HOST(Type_size_x)(message_.type, &size);
      // A receive may have room for more than any message.
      bytes = std::min<int64_t>(size, INT32_MAX) * message_.count;
      learn_from_host(message_, outcome_, std::min<int64_t>(bytes, INT32_MAX), Use::transfer);
    });
  }
  record(call_, outcome_, bytes);
}

}  // namespace stridepack::mpi::preload
