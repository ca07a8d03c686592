// The collective checks of a new exchange. Each throws on all ranks or on none.
#pragma once

#include <cstdint>
#include <vector>

#include "mpi/communicator.hpp"
#include "mpi/failure.hpp"

namespace stridepack::mpi {

/// A face as other ranks see it.
struct FaceSummary {
  int source;
  int destination;
  std::int64_t tag;  ///< Wide, so that the struct has no padding.
  std::int64_t bytes;
  std::uint64_t signature;
};

/// Throws the failure of the lowest rank that has one.
void share_failure(const Failure& own, const Communicator& comm);

/// Throws `mismatch` unless every face of every rank has a partner with its signature.
void require_partners(const std::vector<FaceSummary>& sends,
                      const std::vector<FaceSummary>& receives, const Communicator& comm);

}  // namespace stridepack::mpi
