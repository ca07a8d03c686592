// The buffers that hold packed messages while the host has them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "mpi/host.hpp"
#include "mpi/preload/handle_table.hpp"
#include "mpi/preload/report.hpp"
#include "mpi/staging_policy.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::mpi::preload {

/// Set before `active`.
inline constinit StagingPolicy policy;

/// Open MPI treats a buffer without gaps differently: it copies a long message straight between the
/// processes, and then overruns a receive that is too short. So it is shown a stage with a gap
/// before the last few bytes, the tail, and behaves as it would on the program's own layout.
class Stage {
 public:
  static constexpr int tail_bytes = 16;

  struct Recycle {
    void operator()(Stage* stage) const noexcept;
  };
  using Pointer = std::unique_ptr<Stage, Recycle>;

  /// `bytes` is more than the tail. Null if `policy.max_total_bytes` leaves no room.
  static Pointer acquire(int bytes, bool receives);
  /// For a stage that the host may go on using until it is finalized. It still counts to the limit.
  static void retire(Pointer stage) noexcept;
  /// Frees the idle and the retired stages.
  static void free_all() noexcept;

  /// The arguments for the host.
  [[nodiscard]] std::byte* buffer() const { return buffer_.get(); }
  [[nodiscard]] int count() const { return has_gap_ ? 1 : bytes_; }
  [[nodiscard]] MPI_Datatype type() const { return type_; }

  [[nodiscard]] int bytes() const { return bytes_; }

  void fill(const Datatype& layout, std::int64_t items, const void* memory);

  /// Says where to deliver. The stage keeps the layout alive. Throws what an `Unpacker` does.
  void expect(Call call, const Datatype& layout, std::int64_t items, void* memory);
  [[nodiscard]] bool expecting() const { return unpacker_.has_value(); }

  /// Unpacks what the host would have written in a receive that has ended. `status` is null if the
  /// receive failed. This and the next do nothing once either has been called.
  void deliver(const MPI_Status* status) noexcept;
  /// Unpacks all of `source`, which is this stage or one as long.
  void deliver_all(Stage& source) noexcept;

  /// For whichever list has the stage.
  Stage* next = nullptr;
  MPI_Request request{};
  int index = 0;

 private:
  explicit Stage(int size_class);

  void describe(int bytes, bool has_gap);
  [[nodiscard]] std::byte* tail() const { return buffer() + bytes_ - (has_gap_ ? 0 : tail_bytes); }
  void close_gap() noexcept;
  void unpack(std::span<const std::byte> message) noexcept;

  std::unique_ptr<std::byte[], void (*)(void*)> buffer_;
  int size_class_;
  int bytes_ = 0;
  bool has_gap_ = false;
  MPI_Datatype type_{};
  Type own_type_;
  Call call_ = Call::recv;
  std::optional<Unpacker> unpacker_;
  /// Several threads may ask for a request's status at once.
  SpinLock delivery_lock_;
};

}  // namespace stridepack::mpi::preload
