#include "mpi/types/misplaced_blocks.hpp"

#include <algorithm>
#include <cstdint>
#include <variant>

#include "datatype/node.hpp"

namespace stridepack::mpi {
namespace {

using detail::Blocks;
using detail::fail;
using std::int64_t;

bool has_empty_member(const Datatype& type) {
  if (type.constructor() != Constructor::structure) return false;
  const auto& blocks = std::get<Blocks>(type.node().shape);
  for (int64_t block = 0; block < blocks.count(); ++block) {
    if (blocks.blocklen(block) != 0 && blocks.type(block).size() == 0) return true;
  }
  return false;
}

bool repeats_negative_extent(const Datatype& type) {
  return type.constructor() != Constructor::resized &&
         std::ranges::any_of(children(type.node().shape), [](const Datatype& part) {
           return part.size() != 0 && part.extent() < 0;
         });
}

}  // namespace

void refuse_misplaced_blocks(const Datatype& type, const HostBounds& host) {
  if (type.size() == 0) return;
  if (host_is_open_mpi && type.size() == type.true_extent() && host.extent != type.size() &&
      has_empty_member(type)) {
    fail(ErrorCode::mpi,
         "an empty member gives a struct of {} bytes an extent of {}, which Open MPI may ignore",
         type.size(), host.extent);
  }
  if (!host_is_open_mpi && repeats_negative_extent(type)) {
    fail(ErrorCode::mpi, "MPICH may misplace the items of a {} of a type with a negative extent",
         name(type.constructor()));
  }
}

}  // namespace stridepack::mpi
