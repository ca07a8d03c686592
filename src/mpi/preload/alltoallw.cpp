// MPI_Alltoallw and MPI_Neighbor_alltoallw. Each block is staged or not on its own, and the host
// gets the same call with the same bytes for each peer. So the ranks need not agree on anything.
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "mpi/host.hpp"
#include "mpi/preload/intercept.hpp"
#include "mpi/preload/requests.hpp"
#include "mpi/preload/transfer.hpp"

namespace stridepack::mpi::preload {
namespace {

/// The blocks that a call sends, or those that it receives. None has been checked.
template <class Displacement>
struct Blocks {
  [[nodiscard]] bool has(int size) const {
    return size == 0 || (counts != nullptr && displacements != nullptr && types != nullptr);
  }
  [[nodiscard]] Message message(int block, MPI_Comm comm) const {
    const auto address = reinterpret_cast<std::uintptr_t>(buffer) + displacements[block];
    return {reinterpret_cast<const void*>(address), counts[block], types[block], comm};
  }
  [[nodiscard]] bool all_left(Role role, int size) const {
    for (int block = 0; block < size; ++block) {
      if (!surely_left(role, counts[block], types[block])) return false;
    }
    return true;
  }

  const void* buffer;
  const int* counts;
  const Displacement* displacements;
  const MPI_Datatype* types;
};

/// Those blocks as the host gets them. It allocates nothing while all are left as they are.
template <class Displacement>
class Side {
 public:
  Side(const Blocks<Displacement>& blocks, int size) : blocks_(blocks), size_(size) {}

  [[nodiscard]] const Blocks<Displacement>& blocks() const { return blocks_; }

  /// Passes the block's stage to the host, if it gets one.
  void add(int block, Transfer&& transfer) {
    // Hosts differ in what they accept with `MPI_BOTTOM`.
    if (blocks_.buffer == nullptr) transfer.decline(Outcome::bottom_in_collective);
    transfer.start();
    if (transfer.stage()) redirect(block, *transfer.stage());
    if (transfer.stage() || transfer.needs_finish()) transfers_.push_back(std::move(transfer));
  }

  void omit(int block) {
    copy_arrays();
    counts_[block] = 0;
  }

  void finish(int result) noexcept {
    for (Transfer& transfer : transfers_) {
      transfer.finish(result);
      Stage::Pointer& stage = transfer.stage();
      if (!stage) continue;
      stage->deliver_all(*stage);
      // A host that fails on one message may return while others are still under way.
      if (result != MPI_SUCCESS) Stage::retire(std::move(stage));
    }
  }

 private:
  void copy_arrays() {
    if (!counts_.empty()) return;
    counts_.assign(blocks_.counts, blocks_.counts + size_);
    displacements_.assign(blocks_.displacements, blocks_.displacements + size_);
    types_.assign(blocks_.types, blocks_.types + size_);
    blocks_ = {blocks_.buffer, counts_.data(), displacements_.data(), types_.data()};
  }

  void redirect(int block, const Stage& stage) {
    copy_arrays();
    MPI_Aint offset =
        reinterpret_cast<MPI_Aint>(stage.buffer()) - reinterpret_cast<MPI_Aint>(blocks_.buffer);
    if (std::in_range<Displacement>(offset)) {
      counts_[block] = stage.count();
      displacements_[block] = static_cast<Displacement>(offset);
      types_[block] = stage.type();
      return;
    }
    // Too far for an int, so a type carries the distance.
    offset -= displacements_[block];
    Type& distant = distant_types_.emplace_back();
    STRIDEPACK_CALL(Type_create_hindexed_block, 1, stage.count(), &offset, stage.type(),
                    &types_[block]);
    distant = Type(types_[block]);
    STRIDEPACK_CALL(Type_commit, &types_[block]);
    counts_[block] = 1;
  }

  Blocks<Displacement> blocks_;
  int size_;
  std::vector<int> counts_;
  std::vector<Displacement> displacements_;
  std::vector<MPI_Datatype> types_;
  std::vector<Transfer> transfers_;
  std::vector<Type> distant_types_;
};

/// One call. Making it touches no memory of the program's, other than to read it.
template <class Displacement>
class Exchange {
 public:
  static constexpr bool neighborly = std::is_same_v<Displacement, MPI_Aint>;
  static constexpr Call call_out = neighborly ? Call::neighbor_out : Call::alltoallw_out;
  static constexpr Call call_in = neighborly ? Call::neighbor_in : Call::alltoallw_in;

  static int blocks_out(const Peers& peers) {
    return neighborly ? static_cast<int>(peers.destinations.size()) : peers.count;
  }
  static int blocks_in(const Peers& peers) {
    return neighborly ? static_cast<int>(peers.sources.size()) : peers.count;
  }

  Exchange(const Blocks<Displacement>& out, const Blocks<Displacement>& in, MPI_Comm comm,
           const Peers& peers)
      : out_(out, blocks_out(peers)), in_(in, blocks_in(peers)) {
    const bool in_place = out.buffer == MPI_IN_PLACE;
    const bool skips_self =
        !neighborly && peers.self >= 0 && (in_place || keep_own_block(peers.self, comm));
    const auto each_block = [&](const std::vector<int>& neighbors, const auto& add) {
      for (int block = 0; block < (neighborly ? std::ssize(neighbors) : peers.count); ++block) {
        if (!skips_self || block != peers.self) add(block, neighborly ? neighbors[block] : block);
      }
    };
    each_block(peers.sources, [&](int block, int peer) {
      Transfer transfer(call_in, Role::collective_receive, in.message(block, comm), peer);
      if (!host_is_open_mpi) transfer.decline(Outcome::inexact_receive);
      in_.add(block, std::move(transfer));
    });
    if (in_place) return;
    each_block(peers.destinations, [&](int block, int peer) {
      out_.add(block, Transfer(call_out, Role::collective_send, out.message(block, comm), peer));
    });
  }

  /// Null if memory has run out.
  static std::unique_ptr<Exchange> make(const Blocks<Displacement>& out,
                                        const Blocks<Displacement>& in, MPI_Comm comm,
                                        const Peers& peers) noexcept try {
    return std::make_unique<Exchange>(out, in, comm, peers);
  } catch (...) {
    return nullptr;
  }

  template <class Host>
  int run(Host host, MPI_Comm comm) try {
    return finish(call(host, out_.blocks(), in_.blocks(), comm));
  } catch (...) {
    finish(MPI_ERR_OTHER);
    throw;
  }

  template <class Host>
  static int call(Host host, const Blocks<Displacement>& out, const Blocks<Displacement>& in,
                  MPI_Comm comm) {
    return host(out.buffer, out.counts, out.displacements, out.types, const_cast<void*>(in.buffer),
                in.counts, in.displacements, in.types, comm);
  }

 private:
  /// The block that a rank sends to itself, which the host never sees.
  struct OwnBlock {
    /// Hosts copy this block unless they refuse the arguments.
    void finish(int result) noexcept {
      int error_class = MPI_SUCCESS;
      if (result != MPI_SUCCESS) STRIDEPACK_HOST(Error_class)(result, &error_class);
      if (error_class == MPI_SUCCESS || error_class == MPI_ERR_TRUNCATE ||
          error_class == MPI_ERR_IN_STATUS || error_class == MPI_ERR_OTHER) {
        in.stage()->deliver_all(*out.stage());
      }
      out.finish(result);
    }

    Transfer out;
    Transfer in;
  };

  int finish(int result) noexcept {
    in_.finish(result);
    out_.finish(result);
    if (own_) own_->finish(result);
    return result;
  }

  bool keep_own_block(int self, MPI_Comm comm) {
    if (out_.blocks().buffer == nullptr || in_.blocks().buffer == nullptr) return false;
    Transfer out(call_out, Role::collective_send, out_.blocks().message(self, comm), self);
    if (!out.served()) return false;
    Transfer in(call_in, Role::receive, in_.blocks().message(self, comm), self);
    if (!in.served() || in.bytes() != out.bytes()) return false;
    in.start();
    if (in.served()) out.start();
    if (!out.stage()) return false;
    out_.omit(self);
    in_.omit(self);
    own_.emplace(std::move(out), std::move(in));
    return true;
  }

  Side<Displacement> out_;
  Side<Displacement> in_;
  std::optional<OwnBlock> own_;
};

template <class Host, class Displacement>
int exchange(Host host, const void* send_buffer, const int* send_counts,
             const Displacement* send_displacements, const MPI_Datatype* send_types, void* buffer,
             const int* counts, const Displacement* displacements, const MPI_Datatype* types,
             MPI_Comm comm) {
  using This = Exchange<Displacement>;
  const FreedReceiveCheck check;
  const Blocks<Displacement> out{send_buffer, send_counts, send_displacements, send_types};
  const Blocks<Displacement> in{buffer, counts, displacements, types};
  // MPICH recognises aliased buffers by their arrays, which staging would replace.
  const bool aliased =
      !host_is_open_mpi && send_buffer == buffer && send_counts == counts && send_types == types;
  const bool is_active = active.load(std::memory_order_acquire);
  const Peers* peers = stages_messages && is_active ? peers_of(comm) : nullptr;
  Outcome outcome = Outcome::out_of_memory;
  if (!stages_messages) {
    outcome = Outcome::unsupported_host;
  } else if (!is_active) {
    outcome = Outcome::inactive;
  } else if (peers == nullptr) {
    outcome = Outcome::new_communicator;
  } else {
    const int blocks_in = This::blocks_in(*peers);
    const int blocks_out = send_buffer == MPI_IN_PLACE ? 0 : This::blocks_out(*peers);
    if (aliased || buffer == MPI_IN_PLACE || !in.has(blocks_in) || !out.has(blocks_out)) {
      outcome = Outcome::erroneous;
    } else if (in.all_left(Role::collective_receive, blocks_in) &&
               out.all_left(Role::collective_send, blocks_out)) {
      return This::call(host, out, in, comm);
    } else if (const std::unique_ptr<This> staged = This::make(out, in, comm, *peers)) {
      return staged->run(host, comm);
    }
  }

  const HandleWatch handles;
  const int result = This::call(host, out, in, comm);
  if (result == MPI_SUCCESS && outcome == Outcome::new_communicator) {
    handles.unless_released([comm] { note_valid(comm); });
  }
  record(This::call_out, result == MPI_SUCCESS ? outcome : Outcome::erroneous, 0);
  return result;
}

}  // namespace

STRIDEPACK_WRAP(Alltoallw, 9, exchange)
STRIDEPACK_WRAP(Neighbor_alltoallw, 9, exchange)

}  // namespace stridepack::mpi::preload
