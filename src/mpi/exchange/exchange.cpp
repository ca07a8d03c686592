#include "exchange/agreement.hpp"
#include "exchange/executor.hpp"
#include "mpi/communicator.hpp"
#include "mpi/exchange/handle.hpp"
#include "mpi/exchange/host_network.hpp"
#include "stridepack/mpi_exchange.hpp"

namespace stridepack::mpi {
namespace {

std::vector<exchange::Piece> pieces_of(const std::vector<Face>& faces) {
  std::vector<exchange::Piece> pieces;
  for (const Face& face : faces) {
    exchange::require_tag(face.tag, max_tag());
    if (face.neighbour == MPI_PROC_NULL) continue;
    pieces.push_back(
        {.peer = face.neighbour, .tag = face.tag, .type = face.type, .count = face.count});
  }
  return pieces;
}

}  // namespace

struct Exchange::State {
  State(MPI_Comm comm, std::unique_ptr<exchange::Network> network, const exchange::Plan& plan)
      : executor(std::make_shared<exchange::Executor>(std::move(network), plan)),
        handle(comm, executor) {}

  std::shared_ptr<exchange::Executor> executor;
  ExchangeHandle handle;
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

void Exchange::run(const ConstMemory& from, const Memory& to) {
  usable(state_).executor->run({&from, 1}, {&to, 1});
}

void Exchange::start(const ConstMemory& from, const Memory& to) {
  usable(state_).executor->start({&from, 1}, {&to, 1});
}

void Exchange::start_accumulation(const ConstMemory& ghosts, const Memory& owners,
                                  Reduction reduction) {
  usable(state_).executor->start_accumulation({&ghosts, 1}, {&owners, 1}, reduction);
}

bool Exchange::test() { return usable(state_).executor->test(); }

void Exchange::wait() { usable(state_).executor->wait(); }

}  // namespace stridepack::mpi
