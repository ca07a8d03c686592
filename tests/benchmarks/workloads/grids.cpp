#include <array>
#include <string>

#include "hand_loop.hpp"
#include "workload.hpp"

namespace stridepack::benchmarks {

std::vector<Workload> grid_workloads() {
  std::vector<Workload> all;
  using Cells = std::array<int, 3>;
  for (const Cells cells : {Cells{16, 16, 16}, Cells{37, 37, 37}, Cells{90, 90, 90},
                            Cells{200, 200, 200}, Cells{256, 256, 512}, Cells{512, 512, 512}}) {
    // With one layer of ghosts.
    const int nz = cells[0] + 2;
    const int ny = cells[1] + 2;
    const int nx = cells[2] + 2;
    const std::string name = std::to_string(cells[0]) + (nx == nz ? "" : "_long");
    const auto face = [=](int rows, int columns) {
      return [=](Types& t) {
        return t.subarray({nz, ny, nx}, {nz - 2, rows, columns}, {1, 1, 1}, MPI_ORDER_C,
                          MPI_DOUBLE);
      };
    };
    all.push_back({"x_" + name, face(ny - 2, 1), 1, x_face_loops<8, 1>(nz, ny, nx)});
    all.push_back({"y_" + name, face(1, nx - 2), 1, loops<8>([=](auto copy) {
                     for (Index z = 1; z < nz - 1; ++z) copy((z * ny + 1) * nx + 1, nx - 2);
                   })});
  }
  return all;
}

}  // namespace stridepack::benchmarks
