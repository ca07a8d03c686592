#include "mpi/preload/stage.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <system_error>
#include <utility>

namespace stridepack::mpi::preload {
namespace {

using std::int64_t;

/// Every transport of Open MPI's sends this much in one piece, so such a send needs no gap.
constexpr int always_eager_bytes = 512;

/// What a receive's tail holds until the host writes it. It is random and never reaches the
/// program, so no message can be made to match it. Only the first call may throw.
const std::byte* unwritten() {
  static const auto mark = [] {
    std::array<std::byte, Stage::tail_bytes> bytes{};
    if (getentropy(bytes.data(), bytes.size()) != 0) {
      throw std::system_error(errno, std::generic_category());
    }
    return bytes;
  }();
  return mark.data();
}

constexpr int64_t cache_line_bytes = 64;
constexpr int min_size_class = 8;

/// A stage of class `n` has room for 2^n bytes and a gap.
constexpr int64_t class_bytes(int size_class) {
  return (int64_t{1} << size_class) + cache_line_bytes;
}

/// Keeps idle stages, since a new one costs a page fault for every 4 KiB.
struct Pool {
  /// Takes an idle stage, or else makes room for a new one. Does neither if that is not possible.
  std::pair<Stage*, bool> take_or_reserve(int size_class) noexcept {
    const std::scoped_lock guard(lock);
    if (Stage* stage = idle[size_class]) {
      idle[size_class] = stage->next;
      idle_bytes -= class_bytes(size_class);
      return {stage, false};
    }
    const int64_t room = policy.max_total_bytes - class_bytes(size_class);
    if (total_bytes - idle_bytes > room) return {nullptr, false};
    shrink(room);
    total_bytes += class_bytes(size_class);
    return {nullptr, true};
  }

  /// The caller holds the lock.
  void shrink(int64_t max_bytes) noexcept {
    for (int size_class = int(idle.size()) - 1; size_class >= 0; --size_class) {
      while (total_bytes > max_bytes && idle[size_class] != nullptr) {
        delete std::exchange(idle[size_class], idle[size_class]->next);
        total_bytes -= class_bytes(size_class);
        idle_bytes -= class_bytes(size_class);
      }
    }
  }

  SpinLock lock;
  std::array<Stage*, 32> idle{};
  Stage* retired = nullptr;
  int64_t total_bytes = 0;
  int64_t idle_bytes = 0;
};

constinit Pool pool;

/// The types of stages with a gap, by size. They take about 1 KiB each, and are never freed.
constinit HandleTable<int, MPI_Datatype> gap_types;
constinit std::atomic<int> gap_types_left = 8192;

MPI_Datatype make_gap_type(int bytes) {
  const std::array blocklens = {bytes - Stage::tail_bytes, Stage::tail_bytes};
  const std::array<MPI_Aint, 2> displacements = {0, bytes};
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  STRIDEPACK_CALL(Type_create_hindexed, 2, blocklens.data(), displacements.data(), MPI_PACKED,
                  &handle);
  STRIDEPACK_CALL(Type_commit, &handle);
  return handle;
}

}  // namespace

Stage::Stage(int size_class)
    : buffer_(
          static_cast<std::byte*>(std::aligned_alloc(cache_line_bytes, class_bytes(size_class))),
          std::free),
      size_class_(size_class) {
  if (!buffer_) throw std::bad_alloc();
}

Stage::Pointer Stage::acquire(int bytes, bool receives) {
  const int size_class = std::max<int>(min_size_class, std::bit_width(unsigned(bytes - 1)));
  const auto [idle, reserved] = pool.take_or_reserve(size_class);
  Pointer stage(idle);
  try {
    if (reserved) stage.reset(new Stage(size_class));
  } catch (...) {
    const std::scoped_lock guard(pool.lock);
    pool.total_bytes -= class_bytes(size_class);
    throw;
  }
  if (stage) stage->describe(bytes, host_is_open_mpi && (receives || bytes > always_eager_bytes));
  return stage;
}

void Stage::Recycle::operator()(Stage* stage) const noexcept {
  stage->unpacker_.reset();
  const std::scoped_lock guard(pool.lock);
  stage->next = std::exchange(pool.idle[stage->size_class_], stage);
  pool.idle_bytes += class_bytes(stage->size_class_);
}

void Stage::retire(Pointer stage) noexcept {
  const std::scoped_lock guard(pool.lock);
  stage->next = pool.retired;
  pool.retired = stage.release();
}

void Stage::free_all() noexcept {
  while (pool.retired != nullptr) Recycle()(std::exchange(pool.retired, pool.retired->next));
  const std::scoped_lock guard(pool.lock);
  pool.shrink(0);
}

void Stage::describe(int bytes, bool has_gap) {
  if (bytes == bytes_ && has_gap == has_gap_) return;
  if (!has_gap) {
    type_ = MPI_PACKED;
  } else if (const MPI_Datatype* shared = gap_types.find(bytes)) {
    type_ = *shared;
  } else {
    type_ = make_gap_type(bytes);
    if (gap_types_left > 0 &&
        gap_types.insert(bytes, [&](MPI_Datatype& entry) { entry = type_; })) {
      --gap_types_left;
    } else {
      own_type_ = Type(type_);
    }
  }
  bytes_ = bytes;
  has_gap_ = has_gap;
}

void Stage::fill(const Datatype& layout, int64_t items, const void* memory) {
  pack(layout, items, unchecked(memory), std::span(buffer(), bytes_));
  if (has_gap_) std::memcpy(tail(), tail() - tail_bytes, tail_bytes);
}

void Stage::expect(Call call, const Datatype& layout, int64_t items, void* memory) {
  unpacker_.emplace(layout, items, unchecked(memory));
  call_ = call;
  std::memcpy(tail(), unwritten(), tail_bytes);
}

void Stage::deliver(const MPI_Status* status) noexcept {
  const std::scoped_lock guard(delivery_lock_);
  if (!unpacker_) return;
  int bytes = MPI_UNDEFINED;
  int cancelled = 0;
  if (status != nullptr) {
    STRIDEPACK_HOST(Test_cancelled)(status, &cancelled);
    STRIDEPACK_HOST(Get_count)(status, MPI_BYTE, &bytes);
  }
  if (cancelled != 0) {
    bytes = 0;
  } else if (bytes < 0 || bytes > bytes_) {
    // Some transports fill a truncated receive, and others write nothing.
    bytes = std::memcmp(tail(), unwritten(), tail_bytes) != 0 ? bytes_ : 0;
  }
  close_gap();
  unpack({buffer(), static_cast<std::size_t>(bytes)});
}

void Stage::deliver_all(Stage& source) noexcept {
  if (!unpacker_) return;
  source.close_gap();
  unpack({source.buffer(), static_cast<std::size_t>(bytes_)});
}

void Stage::close_gap() noexcept {
  if (has_gap_) std::memcpy(tail() - tail_bytes, tail(), tail_bytes);
}

void Stage::unpack(std::span<const std::byte> message) noexcept {
  unpacker_->unpack(message);
  unpacker_.reset();
  record(call_, Outcome::served, std::ssize(message));
}

}  // namespace stridepack::mpi::preload
