// Makes the calls that the core spells a datatype with.
#include "mpi/types/export.hpp"

#include <array>
#include <climits>
#include <cstdint>
#include <utility>
#include <vector>

#include "export/calls.hpp"
#include "mpi/host.hpp"
#include "mpi/types/predefined.hpp"
#include "stridepack/constructors.hpp"

namespace stridepack::mpi {
namespace {

detail::MpiHost running_host() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  STRIDEPACK_CALL(Get_library_version, version.data(), &length);
  return detail::identify_mpi_host(version.data());
}

Type make_type(const detail::MpiCall& call) {
  std::vector<MPI_Datatype> types;
  types.reserve(call.types.size());
  for (const int type : call.types) types.push_back(MPI_Type_f2c(type));
  const auto blocks = static_cast<int>(call.counts.size());
  const int* const counts = call.counts.data();
  const MPI_Aint* const bytes = call.bytes.data();
  MPI_Datatype made = MPI_DATATYPE_NULL;
  switch (call.constructor) {
    case Constructor::contiguous:
      STRIDEPACK_CALL(Type_contiguous, counts[0], types[0], &made);
      break;
    case Constructor::hvector:
      STRIDEPACK_CALL(Type_create_hvector, counts[0], 1, bytes[0], types[0], &made);
      break;
    case Constructor::hindexed:
      STRIDEPACK_CALL(Type_create_hindexed, blocks, counts, bytes, types[0], &made);
      break;
    case Constructor::structure:
      STRIDEPACK_CALL(Type_create_struct, blocks, counts, bytes, types.data(), &made);
      break;
    case Constructor::resized:
      STRIDEPACK_CALL(Type_create_resized, types[0], bytes[0], bytes[1], &made);
      break;
    default:
      made = call.basic ? named_handle(*call.basic) : MPI_PACKED;
  }
  return Type(made);
}

}  // namespace

Type export_within(const Datatype& type, int max_count) {
  require_running();
  static const detail::MpiHost identified = running_host();
  detail::MpiHost host = identified;
  host.max_count = max_count;
  std::vector<Type> made;
  detail::export_by_calls(type, host, [&](const detail::MpiCall& call) {
    return MPI_Type_c2f(made.emplace_back(make_type(call)).get());
  });
  // A predefined type takes one call, and needs no commit.
  MPI_Datatype handle = made.back().get();
  if (made.size() > 1) STRIDEPACK_CALL(Type_commit, &handle);
  return std::move(made.back());
}

Type export_type(const Datatype& type) { return export_within(type, INT_MAX); }

Type export_share(const Datatype& type, std::int64_t count) {
  const Datatype items = contiguous(count, type);
  return export_type(resized(items.true_lb(), items.true_extent(), items));
}

}  // namespace stridepack::mpi
