// The stages of nonblocking calls. The program gets the host's own request, so calls that only look
// at a request, such as `MPI_Cancel`, go straight to the host.
#pragma once

#include <atomic>

#include "mpi/host.hpp"
#include "mpi/preload/stage.hpp"

namespace stridepack::mpi::preload {

/// A freed receive has to be unpacked after any call that could show the program that it has
/// arrived. watched.cpp lists those of MPI 3.1 and Open MPI 5. Under MPICH, a receive can be staged
/// only once its size is known.
inline constexpr bool stages_nonblocking_receives = host_is_open_mpi && MPI_VERSION < 4;

/// The stages that wait for the program to complete their requests.
inline constinit std::atomic<int> stages_in_flight = 0;
/// The staged receives that the program has freed, and that have not been unpacked.
inline constinit std::atomic<int> freed_receives = 0;
/// Once there has been one, no more are staged, since each slows every call until it arrives.
inline constinit std::atomic<bool> frees_receives = false;

/// Keeps `stage` until `request` completes.
void attach(MPI_Request request, Stage::Pointer stage) noexcept;

/// Null if the request has no stage. Call before the host may free the request, since it may then
/// give the same handle to another thread.
Stage::Pointer detach(MPI_Request request) noexcept;

/// The stage of a receive, which stays attached. Null for any other request.
Stage* attached_receive(MPI_Request request) noexcept;

/// Takes over a request that the program frees.
void adopt(MPI_Request request, Stage::Pointer stage) noexcept;

/// Ends the adopted requests that are complete. Returns whether there were any.
bool collect_freed_requests() noexcept;

/// Call before the host frees a communicator, which an adopted send would keep alive under MPICH.
void end_complete_sends() noexcept;

/// Frees the requests of the adopted sends. The stages of those that are pending are retired.
void hand_back_sends() noexcept;

/// Put one in scope of any call of the host's that waits for or hears from another process.
struct FreedReceiveCheck {
  FreedReceiveCheck() = default;
  FreedReceiveCheck(const FreedReceiveCheck&) = delete;
  FreedReceiveCheck& operator=(const FreedReceiveCheck&) = delete;
  ~FreedReceiveCheck() {
    if (stages_nonblocking_receives && freed_receives.load(std::memory_order_acquire) != 0)
        [[unlikely]] {
      collect_freed_requests();
    }
  }
};

/// Call once MPI is initialized. False if the host refuses.
bool start_requests() noexcept;
/// Call once it is finalized.
void stop_requests() noexcept;

}  // namespace stridepack::mpi::preload
