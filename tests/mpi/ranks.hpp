// What the tests on several ranks share. Every rank runs every test.
#pragma once

#include <gtest/gtest.h>
#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "stridepack/mpi.hpp"
#include "support/oracle.hpp"
#include "support/random.hpp"

namespace stridepack::support {

/// Ranks come in pairs. A test fails if it leaves a message on any communicator that is still open.
class Ranks : public testing::Test {
 protected:
  Ranks();
  ~Ranks() override;
  void TearDown() override;

  MPI_Comm comm = MPI_COMM_NULL;  ///< Returns its errors.
  int rank = 0;
  int size = 0;
  int peer = 0;
  bool first = false;  ///< Of its pair.
  // Its neighbours in a ring of all ranks.
  int left = 0;
  int right = 0;
};

/// Items in random memory, which any rank can make again from the seed.
class Items {
 public:
  Items(const Datatype& of, std::int64_t items, std::uint64_t seed);

  Memory memory() { return {bytes, -oracle_.low()}; }
  void* origin() { return address(bytes.data(), -oracle_.low()); }
  std::vector<std::byte> packed() { return oracle_.pack(origin()); }
  /// What `bytes` would hold after receiving `message`.
  [[nodiscard]] std::vector<std::byte> after(std::span<const std::byte> message) const;
  [[nodiscard]] Counts counts(std::int64_t message_bytes) const {
    return oracle_.counts(message_bytes);
  }

  Datatype type;
  std::int64_t count;
  std::vector<std::byte> bytes;

 private:
  Oracle oracle_;
};

/// `doubles` of them, a multiple of 256, in each way that a message can travel.
std::vector<Datatype> layouts(std::int64_t doubles);

/// A message of more than 2 GiB that takes a few MiB at each end.
class HugeMessage {
 public:
  HugeMessage();
  HugeMessage(const HugeMessage&) = delete;
  HugeMessage& operator=(const HugeMessage&) = delete;
  ~HugeMessage();

  /// Whether the last MiB of the message has arrived.
  [[nodiscard]] bool arrived() const;

  std::vector<std::byte> source;
  Datatype repeated;  ///< Reads `source` over and over.
  /// As many bytes as the message has, with the same pages mapped over and over.
  std::span<std::byte> destination;
};

/// While set, may change the bytes of each `MPI_Isend` and `MPI_Issend` of `MPI_BYTE`.
extern std::function<void(std::span<std::byte>)> tamper;
/// While set, is shown those of each such `MPI_Isend` that has been started.
extern std::function<void(std::span<const std::byte>)> after_send;

/// The duplicates that have not been freed.
int open_communicators();

/// While set, the system gives this process no new shared memory.
extern bool refuse_segments;
/// While set, it finds none of another process, as if that were in another container.
extern bool hide_segments;
/// The id of the last that it was given.
extern int last_segment;

/// This thread's calls of `MPI_Isend`.
extern thread_local std::int64_t started_sends;

/// This thread's calls of `operator new`, and the bytes that they asked for.
extern thread_local std::int64_t allocations;
extern thread_local std::int64_t allocated_bytes;
/// The call that brings `allocations` to this number fails.
extern thread_local std::int64_t failing_allocation;

}  // namespace stridepack::support
