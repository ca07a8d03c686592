// Each step posts new requests. Persistent ones would be bound to one memory, and may start in any
// order, which would mix up faces that have the same neighbour and tag.
#include <optional>
#include <utility>

#include "mpi/agreement.hpp"
#include "mpi/communicator.hpp"
#include "mpi/payload.hpp"
#include "mpi/type_cache.hpp"
#include "stridepack/mpi.hpp"
#include "stridepack/signature.hpp"

namespace stridepack::mpi {
namespace {

using detail::fail;

struct Transfer : Face {
  Payload payload;
};

/// Compiles and checks all that a step will use. `Mover` is `Packer` or `Unpacker`.
template <class Mover>
std::vector<Transfer> prepare(const std::vector<Face>& faces, const Communicator& comm) {
  std::vector<Transfer> transfers;
  for (const Face& face : faces) {
    comm.require_address(face.neighbour, face.tag);
    if (face.neighbour == MPI_PROC_NULL) continue;
    const Mover mover(face.type, face.count, unchecked(nullptr));
    transfers.push_back({face, Payload::fastest(face.type, face.count, mover.size())});
  }
  return transfers;
}

void stage_all(std::vector<Transfer>& faces) {
  for (Transfer& face : faces) {
    if (!face.payload.staging().empty()) continue;
    face.payload = Payload::staged(packed_size(face.type, face.count));
  }
}

FaceSummary summarize(const Face& face, int source, int destination) {
  return {source, destination, face.tag, packed_size(face.type, face.count),
          signature(face.type, face.count)};
}

}  // namespace

class Exchange::State {
 public:
  State(const std::vector<Face>& sends, const std::vector<Face>& receives, MPI_Comm comm)
      : comm_(comm) {
    if (comm_.is_inter()) {
      fail(ErrorCode::invalid_argument, "an exchange needs an intracommunicator");
    }
    std::vector<FaceSummary> sent;
    std::vector<FaceSummary> received;
    Failure failure;
    attempt(failure, [&] {
      sends_ = prepare<Packer>(sends, comm_);
      receives_ = prepare<Unpacker>(receives, comm_);
      for (Transfer& face : receives_) face.payload.prefer_pipeline();
      const int rank = comm_.rank();
      for (const Face& face : sends_) sent.push_back(summarize(face, rank, face.neighbour));
      for (const Face& face : receives_) received.push_back(summarize(face, face.neighbour, rank));
      requests_.resize(receives_.size() + sends_.size(), MPI_REQUEST_NULL);
    });
    share_failure(failure, comm_);
    require_partners(sent, received, comm_);
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    if (!destination_ || !running()) return;
    for (MPI_Request& request : requests_) MPI_Wait(&request, MPI_STATUS_IGNORE);
  }

  void start(const ConstMemory& from, const Memory& to) {
    if (destination_) fail(ErrorCode::invalid_argument, "the last step has not been waited for");
    for (const Face& face : sends_) const Packer checked(face.type, face.count, from);
    for (const Face& face : receives_) const Unpacker checked(face.type, face.count, to);
    if (cached_exports_freed()) {
      stage_all(sends_);
      stage_all(receives_);
    }
    destination_ = to;
    MPI_Request* request = requests_.data();
    for (const Transfer& face : receives_) {
      const Payload& payload = face.payload;
      STRIDEPACK_CALL(Irecv, payload.buffer(to), payload.count(), payload.handle(), face.neighbour,
                      face.tag, comm_.get(), request++);
    }
    for (const Transfer& face : sends_) {
      const Payload& payload = face.payload;
      if (!payload.staging().empty()) pack(face.type, face.count, from, payload.staging());
      STRIDEPACK_CALL(Isend, payload.buffer(from), payload.count(), payload.handle(),
                      face.neighbour, face.tag, comm_.get(), request++);
    }
  }

  /// In the order of the list, since `MPI_Waitany` would scan it again for each face.
  void wait() {
    if (!destination_) return;
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      STRIDEPACK_CALL(Wait, &requests_[i], MPI_STATUS_IGNORE);
      if (i >= receives_.size() || receives_[i].payload.staging().empty()) continue;
      const Transfer& face = receives_[i];
      unpack(face.type, face.count, face.payload.staging(), *destination_);
    }
    destination_.reset();
  }

 private:
  Communicator comm_;
  std::vector<Transfer> sends_;
  std::vector<Transfer> receives_;
  std::vector<MPI_Request> requests_;  ///< The receives, and then the sends.
  std::optional<Memory> destination_;  ///< Set during a step.
};

Exchange::Exchange(const std::vector<Face>& sends, const std::vector<Face>& receives, MPI_Comm comm)
    : state_(std::make_unique<State>(sends, receives, comm)) {}
Exchange::Exchange(Exchange&& other) noexcept = default;
Exchange& Exchange::operator=(Exchange&& other) noexcept = default;
Exchange::~Exchange() = default;

Exchange::State& Exchange::state() {
  require_running();
  if (!state_) fail(ErrorCode::invalid_argument, "the exchange was moved from");
  return *state_;
}

void Exchange::start(const ConstMemory& from, const Memory& to) { state().start(from, to); }

void Exchange::wait() { state().wait(); }

}  // namespace stridepack::mpi
