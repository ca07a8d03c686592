// The calls for each host, made with stridepack's own constructors and expanded by the oracle.
#include "export/calls.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"

namespace stridepack::detail {
namespace {

constexpr const char* open_mpi_4 = "Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4";
constexpr const char* open_mpi_5 = "Open MPI v5.0.11, package: Open MPI Distribution";
constexpr const char* mpich_4 = "MPICH Version:\t4.0.2\nMPICH Release date:\tThu Apr  7";
constexpr const char* mpich_5 = "MPICH Version:      5.0.2\nMPICH Release date: ";
constexpr const char* intel_mpi = "Intel(R) MPI Library 2021.18.1 for Linux* OS";

Datatype replay(const MpiCall& call, std::vector<Datatype> types) {
  switch (call.constructor) {
    case Constructor::contiguous:
      return contiguous(call.counts.at(0), types.at(0));
    case Constructor::hvector:
      EXPECT_NE(call.bytes.at(0), -1);
      return hvector(call.counts.at(0), 1, call.bytes.at(0), types.at(0));
    case Constructor::hindexed:
      return hindexed(call.counts, call.bytes, types.at(0));
    case Constructor::structure:
      return structure(call.counts, call.bytes, std::move(types));
    case Constructor::resized:
      return resized(call.bytes.at(0), call.bytes.at(1), types.at(0));
    default:
      return Datatype(call.basic.value_or(Basic::byte));
  }
}

/// The handles count up from `first_handle`.
Datatype exported(const Datatype& type, const MpiHost& host, int first_handle = 0) {
  std::vector<Datatype> made;
  const int result = export_by_calls(type, host, [&](const MpiCall& call) {
    EXPECT_LE(std::accumulate(call.counts.begin(), call.counts.end(), std::int64_t{0}),
              host.max_count);
    std::vector<Datatype> types;
    types.reserve(call.types.size());
    for (const int handle : call.types) types.push_back(made.at(handle - first_handle));
    made.push_back(replay(call, std::move(types)));
    return first_handle + static_cast<int>(made.size()) - 1;
  });
  EXPECT_EQ(result - first_handle + 1, std::ssize(made));
  return made.back();
}

std::string spelling(const char* notation, const char* version, int first_handle = 0) {
  return to_string(exported(parse(notation), identify_mpi_host(version), first_handle));
}

TEST(ExportCalls, RandomTypesKeepTheirBytesAndBoundsUnderEveryHost) {
  for (int seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    support::Random random(seed);
    const Datatype type = random_type(random);
    SCOPED_TRACE(to_string(type));
    MpiHost host =
        identify_mpi_host(random.pick({open_mpi_4, open_mpi_5, mpich_4, mpich_5, intel_mpi}));
    host.max_count = random.pick({2, 3, 5, INT_MAX, INT_MAX});
    const Datatype result = exported(type, host, random.pick({0, 0x200}));
    EXPECT_EQ(support::Oracle(result, 2).runs(), support::Oracle(type, 2).runs());
    EXPECT_EQ(support::expand(result).lb(), support::expand(type).lb());
    EXPECT_EQ(support::expand(result).extent(), support::expand(type).extent());
  }
}

TEST(ExportCalls, RepetitionsThatContinueEachOtherAreOneCall) {
  EXPECT_EQ(spelling("hvector(2, 1, 96, hvector(3, 2, 32, contiguous(2, float32)))", mpich_5),
            "resized(0, 176, hvector(6, 1, 32, contiguous(4, float32)))");
}

TEST(ExportCalls, OnlyTheHostWithAFaultGetsItsRemedy) {
  const char* const unaligned = "hvector(3, 1, 12, float64)";
  EXPECT_EQ(spelling(unaligned, open_mpi_4), "resized(0, 32, hvector(3, 1, 12, float64))");
  EXPECT_EQ(spelling(unaligned, open_mpi_5),
            "resized(0, 32, hvector(3, 1, 12, contiguous(8, byte)))");

  const char* const off_grid = "hvector(2, 1, 24, complex128)";
  EXPECT_EQ(spelling(off_grid, mpich_5), "resized(0, 40, hvector(2, 1, 24, complex128))");
  EXPECT_EQ(spelling(off_grid, open_mpi_5),
            "resized(0, 40, hvector(2, 1, 24, contiguous(2, float64)))");

  const char* const block = "resized(0, 32, contiguous(3, float64))";
  EXPECT_EQ(spelling(block, mpich_4), block);
  EXPECT_EQ(spelling(block, open_mpi_4),
            "resized(0, 32, hindexed([1], [-1], hindexed([1], [1], " + std::string(block) + ")))");

  const std::string list = "hindexed([2, 1], [0, 14], float64)";
  EXPECT_EQ(spelling(list.c_str(), open_mpi_4), "resized(0, 24, " + list + ")");
  EXPECT_EQ(spelling(list.c_str(), mpich_5), "resized(0, 24, resized(0, 23, " + list + "))");

  const char* const sliding = "hvector(4, 1, 1, int16)";
  EXPECT_EQ(spelling(sliding, mpich_5), "resized(0, 6, hvector(4, 1, 1, int16))");
  EXPECT_EQ(
      spelling(sliding, intel_mpi),
      "resized(0, 6, hvector(2, 1, 2, struct([1, 1], [0, 1], [contiguous(1, int16), int16])))");

  const std::string dense = "resized(0, 12, contiguous(3, int32))";
  EXPECT_EQ(spelling(dense.c_str(), mpich_4, 0x100), dense);
  EXPECT_EQ(spelling(dense.c_str(), mpich_5, 0x200), dense);
  EXPECT_EQ(spelling(dense.c_str(), mpich_4, 0x200),
            "resized(0, 12, resized(0, 13, " + dense + "))");
}

}  // namespace
}  // namespace stridepack::detail
