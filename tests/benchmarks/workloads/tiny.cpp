// Messages of a few blocks.
#include "hand_loop.hpp"

namespace stridepack::benchmarks {
namespace {

Workload corner() {
  const auto type = [](Types& t) {
    return t.subarray({34, 34, 34}, {3, 3, 3}, {3, 3, 3}, MPI_ORDER_C, MPI_DOUBLE);
  };
  const auto nest = [](auto copy) {
    for (Index z = 3; z < 6; ++z) {
      for (Index y = 3; y < 6; ++y) copy((z * 34 + y) * 34 + 3, 3);
    }
  };
  return {"corner_3x3x3_f64", type, 1, loops<8>(nest)};
}

template <int count>
Workload records(const char* name) {
  const auto type = [](Types& t) {
    return t.resized(64, t.structure({{3, 0, MPI_DOUBLE}, {1, 48, MPI_INT}, {1, 56, MPI_SHORT}}));
  };
  const auto nest = [](auto copy) {
    for (Index at = 0; at < Index{64} * count; at += 64) {
      copy(at, 24);
      copy(at + 48, 4);
      copy(at + 56, 2);
    }
  };
  return {name, type, count, loops<1>(nest)};
}

}  // namespace

std::vector<Workload> tiny_workloads() {
  const Indices list = {41, 3, 17, 29, 8, 55, 60};
  return {
      {"three_f64", [](Types& t) { return t.contiguous(3, MPI_DOUBLE); }, 1,
       loops<8>([](auto copy) { copy(0, 3); })},
      {"column_4_f32", [](Types& t) { return t.vector(4, 1, 10, MPI_FLOAT); }, 1,
       strided_loops<4>(4, 10)},
      {"column_16_f64", [](Types& t) { return t.vector(16, 1, 18, MPI_DOUBLE); }, 1,
       strided_loops<8>(16, 18)},
      {"column_50_f64", [](Types& t) { return t.vector(50, 1, 52, MPI_DOUBLE); }, 1,
       strided_loops<8>(50, 52)},
      {"list_7_f64", [=](Types& t) { return t.indexed_block(1, list, MPI_DOUBLE); }, 1,
       list_loops<8>(list)},
      corner(),
      records<1>("one_record"),
      records<5>("five_records"),
  };
}

}  // namespace stridepack::benchmarks
