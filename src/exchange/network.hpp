// All that an exchange needs from MPI, or from whatever stands in for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/fail.hpp"
#include "stridepack/api.h"
#include "stridepack/datatype.hpp"

namespace stridepack::exchange {

inline void require_rank(std::int64_t rank, int ranks) {
  if (rank >= 0 && rank < ranks) return;
  detail::fail(ErrorCode::invalid_argument, "there is no rank {} among {}", rank, ranks);
}

inline void require_tag(std::int64_t tag, int max_tag) {
  if (tag >= 0 && tag <= max_tag) return;
  detail::fail(ErrorCode::invalid_argument, "the tag {} is not from 0 to {}", tag, max_tag);
}

/// Messages of one layout, to or from one rank, one at a time. Those with one tag between two ranks
/// match in the order in which they are started.
class STRIDEPACK_API Transfer {
 public:
  Transfer() = default;
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  virtual ~Transfer() = default;

  // Neither waits for the other rank.
  virtual void send(const std::byte* origin) = 0;
  virtual void receive(std::byte* origin) = 0;
  /// Whether the last message is finished, or there was none. It makes progress on all messages of
  /// the process.
  virtual bool test() = 0;
  /// Ends an unfinished receive. Returns false if a message had matched it, which has then arrived.
  virtual bool cancel() = 0;
};

/// A group of ranks, whose messages meet no others.
class STRIDEPACK_API Network {
 public:
  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  virtual ~Network() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Collective. Each rank's bytes, which may be of any length.
  virtual std::vector<std::string> all_gather(const std::string& own) = 0;
  /// Collective. Takes bytes by destination and returns them by source, without the empty ones.
  virtual std::map<int, std::string> all_to_all(const std::map<int, std::string>& letters) = 0;

  /// For `count` items, which match any layout of as many bytes. Null if the caller would do better
  /// to pack them, which is never so for items of `byte`.
  virtual std::unique_ptr<Transfer> open(int peer, int tag, const Datatype& type,
                                         std::int64_t count) = 0;
};

/// A rank's part in something that others share: an exchange or a file. Its network must last until
/// it has settled, since MPI would give its late messages to the next communicator.
class STRIDEPACK_API Participant {
 public:
  Participant() = default;
  Participant(const Participant&) = delete;
  Participant& operator=(const Participant&) = delete;
  virtual ~Participant() = default;

  /// Tells the other ranks that this one does no more, and waits for none of them.
  virtual void leave() noexcept = 0;
  /// After `leave`: takes what is left of the others' messages, and returns whether all have left
  /// and nothing is under way.
  virtual bool settle() noexcept = 0;
  [[nodiscard]] virtual bool has_other_ranks() const { return true; }
};

}  // namespace stridepack::exchange
