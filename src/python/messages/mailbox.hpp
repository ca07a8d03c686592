// What this process keeps for the messages of one communicator.
#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "python/messages/host.hpp"
#include "wire/pipe.hpp"

namespace stridepack::python {

class Mailbox {
 public:
  Mailbox(nb::object comm, int peers, int max_tag)
      : comm_(std::move(comm)), peers_(peers), max_tag_(max_tag) {}
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox() = default;

  /// Throws once the communicator has been freed.
  [[nodiscard]] nb::handle comm() const;
  [[nodiscard]] bool closed() const { return closed_; }
  void close() { closed_ = true; }

  // With `or_any`, None stands for the wildcard, which may also be given.
  [[nodiscard]] int rank_of(nb::handle rank, bool or_any) const;
  [[nodiscard]] int tag_of(nb::handle tag, bool or_any) const;

  /// Null if the peer gets none. A pipe that is attached lasts as long as the mailbox.
  wire::Pipe* pipe_to(int peer);
  /// Null if the peer's offer can't be taken, as from another machine.
  wire::Pipe* pipe_from(int peer, const exchange::SegmentName& offer);

 private:
  /// A peer is tried once.
  using Pipes = std::map<int, std::unique_ptr<wire::Pipe>>;

  nb::object comm_;
  int peers_;
  int max_tag_;
  std::atomic<bool> closed_ = false;
  Pipes outgoing_;
  Pipes incoming_;
  int open_pipes_ = 0;  ///< Among the outgoing.
};

}  // namespace stridepack::python
