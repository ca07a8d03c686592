#include "mpi/messages/payload.hpp"

#include <array>
#include <climits>

#include "base/arithmetic.hpp"
#include "mpi/host.hpp"
#include "mpi/types/cache.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/explain.hpp"

namespace stridepack::mpi {

const StagingPolicy& staging_policy() {
  static const StagingPolicy policy = StagingPolicy::from_environment();
  return policy;
}

Payload Payload::staged(std::int64_t bytes) {
  Payload payload;
  if (bytes == 0) return payload;
  payload.staging_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
  payload.staged_bytes_ = bytes;
  if (bytes <= INT_MAX) {
    payload.count_ = static_cast<int>(bytes);
  } else {
    payload.describe_whole(byte, bytes);
  }
  return payload;
}

Payload Payload::fastest(const Datatype& type, std::int64_t count, std::int64_t bytes) {
  Payload payload;
  if (bytes == 0) return payload;
  const std::int64_t block_bytes = mean_block_bytes(type, count);
  if (bytes <= INT_MAX && block_bytes == count * type.size()) {
    payload.offset_bytes_ = type.true_lb();
    payload.count_ = static_cast<int>(bytes);
    return payload;
  }
  const StagingPolicy& policy = staging_policy();
  if (policy.stages(bytes, block_bytes) ||
      (bytes <= policy.max_message_bytes && !repays_export(type, bytes))) {
    return staged(bytes);
  }
  payload.handle_ = cached_export(type);
  if (payload.handle_ == MPI_DATATYPE_NULL) return staged(bytes);
  // MPICH may misplace items that go backwards.
  if (count == 1 || (count <= INT_MAX && type.extent() > 0)) {
    payload.count_ = static_cast<int>(count);
  } else {
    payload.describe_whole(type, count);
  }
  return payload;
}

void Payload::describe_whole(const Datatype& type, std::int64_t count) {
  whole_ = export_type(contiguous(count, type));
  handle_ = whole_.get();
  count_ = 1;
}

void Payload::make_noncontiguous(const ConstMemory& memory) {
  if (!host_is_open_mpi) return;
  // The first of the two might follow the buffer.
  spare_ = std::make_unique<std::byte[]>(2);
  const std::array blocklens = {count_, 1};
  const std::array<MPI_Aint, 2> displacements = {
      0, reinterpret_cast<MPI_Aint>(&spare_[1]) - reinterpret_cast<MPI_Aint>(buffer(memory))};
  const std::array<MPI_Datatype, 2> types = {handle_, MPI_PACKED};
  STRIDEPACK_CALL(Type_create_struct, 2, blocklens.data(), displacements.data(), types.data(),
                  &handle_);
  whole_ = Type(handle_);
  count_ = 1;
  STRIDEPACK_CALL(Type_commit, &handle_);
}

void Payload::prefer_pipeline(const ConstMemory& memory) {
  // A longer block of the caller's is left open to a network's RDMA.
  constexpr int longest_unstaged_bytes = 128 << 10;
  if (handle_ == MPI_PACKED && count_ > StagingPolicy::small_message_bytes &&
      (staging_ || count_ <= longest_unstaged_bytes)) {
    make_noncontiguous(memory);
  }
}

void* Payload::buffer(const ConstMemory& memory) const {
  if (staging_) return staging_.get();
  return const_cast<std::byte*>(
      detail::displaced(memory.data(), memory.origin_bytes() + offset_bytes_));
}

}  // namespace stridepack::mpi
