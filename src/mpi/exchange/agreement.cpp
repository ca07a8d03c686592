#include "mpi/exchange/agreement.hpp"

#include <array>
#include <climits>
#include <map>
#include <string_view>
#include <utility>

namespace stridepack::mpi {
namespace {

using detail::fail;

/// Sends each face to its destination, and returns those that came, each source's in its order. A
/// rank learns how many to expect from a sum, so only neighbours exchange messages.
std::vector<FaceSummary> announce(const std::vector<FaceSummary>& sends, const Communicator& comm) {
  std::vector<int> faces_for(comm.peers());
  for (const FaceSummary& face : sends) ++faces_for[face.destination];
  int expected = 0;
  STRIDEPACK_CALL(Reduce_scatter_block, faces_for.data(), &expected, 1, MPI_INT, MPI_SUM,
                  comm.get());

  std::vector<FaceSummary> announced(expected);
  std::vector<MPI_Request> requests(sends.size());
  for (std::size_t i = 0; i < sends.size(); ++i) {
    STRIDEPACK_CALL(Isend, &sends[i], int{sizeof(FaceSummary)}, MPI_BYTE, sends[i].destination, 0,
                    comm.get(), &requests[i]);
  }
  for (FaceSummary& face : announced) {
    STRIDEPACK_CALL(Recv, &face, int{sizeof face}, MPI_BYTE, MPI_ANY_SOURCE, 0, comm.get(),
                    MPI_STATUS_IGNORE);
  }
  for (MPI_Request& request : requests) STRIDEPACK_CALL(Wait, &request, MPI_STATUS_IGNORE);
  return announced;
}

void require_pairs(const std::vector<FaceSummary>& sent, const std::vector<FaceSummary>& received) {
  std::map<std::pair<int, std::int64_t>, std::array<std::vector<FaceSummary>, 2>> by_address;
  for (const FaceSummary& face : sent) by_address[{face.source, face.tag}][0].push_back(face);
  for (const FaceSummary& face : received) by_address[{face.source, face.tag}][1].push_back(face);
  for (const auto& [address, sides] : by_address) {
    const auto& [source, tag] = address;
    const auto& [theirs, ours] = sides;
    if (theirs.size() != ours.size()) {
      fail(ErrorCode::mismatch, "rank {} sends it {} faces with tag {}, but it receives {}", source,
           theirs.size(), tag, ours.size());
    }
    for (std::size_t i = 0; i < ours.size(); ++i) {
      if (theirs[i].bytes == ours[i].bytes && theirs[i].signature == ours[i].signature) continue;
      fail(ErrorCode::mismatch,
           "face {} from rank {} with tag {} is sent and received with different signatures, of {} "
           "and {} bytes",
           i, source, tag, theirs[i].bytes, ours[i].bytes);
    }
  }
}

}  // namespace

void share_failure(const Failure& own, const Communicator& comm) {
  int first = own ? comm.rank() : INT_MAX;
  STRIDEPACK_CALL(Allreduce, MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm.get());
  if (first == INT_MAX) return;
  struct {
    ErrorCode code;
    std::array<char, 511> text;
  } report{};
  if (own) {
    report.code = own->code();
    std::string_view(own->what()).copy(report.text.data(), report.text.size() - 1);
  }
  STRIDEPACK_CALL(Bcast, &report, int{sizeof report}, MPI_BYTE, first, comm.get());
  fail(report.code, "on rank {}: {}", first, report.text.data());
}

void require_partners(const std::vector<FaceSummary>& sends,
                      const std::vector<FaceSummary>& receives, const Communicator& comm) {
  const std::vector<FaceSummary> announced = announce(sends, comm);
  Failure failure;
  attempt(failure, [&] { require_pairs(announced, receives); });
  share_failure(failure, comm);
}

}  // namespace stridepack::mpi
