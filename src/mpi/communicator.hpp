// A private copy of the caller's communicator.
#pragma once

#include <mpi.h>

#include "exchange/network.hpp"
#include "mpi/host.hpp"

namespace stridepack::mpi {

inline int max_tag() {
  int* bound = nullptr;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&bound), &found);
  return found != 0 ? *bound : 32767;  // The least that the standard allows.
}

/// No other receive can match its messages. Its errors are returned rather than fatal.
class Communicator {
 public:
  /// Collective.
  explicit Communicator(MPI_Comm original) {
    require_running();
    STRIDEPACK_CALL(Comm_dup, original, &handle_);
    MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN);
    int inter = 0;
    MPI_Comm_test_inter(handle_, &inter);
    inter_ = inter != 0;
    (inter_ ? MPI_Comm_remote_size : MPI_Comm_size)(handle_, &peers_);
    MPI_Comm_rank(handle_, &rank_);
  }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() {
    if (running()) MPI_Comm_free(&handle_);
  }

  [[nodiscard]] MPI_Comm get() const { return handle_; }
  [[nodiscard]] bool is_inter() const { return inter_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int peers() const { return peers_; }

  /// Throws `invalid_argument` unless a message can be sent with them.
  void require_address(int rank, int tag) const {
    if (rank != MPI_PROC_NULL) exchange::require_rank(rank, peers_);
    exchange::require_tag(tag, max_tag());
  }

 private:
  MPI_Comm handle_ = MPI_COMM_NULL;
  bool inter_ = false;
  int rank_ = 0;
  int peers_ = 0;
};

}  // namespace stridepack::mpi
