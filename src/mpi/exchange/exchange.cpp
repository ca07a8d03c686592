#include "base/fail.hpp"
#include "exchange/agreement.hpp"
#include "mpi/communicator.hpp"
#include "mpi/exchange/handle.hpp"
#include "mpi/exchange/host_network.hpp"
#include "stridepack/mpi_exchange.hpp"

namespace stridepack::mpi {
namespace {

std::vector<exchange::Piece> pieces_of(const std::vector<Face>& faces) {
  std::vector<exchange::Piece> pieces;
  for (const Face& face : faces) {
    require_tag(face.tag);
    if (face.neighbour == MPI_PROC_NULL) continue;
    pieces.push_back(
        {.peer = face.neighbour, .tag = face.tag, .type = face.type, .count = face.count});
  }
  return pieces;
}

}  // namespace

class Exchange::State : public ExchangeHandle {
  using ExchangeHandle::ExchangeHandle;
};

Exchange::Exchange(const std::vector<Face>& sends, const std::vector<Face>& receives,
                   MPI_Comm comm) {
  std::unique_ptr<exchange::Network> network = network_of(comm);
  exchange::Plan plan;
  agree(*network, [&] { plan = {pieces_of(sends), pieces_of(receives)}; });
  state_ = std::make_unique<State>(comm, std::move(network), plan);
}
Exchange::Exchange(Exchange&& other) noexcept = default;
Exchange& Exchange::operator=(Exchange&& other) noexcept = default;
Exchange::~Exchange() = default;

Exchange::State& Exchange::state() {
  if (!state_) detail::fail(ErrorCode::invalid_argument, "the exchange was moved from");
  return *state_;
}

void Exchange::run(const ConstMemory& from, const Memory& to) {
  state()->run({&from, 1}, {&to, 1});
}

void Exchange::start(const ConstMemory& from, const Memory& to) {
  state()->start({&from, 1}, {&to, 1});
}

void Exchange::start_accumulation(const ConstMemory& ghosts, const Memory& owners,
                                  Reduction reduction) {
  state()->start_accumulation({&ghosts, 1}, {&owners, 1}, reduction);
}

bool Exchange::test() { return state()->test(); }

void Exchange::wait() { state()->wait(); }

}  // namespace stridepack::mpi
