// The group "halo": the ghosts of a grid that is cut in two along one axis.
#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "pair.hpp"
#include "solver_groups.hpp"
#include "stridepack/mpi.hpp"
#include "stridepack/stridepack.hpp"

namespace stridepack::benchmarks {
namespace {

using Triple = std::array<int, 3>;
enum : std::uint8_t { z, y, x };

struct HaloShape {
  Triple cells;  ///< Of each rank. An axis of one cell has no ghosts.
  int fields;
  int cut;
  Triple periodic = {1, 1, 1};
};

/// As a careful solver does it: axis by axis, so that the corners need no messages of their own,
/// and with loops that know the width. An axis that is not cut wraps around without MPI.
template <class T, int width, int components>
class HaloSolver {
 public:
  HaloSolver(const HaloShape& shape, int rank) : shape_(shape), rank_(rank) {
    Triple ranks = {1, 1, 1};
    ranks[shape.cut] = 2;
    MPI_Cart_create(MPI_COMM_WORLD, 3, ranks.data(), shape.periodic.data(), 0, &cart_);
    MPI_Cart_shift(cart_, shape.cut, 1, &neighbours_[0], &neighbours_[1]);
    for (const int axis : {z, y, x}) {
      ghosts_[axis] = shape.cells[axis] == 1 ? 0 : width;
      lengths_[axis] = shape.cells[axis] + 2 * ghosts_[axis];
      // The ghosts along faster axes have been filled by then.
      face_[axis] = axis > shape.cut ? lengths_[axis] : shape.cells[axis];
    }
    face_[shape.cut] = width;
    const Triple origin = {0, 0, 0};
    face_type_ = mpi::export_type(subarray(lengths_, face_, origin, Order::c, of<Cell>()));
    for (int field = 0; field < shape.fields; ++field) {
      own_.emplace_back(lengths_[z] * lengths_[y] * lengths_[x]);
      shared_.push_back(mpi::allocate<Cell>(own_[0].size()));
    }
    for (auto& buffer : buffers_) buffer.resize(shape.fields * face_[z] * face_[y] * face_[x]);
  }
  HaloSolver(const HaloSolver&) = delete;
  HaloSolver& operator=(const HaloSolver&) = delete;
  ~HaloSolver() { MPI_Comm_free(&cart_); }

  void race(const PairRace& race) {
    mpi::Halo halo = plan(own_);
    mpi::Halo shared = plan(shared_);
    mpi::Halo forced = through_mpi([&] { return plan(own_); });
    race.note("bytes", static_cast<double>(2 * buffers_[0].size() * sizeof(Cell)));
    race.run({checked("hand", own_, [&] { step(&HaloSolver::swap_packed); }),
              checked("typed", own_, [&] { step(&HaloSolver::swap_typed); }),
              checked("stridepack", own_, [&] { halo.exchange(); }),
              checked("shared", shared_, [&] { shared.exchange(); }),
              checked("forced", own_, [&] { forced.exchange(); }),
              {"rewrite", [&] { rewrite_faces(own_); }}});
  }

 private:
  using Cell = std::array<T, components>;

  mpi::Halo plan(auto& arrays) const {
    const Layout layout(sizeof(T) == 4 ? Dtype::float32 : Dtype::float64,
                        {lengths_[z], lengths_[y], lengths_[x], components});
    std::vector<stridepack::Field> fields;
    fields.reserve(arrays.size());
    for (auto& array : arrays) fields.emplace_back(View(array, layout));
    return {cart_, fields, {.width = {ghosts_[z], ghosts_[y], ghosts_[x]}}};
  }

  void step(void (HaloSolver::*swap)()) {
    for (const int axis : {x, y, z}) {
      if (axis == shape_.cut) {
        (this->*swap)();
      } else if (shape_.periodic[axis] != 0 && ghosts_[axis] != 0) {
        for (auto& array : own_) wrap(array.data(), axis);
      }
    }
  }

  [[nodiscard]] std::ptrdiff_t index(int k, int j, int i) const {
    return (std::ptrdiff_t{k} * lengths_[y] + j) * lengths_[x] + i;
  }

  void wrap(Cell* cells, int axis) const {
    const auto [nz, ny, nx] = shape_.cells;
    const auto both_ends = [](Cell* first, std::ptrdiff_t inner, std::ptrdiff_t ghosts) {
      std::memcpy(first, first + inner, ghosts * sizeof(Cell));
      std::memcpy(first + inner + ghosts, first + ghosts, ghosts * sizeof(Cell));
    };
    if (axis == z) return both_ends(cells, index(nz, 0, 0), index(width, 0, 0));
    for (int k = ghosts_[z]; k < ghosts_[z] + nz; ++k) {
      if (axis == y) {
        both_ends(cells + index(k, 0, 0), index(0, ny, 0), index(0, width, 0));
        continue;
      }
      Cell* row = cells + index(k, ghosts_[y], 0);
      for (int j = 0; j < ny; ++j, row += nx + 2 * width) both_ends(row, nx, width);
    }
  }

  /// Where the face that is sent to a side starts, or the one that is received from it.
  [[nodiscard]] std::ptrdiff_t face_start(int side, bool received) const {
    Triple at = {};
    for (int axis = 0; axis < shape_.cut; ++axis) at[axis] = ghosts_[axis];
    at[shape_.cut] = side * shape_.cells[shape_.cut] + ((side == 1) == received ? width : 0);
    return index(at[z], at[y], at[x]);
  }

  /// Both sides in one pass, since along x they share cache lines.
  template <bool unpacks>
  void move_faces() {
    const std::array starts = {face_start(0, unpacks), face_start(1, unpacks)};
    const std::array open = {neighbours_[0] != MPI_PROC_NULL, neighbours_[1] != MPI_PROC_NULL};
    const std::array packed = {buffers_[unpacks ? 2 : 0].data(), buffers_[unpacks ? 3 : 1].data()};
    const auto move_rows = [&](auto count) {
      const auto [planes, rows, columns] = face_;
      const int pitch = lengths_[x];
      std::ptrdiff_t done = 0;
      for (auto& array : own_) {
        for (int k = 0; k < planes; ++k) {
          Cell* row = array.data() + index(k, 0, 0);
          for (int j = 0; j < rows; ++j, row += pitch, done += count) {
            for (const int side : {0, 1}) {
              if (!open[side]) continue;
              Cell* const ends[] = {packed[side] + done, row + starts[side]};
              std::memcpy(ends[unpacks], ends[!unpacks], count * sizeof(Cell));
            }
          }
        }
      }
    };
    if (shape_.cut == x) return move_rows(std::integral_constant<int, width>());
    move_rows(face_[x]);
  }

  /// All fields in one message for each side.
  void swap_packed() {
    std::array<MPI_Request, 4> requests;
    const int bytes = static_cast<int>(buffers_[0].size() * sizeof(Cell));
    for (const int side : {0, 1}) {
      MPI_Irecv(buffers_[2 + side].data(), bytes, MPI_BYTE, neighbours_[side], 1 - side, cart_,
                &requests[2 + side]);
    }
    move_faces<false>();
    for (const int side : {0, 1}) {
      MPI_Isend(buffers_[side].data(), bytes, MPI_BYTE, neighbours_[side], side, cart_,
                &requests[side]);
    }
    MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
    move_faces<true>();
  }

  /// Across z, that sends whole planes in place.
  void swap_typed() {
    requests_.clear();
    for (const bool received : {true, false}) {
      for (auto& array : own_) {
        for (const int side : {0, 1}) {
          Cell* const face = array.data() + face_start(side, received);
          MPI_Request* const request = &requests_.emplace_back();
          if (received) {
            MPI_Irecv(face, 1, face_type_.get(), neighbours_[side], 1 - side, cart_, request);
          } else {
            MPI_Isend(face, 1, face_type_.get(), neighbours_[side], side, cart_, request);
          }
        }
      }
    }
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  }

  /// Calls `visit(cell, value, is_ghost)`, with the value 0 beyond a wall.
  void for_each_cell(auto& arrays, const auto& visit) const {
    std::array<std::vector<int>, 3> global;
    for (const int axis : {z, y, x}) {
      const int total = shape_.cells[axis] * (axis == shape_.cut ? 2 : 1);
      for (int i = 0; i < lengths_[axis]; ++i) {
        const int at = i - ghosts_[axis] + (axis == shape_.cut ? rank_ * shape_.cells[axis] : 0);
        global[axis].push_back(shape_.periodic[axis] != 0 ? (at + total) % total
                                                          : (at < total ? at : -1));
      }
    }
    const auto is_ghost = [&](int axis, int i) {
      return i < ghosts_[axis] || i >= ghosts_[axis] + shape_.cells[axis];
    };
    for (int field = 0; auto& array : arrays) {
      Cell* cell = array.data();
      for (int k = 0; k < lengths_[z]; ++k) {
        for (int j = 0; j < lengths_[y]; ++j) {
          for (int i = 0; i < lengths_[x]; ++i) {
            const Triple at = {global[z][k], global[y][j], global[x][i]};
            const int value = 1 + field + 7 * (at[z] * 4099 + at[y] * 521 + at[x]);
            visit(*cell++, T(std::ranges::min(at) < 0 ? 0 : value),
                  is_ghost(z, k) || is_ghost(y, j) || is_ghost(x, i));
          }
        }
      }
      ++field;
    }
  }

  void rewrite_faces(auto& arrays) const {
    const std::array starts = {face_start(0, false), face_start(1, false)};
    for (auto& array : arrays) {
      for (int k = 0; k < face_[z]; ++k) {
        for (int j = 0; j < face_[y]; ++j) {
          Cell* const row = array.data() + index(k, j, 0);
          for (const auto start : starts) rewrite(std::span(row + start, face_[x]));
        }
      }
    }
  }

  Contestant checked(const char* name, auto& arrays, const auto& exchange) const {
    const Contestant contestant(name, [this, &arrays, exchange] {
      rewrite_faces(arrays);
      exchange();
    });
    for_each_cell(arrays, [](Cell& cell, T value, bool ghost) { cell.fill(ghost ? 0 : value); });
    contestant.repeat(1);
    for_each_cell(arrays, [&](const Cell& cell, T value, bool /*ghost*/) {
      if (cell.front() == value && cell.back() == value) return;
      throw std::runtime_error(contestant.name + " leaves other ghosts");
    });
    return contestant;
  }

  HaloShape shape_;
  int rank_;
  MPI_Comm cart_ = MPI_COMM_NULL;
  std::array<int, 2> neighbours_{};
  Triple ghosts_{};
  Triple lengths_{};
  Triple face_{};
  mpi::Type face_type_;
  std::vector<std::vector<Cell>> own_;
  std::vector<mpi::SharedVector<Cell>> shared_;
  std::array<std::vector<Cell>, 4> buffers_;  ///< Sent to each side, and received from each.
  std::vector<MPI_Request> requests_;
};

template <class T = double, int width = 1, int components = 1>
void add_halo(const std::string& name, HaloShape shape) {
  add_pair_race("halo/" + name, [shape](const PairRace& race) {
    HaloShape sized = shape;
    for (int& cells : sized.cells) cells = race.timed() ? cells : std::min(cells, 20);
    HaloSolver<T, width, components>(sized, race.rank()).race(race);
  });
}

}  // namespace

void add_halo_races() {
  for (const int cut : {z, y, x}) {
    for (const int fields : {1, 5}) {
      for (const int n : {16, 32, 64, 128, 256}) {
        add_halo(fmt::format("cut_across_{}/{}_of_{}", "zyx"[cut], fields, n),
                 {{n, n, n}, fields, cut});
      }
    }
  }
  add_halo<double, 2>("varied/channel_3_of_48x96x192_width_2", {{48, 96, 192}, 3, y, {1, 0, 1}});
  add_halo<float, 4>("varied/seismic_9_of_100_f32_width_4", {{100, 100, 100}, 9, x, {0, 0, 0}});
  add_halo<float, 3>("varied/weather_12_of_40x90x70_f32_width_3", {{40, 90, 70}, 12, y, {0, 1, 1}});
  add_halo<double, 1, 19>("varied/lattice_40_of_19_components", {{40, 40, 40}, 1, z});
  add_halo<double, 2, 5>("varied/euler_24_of_5_components_width_2", {{24, 24, 24}, 1, x});
  add_halo<double, 2>("varied/plane_3_of_1000_width_2", {{1, 1000, 1000}, 3, x});
  add_halo<float>("varied/plane_1_of_200_f32", {{1, 200, 200}, 1, y, {0, 0, 0}});
  add_halo("varied/box_2_of_75_with_walls", {{75, 75, 75}, 2, z, {0, 0, 0}});
}

}  // namespace stridepack::benchmarks
