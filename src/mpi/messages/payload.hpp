// The buffer, count and datatype under which the host moves a message.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "mpi/messages/staging_policy.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::mpi {

/// Read from the environment once. Throws `invalid_argument` for a bad setting.
const StagingPolicy& staging_policy();

/// Bytes travel as `MPI_PACKED`, which matches any type at the other end. Between like machines the
/// hosts' packed form is stridepack's.
class Payload {
 public:
  /// No data.
  Payload() = default;

  /// A staging buffer of its own, not initialised.
  static Payload staged(std::int64_t bytes);

  /// The fastest way to move the first `bytes` of `count` items. It must not outlive `type`.
  static Payload fastest(const Datatype& type, std::int64_t count, std::int64_t bytes);

  /// Empty if the host works on the caller's memory.
  [[nodiscard]] std::span<std::byte> staging() const { return {staging_.get(), staged_bytes_}; }

  [[nodiscard]] void* buffer(const ConstMemory& memory) const;
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] MPI_Datatype handle() const { return handle_; }

  /// Under Open MPI, adds a last byte that lies apart from the others, for a receive into `memory`.
  /// Into one block that library copies a message whole, even past the end of the block.
  void make_noncontiguous(const ConstMemory& memory);

  /// For a receive whose message is known to fit. On shared memory, Open MPI fills one block faster
  /// through its pipeline than by that one copy, which it uses beyond 4 KiB.
  void prefer_pipeline(const ConstMemory& memory);

 private:
  /// Describes the data as one item, for a count that the host can't be given.
  void describe_whole(const Datatype& type, std::int64_t count);

  std::unique_ptr<std::byte[]> staging_;
  std::size_t staged_bytes_ = 0;
  std::int64_t offset_bytes_ = 0;  ///< From the memory's origin.
  int count_ = 0;
  MPI_Datatype handle_ = MPI_PACKED;
  Type whole_;
  std::unique_ptr<std::byte[]> spare_;
};

}  // namespace stridepack::mpi
