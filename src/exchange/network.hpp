// All that an exchange needs from MPI, or from whatever stands in for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"

namespace stridepack::exchange {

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

}  // namespace stridepack::exchange
