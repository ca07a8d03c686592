// Every face is packed by `start` and unpacked by `wait`. The host never holds the caller's memory,
// which an exception may free between the two.
#include <exception>
#include <map>

#include "mpi/exchange/agreement.hpp"
#include "mpi/exchange/neighbourhood_handle.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/copy.hpp"
#include "stridepack/mpi.hpp"
#include "stridepack/signature.hpp"

namespace stridepack::mpi {
namespace {

using detail::fail;
using std::int64_t;

/// Those that move, in the order in which they travel. `Mover` is `Packer` or `Unpacker`, and
/// compiles and checks all that a step will use.
template <class Mover>
std::vector<Face> prepare(const std::vector<Face>& faces, const Communicator& comm) {
  std::multimap<int, Face> by_tag;
  for (const Face& face : faces) {
    comm.require_address(face.neighbour, face.tag);
    if (face.neighbour == MPI_PROC_NULL) continue;
    const Mover checked(face.type, face.count, unchecked(nullptr));
    by_tag.emplace(face.tag, face);
  }
  std::vector<Face> ordered;
  ordered.reserve(by_tag.size());
  for (const auto& [tag, face] : by_tag) ordered.push_back(face);
  return ordered;
}

void require_apart(const std::vector<Face>& receives) try {
  if (receives.size() < 2) return;
  std::vector<int64_t> counts;
  std::vector<Datatype> types;
  for (const Face& face : receives) {
    counts.push_back(face.count);
    types.push_back(face.type);
  }
  detail::require_disjoint(structure(counts, std::vector<int64_t>(types.size()), types), 1);
} catch (const Error& error) {
  fail(error.code(), "with all faces that it receives, {}", error.what());
}

FaceSummary summarize(const Face& face, int source, int destination) {
  return {source, destination, face.tag, packed_size(face.type, face.count),
          signature(face.type, face.count)};
}

/// What goes to and comes from one neighbour.
struct SharedFaces {
  std::vector<Face> sends;
  std::vector<Face> receives;
};

/// Those of this thread. One that is thrown during a step may have freed the memory.
struct Exceptions {
  [[nodiscard]] bool thrown_since(const Exceptions& before) const {
    return uncaught > before.uncaught || (handled && handled != before.handled);
  }

  int uncaught = std::uncaught_exceptions();
  std::exception_ptr handled = std::current_exception();
};

int64_t total_bytes(const std::vector<Face>& faces) {
  int64_t bytes = 0;
  for (const Face& face : faces) {
    bytes = detail::checked_add(bytes, packed_size(face.type, face.count));
  }
  return bytes;
}

}  // namespace

class Exchange::State {
 public:
  State(const std::vector<Face>& sends, const std::vector<Face>& receives, MPI_Comm original)
      : neighbourhood_(original) {
    const Communicator& comm = neighbourhood_->comm();
    if (comm.is_inter())
      fail(ErrorCode::invalid_argument, "an exchange needs an intracommunicator");
    std::vector<FaceSummary> sent;
    std::vector<FaceSummary> received;
    Failure failure;
    attempt(failure, [&] {
      std::map<int, SharedFaces> by_rank;
      for (const Face& face : prepare<Packer>(sends, comm)) {
        sent.push_back(summarize(face, comm.rank(), face.neighbour));
        by_rank[face.neighbour].sends.push_back(face);
      }
      const std::vector<Face> ghosts = prepare<Unpacker>(receives, comm);
      require_apart(ghosts);
      for (const Face& face : ghosts) {
        received.push_back(summarize(face, face.neighbour, comm.rank()));
        by_rank[face.neighbour].receives.push_back(face);
      }
      for (auto& [rank, faces] : by_rank) {
        neighbourhood_->add({rank, total_bytes(faces.sends), total_bytes(faces.receives)});
        faces_.push_back(std::move(faces));
      }
    });
    share_failure(failure, comm);
    require_partners(sent, received, comm);
    neighbourhood_->connect();
    attempt(failure, [&] { neighbourhood_->allocate_buffers(); });
    share_failure(failure, comm);
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    if (!running() || Exceptions().thrown_since(at_start_)) return;
    Failure ignored;
    attempt(ignored, [&] { wait(); });
  }

  void start(const ConstMemory& from, const Memory& to) {
    for (const auto& [sends, receives] : faces_) {
      for (const Face& face : sends) const Packer checked(face.type, face.count, from);
      for (const Face& face : receives) const Unpacker checked(face.type, face.count, to);
    }
    neighbourhood_->start([&](std::size_t neighbour, std::span<std::byte> message) {
      for (const Face& face : faces_[neighbour].sends) {
        message = message.subspan(pack(face.type, face.count, from, message));
      }
    });
    destination_ = to;
    at_start_ = Exceptions();
  }

  void wait() {
    neighbourhood_->wait([&](std::size_t neighbour, std::span<const std::byte> message) {
      for (const Face& face : faces_[neighbour].receives) {
        message = message.subspan(unpack(face.type, face.count, message, destination_));
      }
    });
  }

 private:
  NeighbourhoodHandle neighbourhood_;
  std::vector<SharedFaces> faces_;  ///< In the order of the neighbourhood.
  Memory destination_ = unchecked(nullptr);
  Exceptions at_start_;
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
