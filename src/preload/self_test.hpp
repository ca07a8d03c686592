// The type with which a seam tests itself at start-up.
#pragma once

#include <array>
#include <cstddef>
#include <numeric>

#include "mpi/host.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::mpi::preload {

/// Two items, each a loop over a record with a gap.
struct SelfTest {
  static constexpr int count = 2;
  static constexpr int item_bytes = 3 * (8 + 2);
  static constexpr int extent = 2 * 24 + 20;
  using Packed = std::array<unsigned char, count * std::size_t{item_bytes}>;

  /// The type is not committed.
  SelfTest() {
    const std::array<int, 2> blocklens = {2, 1};
    const std::array<MPI_Aint, 2> displacements = {4, 16};
    const std::array<MPI_Datatype, 2> types = {MPI_INT32_T, MPI_INT16_T};
    MPI_Datatype handle = MPI_DATATYPE_NULL;
    STRIDEPACK_CALL(Type_create_struct, 2, blocklens.data(), displacements.data(), types.data(),
                    &handle);
    const Type record(handle);
    STRIDEPACK_CALL(Type_create_hvector, 3, 1, 24, record.get(), &handle);
    const Type records(handle);
    STRIDEPACK_CALL(Type_create_resized, records.get(), 0, extent, &handle);
    type = Type(handle);
    std::iota(memory.begin(), memory.end(), 0);
  }

  /// By the host's `MPI_Pack`.
  [[nodiscard]] Packed pack() const {
    Packed packed{};
    int position = 0;
    STRIDEPACK_CALL(Pack, memory.data(), count, type.get(), packed.data(), int{sizeof packed},
                    &position, MPI_COMM_SELF);
    return packed;
  }

  static void require(bool passed, const char* what) {
    if (!passed) detail::fail(ErrorCode::mpi, "this MPI library failed the test of {}", what);
  }

  Type type;
  std::array<unsigned char, count * std::size_t{extent}> memory{};
};

}  // namespace stridepack::mpi::preload
