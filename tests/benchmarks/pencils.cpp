// The group "redistribution": the transposes of a distributed FFT. An array [z][y][x] that is cut
// across z becomes one that is cut across y, as [z][y][x] again or, for pencils along z, [y][x][z].
#include <mpi.h>

#include <algorithm>
#include <array>
#include <complex>
#include <stdexcept>
#include <vector>

#include "pair.hpp"
#include "solver_groups.hpp"
#include "stridepack/mpi.hpp"
#include "stridepack/stridepack.hpp"

namespace stridepack::benchmarks {
namespace {

using std::int64_t;

struct PencilShape {
  int64_t nz;  ///< Even, as is `ny`.
  int64_t ny;
  int64_t nx;
  bool transposes;
};

template <class From, class To>
class PencilSolver {
 public:
  PencilSolver(const PencilShape& shape, int rank)
      : shape_(shape),
        rank_(rank),
        planes_(shape.nz / 2),
        row_(shape.ny / 2 * shape.nx),
        slab_(2 * planes_ * row_),
        pencils_(slab_.size()),
        shared_slab_(mpi::allocate<From>(slab_.size())),
        outgoing_(planes_ * row_),
        incoming_(shape.transposes ? outgoing_.size() : 0) {
    for (int64_t i = 0; i < std::ssize(slab_); ++i) {
      slab_[i] = shared_slab_[i] = value(rank * std::ssize(slab_) + i);
    }
  }

  void race(const PairRace& race) {
    mpi::Redistribution own = plan(slab_);
    mpi::Redistribution shared = plan(shared_slab_);
    mpi::Redistribution forced = through_mpi([&] { return plan(slab_); });
    const mpi::Type sent = mpi::export_type(block(2 * row_, 1, row_));
    const mpi::Type received = mpi::export_type(shape_.transposes ? block(1, shape_.nz, planes_)
                                                                  : block(row_, 1, planes_ * row_));
    std::vector<To> cast(std::is_same_v<From, To> ? 0 : slab_.size());
    const auto by_datatypes = [&] {
      std::copy_n(slab_.begin(), cast.size(), cast.begin());
      const void* const from = cast.empty() ? static_cast<void*>(slab_.data()) : cast.data();
      MPI_Alltoall(from, 1, sent.get(), pencils_.data(), 1, received.get(), MPI_COMM_WORLD);
    };
    race.note("bytes", static_cast<double>(slab_.size() * sizeof(From)));
    race.run({checked("hand", slab_, [&] { by_hand(); }),
              checked("typed", slab_, by_datatypes),
              checked("stridepack", slab_, [&] { own.run(); }),
              checked("shared", shared_slab_, [&] { shared.run(); }),
              checked("forced", slab_, [&] { forced.run(); }),
              {"rewrite", [&] { rewrite(std::span(slab_)); }}});
  }

 private:
  static From value(int64_t index) { return From(static_cast<float>(index % 1'000'003)); }

  mpi::Redistribution plan(auto& slab) {
    const auto [nz, ny, nx, transposes] = shape_;
    const View to = transposes ? View::of(pencils_, {ny / 2, nx, nz}).permute({2, 0, 1})
                               : View::of(pencils_, {nz, ny / 2, nx});
    return {MPI_COMM_WORLD,
            View::of(slab, {planes_, ny, nx}),
            {rank_ * planes_, 0, 0},
            to,
            {0, rank_ * ny / 2, 0}};
  }

  /// What one rank has for another, with the next rank's `extent` elements further on.
  [[nodiscard]] Datatype block(int64_t plane_stride, int64_t stride, int64_t extent) const {
    const Datatype row =
        stride == 1 ? contiguous(row_, of<To>()) : vector(row_, 1, stride, of<To>());
    return resized(0, extent * sizeof(To), hvector(planes_, 1, plane_stride * sizeof(To), row));
  }

  /// The rank's own block is copied while the other travels, and that arrives in place if it can.
  void by_hand() {
    const int peer = 1 - rank_;
    const int bytes = static_cast<int>(outgoing_.size() * sizeof(To));
    To* const arriving = shape_.transposes ? incoming_.data() : &pencils_[peer * planes_ * row_];
    std::array<MPI_Request, 2> requests;
    MPI_Irecv(arriving, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[0]);
    copy_rows(&slab_[peer * row_], outgoing_.data());
    MPI_Isend(outgoing_.data(), bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[1]);
    if (shape_.transposes) transpose(&slab_[rank_ * row_], 2 * row_, &pencils_[rank_ * planes_]);
    if (!shape_.transposes) copy_rows(&slab_[rank_ * row_], &pencils_[rank_ * planes_ * row_]);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    if (shape_.transposes) transpose(arriving, row_, &pencils_[peer * planes_]);
  }

  void copy_rows(const From* from, To* to) const {
    for (int64_t k = 0; k < planes_; ++k) std::copy_n(from + 2 * k * row_, row_, to + k * row_);
  }

  /// In tiles of 256 bytes a side.
  void transpose(const auto* from, int64_t pitch, To* to) const {
    constexpr int64_t tile = 256 / sizeof(To);
    const int64_t nz = shape_.nz;
    for (int64_t column = 0; column < row_; column += tile) {
      for (int64_t plane = 0; plane < planes_; plane += tile) {
        const int64_t last_plane = std::min(plane + tile, planes_);
        for (int64_t i = column, end = std::min(column + tile, row_); i < end; ++i) {
          for (int64_t k = plane; k < last_plane; ++k) to[i * nz + k] = To(from[k * pitch + i]);
        }
      }
    }
  }

  Contestant checked(const char* name, std::span<From> slab, const auto& step) {
    const Contestant contestant(name, [slab, step] {
      rewrite(slab);
      step();
    });
    std::ranges::fill(pencils_, To(-1));
    contestant.repeat(1);
    for (int64_t at = 0; at < std::ssize(pencils_); ++at) {
      const int64_t k = shape_.transposes ? at % shape_.nz : at / row_;
      const int64_t i = shape_.transposes ? at / shape_.nz : at % row_;
      if (pencils_[at] == To(value((2 * k + rank_) * row_ + i))) continue;
      throw std::runtime_error(contestant.name + " leaves other cells");
    }
    return contestant;
  }

  PencilShape shape_;
  int rank_;
  int64_t planes_;  ///< Of a slab.
  int64_t row_;     ///< The elements of a plane that go to one rank.
  std::vector<From> slab_;
  std::vector<To> pencils_;
  mpi::SharedVector<From> shared_slab_;
  std::vector<To> outgoing_;
  std::vector<To> incoming_;
};

template <class From = std::complex<double>, class To = From>
void add_pencils(const std::string& name, PencilShape shape) {
  add_pair_race("redistribution/" + name, [shape](const PairRace& race) {
    PencilShape sized = shape;
    for (int64_t* length : {&sized.nz, &sized.ny, &sized.nx}) {
      if (!race.timed()) *length = std::min<int64_t>(*length, 50);
    }
    PencilSolver<From, To>(sized, race.rank()).race(race);
  });
}

}  // namespace

void add_pencil_races() {
  for (const bool transposes : {false, true}) {
    for (const int n : {64, 100, 128, 200, 256, 400}) {
      add_pencils((transposes ? "z_fastest/" : "same_order/") + std::to_string(n),
                  {n, n, n, transposes});
    }
  }
  add_pencils<std::complex<float>>("varied/c64_192x160x97_z_fastest", {192, 160, 97, true});
  add_pencils<double>("varied/f64_32x32x32_z_fastest", {32, 32, 32, true});
  add_pencils<double>("varied/f64_600x40x30", {600, 40, 30, false});
  add_pencils<float>("varied/f32_matrix_1000_transposed", {1000, 1000, 1, true});
  add_pencils<float>("varied/f32_matrix_6000_transposed", {6000, 6000, 1, true});
  add_pencils<float>("varied/f32_matrix_4096_resharded", {4096, 4096, 1, false});
  add_pencils<double, float>("varied/f64_to_f32_160", {160, 160, 160, false});
  add_pencils<double, float>("varied/f64_to_f32_160_z_fastest", {160, 160, 160, true});
}

}  // namespace stridepack::benchmarks
