// The workloads named after NAS LU, MILC, WRF, LAMMPS, SPECFEM and FFT have the shapes of those
// applications' exchanges.
#include "hand_loop.hpp"
#include "lists.hpp"
#include "workload.hpp"

namespace stridepack::benchmarks {
namespace {

template <Index width, int depth>
Workload halo_x(const char* name, MPI_Datatype element) {
  constexpr int n = 64 + 2 * depth;
  return {.name = name,
          .type =
              [=](Types& t) {
                return t.subarray({n, n, n}, {64, 64, depth}, {depth, depth, depth}, MPI_ORDER_C,
                                  element);
              },
          .by_hand = x_face_loops<width, depth>(n, n, n)};
}

Workload halo_y() {
  const auto type = [](Types& t) {
    return t.subarray({66, 66, 66}, {64, 1, 64}, {1, 1, 1}, MPI_ORDER_C, MPI_DOUBLE);
  };
  const auto nest = [](auto copy) {
    for (Index z = 1; z < 65; ++z) copy(z * 66 * 66 + 66 + 1, 64);
  };
  return {"halo_y_f64", type, 1, loops<8>(nest)};
}

Workload halo_x_as_list() {
  Indices cells;
  for (int z = 1; z < 65; ++z) {
    for (int y = 1; y < 65; ++y) cells.push_back((z * 66 + y) * 66 + 1);
  }
  const Indices ones(cells.size(), 1);
  const auto type = [=](Types& t) { return t.indexed(ones, cells, MPI_DOUBLE); };
  return {"halo_x_as_list", type, 1, x_face_loops<8, 1>(66, 66, 66)};
}

/// Five variables to a cell.
Workload nas_lu() {
  const auto type = [](Types& t) { return t.vector(1024, 1, 35, t.contiguous(5, MPI_DOUBLE)); };
  return {"nas_lu_y", type, 1, strided_loops<40>(1024, 35)};
}

/// Vectors of three complex floats, on the even and then the odd sites of a lattice.
Workload milc() {
  constexpr int sites = 16 * 512;
  const auto type = [](Types& t) {
    return t.hvector(2, 1, sites * 24, t.vector(16, 32, 512, t.contiguous(6, MPI_FLOAT)));
  };
  const auto nest = [](auto copy) {
    for (Index parity = 0; parity < 2; ++parity) {
      for (Index slice = 0; slice < 16; ++slice) copy(parity * sites + slice * 512, 32);
    }
  };
  return {"milc_su3", type, 1, loops<24>(nest)};
}

/// A halo three cells wide, from two surface fields and three fields of 35 levels.
Workload wrf() {
  constexpr int ny = 48;
  constexpr int nx = 54;
  constexpr int levels = 35;
  constexpr Index surface = ny * nx;
  const auto type = [](Types& t) {
    MPI_Datatype flat = t.subarray({ny, nx}, {ny - 6, 3}, {3, 3}, MPI_ORDER_C, MPI_FLOAT);
    MPI_Datatype tall =
        t.subarray({ny, levels, nx}, {ny - 6, levels, 3}, {3, 0, 3}, MPI_ORDER_C, MPI_FLOAT);
    constexpr MPI_Aint bytes = surface * 4;
    return t.structure({{1, 0, flat},
                        {1, bytes, flat},
                        {1, 2 * bytes, tall},
                        {1, (2 + levels) * bytes, tall},
                        {1, (2 + 2 * levels) * bytes, tall}});
  };
  const auto nest = [](auto copy) {
    Index field = 0;
    for (const Index height : {1, 1, levels, levels, levels}) {
      for (Index row = 3 * height; row < (ny - 3) * height; ++row) copy(field + row * nx + 3, 3);
      field += height * surface;
    }
  };
  return {"wrf_x", type, 1, loops<4>(nest)};
}

/// The atoms near a border, from an array of positions and five arrays of scalars.
Workload lammps() {
  constexpr int atoms = 32000;
  const Indices sent = ascending_indices(3000, atoms);
  const auto type = [=](Types& t) {
    MPI_Datatype positions = t.indexed_block(1, sent, t.contiguous(3, MPI_DOUBLE));
    MPI_Datatype scalars = t.indexed_block(1, sent, MPI_DOUBLE);
    constexpr MPI_Aint bytes = atoms * 8;
    return t.structure({{1, 0, positions},
                        {1, 3 * bytes, scalars},
                        {1, 4 * bytes, scalars},
                        {1, 5 * bytes, scalars},
                        {1, 6 * bytes, scalars},
                        {1, 7 * bytes, scalars}});
  };
  const auto nest = [=](auto copy) {
    for (const Index atom : sent) copy(3 * atom, 3);
    for (Index array = 3; array < 8; ++array) {
      for (const Index atom : sent) copy(array * atoms + atom);
    }
  };
  return {"lammps_full", type, 1, loops<8>(nest)};
}

/// The mesh points on an interface.
template <int components>
Workload specfem(const char* name) {
  const Indices points = ascending_indices(8000, 90000);
  const auto type = [=](Types& t) {
    return t.indexed_block(1, points,
                           components == 1 ? MPI_FLOAT : t.contiguous(components, MPI_FLOAT));
  };
  return {name, type, 1, list_loops<4 * components>(points)};
}

/// The position, identifier and kind of each 64-byte particle.
Workload particles() {
  constexpr int count = 4000;
  const auto type = [](Types& t) {
    return t.resized(64, t.structure({{3, 0, MPI_DOUBLE}, {1, 48, MPI_INT}, {1, 56, MPI_CHAR}}));
  };
  const auto nest = [](auto copy) {
    for (Index record = 0; record < count * 64; record += 64) {
      copy(record, 24);
      copy(record + 48, 4);
      copy(record + 56, 1);
    }
  };
  return {"particles", type, count, loops<1>(nest)};
}

Workload double_int() {
  const auto type = [](Types& t) { return t.structure({{1, 0, MPI_DOUBLE}, {1, 8, MPI_INT}}); };
  return {"double_int", type, 10000, channel_loops<1, 16, 12>(10000)};
}

template <Index width>
Workload first_of_two(const char* name, int frames, MPI_Datatype element) {
  const auto type = [=](Types& t) { return t.vector(frames, 1, 2, element); };
  return {name, type, 1, channel_loops<width, 2>(frames)};
}

Workload lower_triangle() {
  constexpr int n = 200;
  Blocks rows;
  for (int row = 0; row < n; ++row) {
    rows.lengths.push_back(row + 1);
    rows.starts.push_back(row * n);
  }
  const auto type = [=](Types& t) { return t.indexed(rows.lengths, rows.starts, MPI_DOUBLE); };
  const auto nest = [](auto copy) {
    for (Index row = 0; row < n; ++row) copy(row * n, row + 1);
  };
  return {"triangle_f64", type, 1, loops<8>(nest)};
}

Workload block_cyclic() {
  constexpr int n = 512;
  const auto type = [](Types& t) { return t.block_cyclic(0, {n, n}, 4, {2, 2}, MPI_DOUBLE); };
  const auto nest = [](auto copy) {
    for (Index local_row = 0; local_row < n / 2; ++local_row) {
      const Index row = local_row / 4 * 8 + local_row % 4;
      for (Index column = 0; column < n; column += 8) copy(row * n + column, 4);
    }
  };
  return {"block_cyclic_f64", type, 1, loops<8>(nest)};
}

}  // namespace

std::vector<Workload> standard_workloads() {
  return {
      halo_x<8, 1>("halo_x_f64", MPI_DOUBLE),
      halo_x<4, 3>("halo_x3_f32", MPI_FLOAT),
      halo_y(),
      halo_x_as_list(),
      nas_lu(),
      milc(),
      wrf(),
      lammps(),
      specfem<1>("specfem_oc"),
      specfem<3>("specfem_cm"),
      by_columns<16>("fft_c128", 512, 512, MPI_C_DOUBLE_COMPLEX,
                     transpose_loops<16>(512, 512, 512)),
      by_columns<4>("transpose_f32", 1000, 1000, MPI_FLOAT, transpose_loops<4>(1000, 1000, 1000)),
      by_columns<1>("hwc_to_chw_u8", 512 * 512, 3, MPI_UINT8_T,
                    deinterleave_loops<1, 3>(512 * 512)),
      particles(),
      double_int(),
      first_of_two<4>("every_other_f32", 32768, MPI_FLOAT),
      first_of_two<2>("one_channel_i16", 48000, MPI_INT16_T),
      lower_triangle(),
      block_cyclic(),
      {"tiny_column", [](Types& t) { return t.vector(16, 1, 16, MPI_DOUBLE); }, 1,
       strided_loops<8>(16, 16)},
      {"contiguous_1m", [](Types& t) { return t.contiguous(131072, MPI_DOUBLE); }, 1,
       loops<8>([](auto copy) { copy(0, 131072); })},
      {"rows_1k_of_4k_64m", [](Types& t) { return t.vector(65536, 256, 1024, MPI_FLOAT); }, 1,
       strided_loops<4, 256>(65536, 1024)},
  };
}

}  // namespace stridepack::benchmarks
