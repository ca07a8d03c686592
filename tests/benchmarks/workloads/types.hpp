// MPI's datatype constructors as expressions.
#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <initializer_list>
#include <vector>

namespace stridepack::benchmarks {

using Indices = std::vector<int>;

struct Field {
  int blocklen;
  MPI_Aint offset_bytes;
  MPI_Datatype type;
};

/// Makes uncommitted types and owns them. Once it has been cleared, making the same types again
/// allocates nothing outside MPI.
class Types {
 public:
  using Dimensions = std::initializer_list<int>;

  Types() = default;
  Types(const Types&) = delete;
  Types& operator=(const Types&) = delete;
  ~Types() { clear(); }

  void clear() {
    for (; !made_.empty(); made_.pop_back()) MPI_Type_free(&made_.back());
  }

  MPI_Datatype contiguous(int count, MPI_Datatype type) {
    return make(MPI_Type_contiguous, count, type);
  }
  MPI_Datatype vector(int count, int blocklen, int stride, MPI_Datatype type) {
    return make(MPI_Type_vector, count, blocklen, stride, type);
  }
  MPI_Datatype hvector(int count, int blocklen, MPI_Aint stride_bytes, MPI_Datatype type) {
    return make(MPI_Type_create_hvector, count, blocklen, stride_bytes, type);
  }
  MPI_Datatype indexed(const Indices& blocklens, const Indices& starts, MPI_Datatype type) {
    return make(MPI_Type_indexed, length(starts), blocklens.data(), starts.data(), type);
  }
  MPI_Datatype indexed_block(int blocklen, const Indices& starts, MPI_Datatype type) {
    return make(MPI_Type_create_indexed_block, length(starts), blocklen, starts.data(), type);
  }
  MPI_Datatype hindexed(const Indices& blocklens, const std::vector<MPI_Aint>& starts_bytes,
                        MPI_Datatype type) {
    return make(MPI_Type_create_hindexed, length(blocklens), blocklens.data(), starts_bytes.data(),
                type);
  }
  MPI_Datatype subarray(Dimensions sizes, Dimensions subsizes, Dimensions starts, int order,
                        MPI_Datatype type) {
    return make(MPI_Type_create_subarray, length(sizes), sizes.begin(), subsizes.begin(),
                starts.begin(), order, type);
  }
  MPI_Datatype resized(MPI_Aint extent_bytes, MPI_Datatype type) {
    return make(MPI_Type_create_resized, type, MPI_Aint{0}, extent_bytes);
  }

  /// A row-major matrix, dealt in square blocks over a grid of processes.
  MPI_Datatype block_cyclic(int rank, std::array<int, 2> sizes, int block, std::array<int, 2> grid,
                            MPI_Datatype type) {
    const std::array<int, 2> distributions = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC};
    const std::array blocks = {block, block};
    return make(MPI_Type_create_darray, grid[0] * grid[1], rank, 2, sizes.data(),
                distributions.data(), blocks.data(), grid.data(), MPI_ORDER_C, type);
  }

  template <std::size_t count>
  MPI_Datatype structure(const Field (&fields)[count]) {
    std::array<int, count> blocklens{};
    std::array<MPI_Aint, count> offsets{};
    std::array<MPI_Datatype, count> types{};
    for (std::size_t i = 0; i < count; ++i) {
      blocklens[i] = fields[i].blocklen;
      offsets[i] = fields[i].offset_bytes;
      types[i] = fields[i].type;
    }
    return make(MPI_Type_create_struct, length(types), blocklens.data(), offsets.data(),
                types.data());
  }

 private:
  static int length(const auto& list) { return static_cast<int>(list.size()); }

  MPI_Datatype make(auto constructor, auto... arguments) {
    constructor(arguments..., &made_.emplace_back());
    return made_.back();
  }

  std::vector<MPI_Datatype> made_;
};

}  // namespace stridepack::benchmarks
