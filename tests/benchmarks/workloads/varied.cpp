#include <cstddef>
#include <cstdint>

#include "hand_loop.hpp"
#include "lists.hpp"
#include "workload.hpp"

namespace stridepack::benchmarks {
namespace {

Workload halo_x2() {
  const auto type = [](Types& t) {
    return t.subarray({44, 54, 100}, {40, 50, 2}, {2, 2, 2}, MPI_ORDER_C, MPI_DOUBLE);
  };
  return {"halo_x2_f64", type, 1, x_face_loops<8, 2>(44, 54, 100)};
}

/// In a Fortran array, whose first axis is x.
Workload halo_y4() {
  constexpr int nx = 45;
  constexpr int ny = 68;
  const auto type = [](Types& t) {
    return t.subarray({nx, ny, 88}, {37, 4, 80}, {4, 4, 4}, MPI_ORDER_FORTRAN, MPI_FLOAT);
  };
  const auto nest = [](auto copy) {
    for (Index z = 4; z < 84; ++z) {
      for (Index y = 4; y < 8; ++y) copy((z * ny + y) * nx + 4, 37);
    }
  };
  return {"halo_y4_f32", type, 1, loops<4>(nest)};
}

/// Two whole planes, so one run of bytes.
Workload halo_z2() {
  const auto type = [](Types& t) {
    return t.subarray({20, 52, 60}, {2, 52, 60}, {2, 0, 0}, MPI_ORDER_C, MPI_DOUBLE);
  };
  return {"halo_z2_f64", type, 1, loops<8>([](auto copy) { copy(2 * 52 * 60, 2 * 52 * 60); })};
}

/// One column from each of three 2-D fields, whose elements differ in width.
Workload halo_mixed_fields() {
  constexpr int ny = 700;
  constexpr int nx = 90;
  constexpr Index floats = ny * nx * 8;
  constexpr Index flags = floats + ny * nx * 4;
  const auto type = [](Types& t) {
    return t.structure({{1, 8, t.vector(ny, 1, nx, MPI_DOUBLE)},
                        {1, floats + 4, t.vector(ny, 1, nx, MPI_FLOAT)},
                        {1, flags + 1, t.vector(ny, 1, nx, MPI_UINT8_T)}});
  };
  const auto nest = [](auto copy) {
    for (Index y = 0; y < ny; ++y) copy((y * nx + 1) * 8, 8);
    for (Index y = 0; y < ny; ++y) copy(floats + (y * nx + 1) * 4, 4);
    for (Index y = 0; y < ny; ++y) copy(flags + y * nx + 1, 1);
  };
  return {"halo_mixed_fields", type, 1, loops<1>(nest)};
}

/// The diagonal of the 3 x 3 tensor in each cell of a box.
Workload tensor_diagonals() {
  const auto type = [](Types& t) {
    return t.subarray({20, 24, 16}, {18, 22, 6}, {1, 1, 1}, MPI_ORDER_C,
                      t.vector(3, 1, 4, MPI_DOUBLE));
  };
  const auto nest = [](auto copy) {
    for (Index z = 1; z < 19; ++z) {
      for (Index y = 1; y < 23; ++y) {
        for (Index x = 1; x < 7; ++x) {
          for (Index i = 0; i < 3; ++i) copy(((z * 24 + y) * 16 + x) * 9 + i * 4);
        }
      }
    }
  };
  return {"tensor_diagonals_f64", type, 1, loops<8>(nest)};
}

/// Process (1, 1) of a 2 x 3 grid. Its last block in each dimension is cut short.
Workload ragged_block_cyclic() {
  constexpr int rows = 400;
  constexpr int columns = 500;
  const auto type = [](Types& t) {
    return t.block_cyclic(4, {rows, columns}, 3, {2, 3}, MPI_FLOAT);
  };
  const auto nest = [](auto copy) {
    for (Index top = 3; top < rows; top += 6) {
      for (Index row = top; row < std::min<Index>(top + 3, rows); ++row) {
        Index column = 3;
        for (; column + 3 <= columns; column += 9) copy(row * columns + column, 3);
        copy(row * columns + column, columns - column);
      }
    }
  };
  return {"block_cyclic_3_f32", type, 1, loops<4>(nest)};
}

Workload upper_triangle() {
  constexpr int n = 150;
  Indices lengths;
  std::vector<MPI_Aint> starts_bytes;
  for (int row = 0; row < n; ++row) {
    lengths.push_back(n - row);
    starts_bytes.push_back(row * (n + 1) * 4);
  }
  const auto type = [=](Types& t) { return t.hindexed(lengths, starts_bytes, MPI_FLOAT); };
  const auto nest = [](auto copy) {
    for (Index row = 0; row < n; ++row) copy(row * (n + 1), n - row);
  };
  return {"upper_triangle_f32", type, 1, loops<4>(nest)};
}

Workload unsorted_list() {
  const Indices list = shuffled_indices(12000, 50000);
  const auto type = [=](Types& t) { return t.indexed_block(1, list, MPI_DOUBLE); };
  return {"unsorted_list_f64", type, 1, list_loops<8>(list)};
}

Workload ragged_list(const char* name, int count, int longest) {
  const Blocks blocks = ragged_blocks(count, longest);
  const auto type = [=](Types& t) { return t.indexed(blocks.lengths, blocks.starts, MPI_FLOAT); };
  const auto nest = [=](auto copy) {
    auto length = blocks.lengths.begin();
    for (const Index start : blocks.starts) copy(start, *length++);
  };
  return {name, type, 1, loops<4>(nest)};
}

/// The datatype lists the runs of a mask that is 60% set. The hand loop lists the cells, which is
/// faster than testing the mask.
Workload mask() {
  const Indices cells = ascending_indices(24000, 40000);
  Blocks runs;
  for (const int cell : cells) {
    if (runs.starts.empty() || runs.starts.back() + runs.lengths.back() != cell) {
      runs.starts.push_back(cell);
      runs.lengths.push_back(0);
    }
    ++runs.lengths.back();
  }
  const auto type = [=](Types& t) { return t.indexed(runs.lengths, runs.starts, MPI_DOUBLE); };
  return {"mask_f64", type, 1, list_loops<8>(cells)};
}

/// Ragged edges, a padded pitch, and nested vectors for a spelling.
Workload padded_transpose() {
  const auto type = [](Types& t) {
    return t.hvector(517, 1, 8, t.vector(301, 1, 520, MPI_DOUBLE));
  };
  return {"transpose_ragged_f64", type, 1, transpose_loops<8>(301, 517, 520), true};
}

/// 12-byte elements, 256 to a row of which 250 are used.
Workload vector_transpose() {
  const auto type = [](Types& t) {
    return t.contiguous(250, t.resized(12, t.vector(190, 3, 256 * 3, MPI_FLOAT)));
  };
  return {"transpose_3_f32", type, 1, transpose_loops<12>(190, 250, 256), true};
}

Workload nchw_to_nhwc() {
  constexpr int images = 4;
  constexpr int channels = 44;
  constexpr int side = 27;
  constexpr int pixels = side * side;
  const auto type = [](Types& t) {
    MPI_Datatype row = t.hvector(side, 1, 2, t.vector(channels, 1, pixels, MPI_UINT16_T));
    return t.hvector(images, 1, channels * pixels * 2, t.hvector(side, 1, side * 2, row));
  };
  const auto nest = [](auto copy) {
    for (Index image = 0; image < images; ++image) {
      for (Index pixel = 0; pixel < pixels; ++pixel) {
        for (Index c = 0; c < channels; ++c) copy((image * channels + c) * pixels + pixel);
      }
    }
  };
  return {"nchw_to_nhwc_u16", type, 1, loops<2>(nest), true};
}

/// The real parts and then the imaginary parts, spelled as a struct.
Workload split_complex() {
  constexpr int count = 30000;
  const auto type = [](Types& t) {
    MPI_Datatype parts = t.vector(count, 1, 2, MPI_FLOAT);
    return t.structure({{1, 0, parts}, {1, 4, parts}});
  };
  return {"deinterleave_2_f32", type, 1, deinterleave_loops<4, 2>(count), true};
}

Workload eight_tracks() {
  constexpr int frames = 11025;
  const auto type = [](Types& t) {
    return t.hvector(frames, 1, 2, t.vector(8, 1, frames, MPI_INT16_T));
  };
  return {"interleave_8_i16", type, 1, interleave_loops<2, 8>(frames), true};
}

Workload reversed() {
  constexpr int count = 50000;
  const auto type = [](Types& t) {
    return t.structure({{1, (count - 1) * 4, t.vector(count, 1, -1, MPI_FLOAT)}});
  };
  const auto nest = [](auto copy) {
    for (Index i = count - 1; i >= 0; --i) copy(i);
  };
  return {"reversed_f32", type, 1, loops<4>(nest)};
}

/// One colour of a camera's mosaic: every other pixel of every other row.
Workload bayer() {
  constexpr int height = 360;
  constexpr int width = 642;
  const auto type = [](Types& t) {
    return t.hvector(height / 2, 1, 2 * width, t.vector(width / 2, 1, 2, MPI_UINT8_T));
  };
  const auto nest = [](auto copy) {
    for (Index y = 0; y < height; y += 2) {
      for (Index x = 0; x < width; x += 2) copy(y * width + x);
    }
  };
  return {"bayer_red_u8", type, 1, loops<1>(nest)};
}

struct Sample {
  std::uint8_t status;
  float value;
  std::int16_t sensor;
  double time;
};

/// Every member, without the padding.
Workload padded_records() {
  constexpr int count = 7000;
  const auto type = [](Types& t) {
    return t.structure({{1, offsetof(Sample, status), MPI_UINT8_T},
                        {1, offsetof(Sample, value), MPI_FLOAT},
                        {1, offsetof(Sample, sensor), MPI_INT16_T},
                        {1, offsetof(Sample, time), MPI_DOUBLE}});
  };
  const auto nest = [](auto copy) {
    for (std::size_t at = 0; at < count * sizeof(Sample); at += sizeof(Sample)) {
      copy(at + offsetof(Sample, status), 1);
      copy(at + offsetof(Sample, value), 4);
      copy(at + offsetof(Sample, sensor), 2);
      copy(at + offsetof(Sample, time), 8);
    }
  };
  return {"records_padded", type, count, loops<1>(nest)};
}

struct Body {
  double position[3];
  double force[3];
  float velocity[3];
  float charge;
  std::int64_t id;
  std::int16_t species;
};

/// Four members, not in the order of memory.
MPI_Datatype body_type(Types& t) {
  return t.resized(sizeof(Body), t.structure({{1, offsetof(Body, id), MPI_INT64_T},
                                              {3, offsetof(Body, position), MPI_DOUBLE},
                                              {3, offsetof(Body, velocity), MPI_FLOAT},
                                              {1, offsetof(Body, species), MPI_INT16_T}}));
}

void copy_body(auto& copy, Index index) {
  const std::size_t at = index * sizeof(Body);
  copy(at + offsetof(Body, id), 8);
  copy(at + offsetof(Body, position), 24);
  copy(at + offsetof(Body, velocity), 12);
  copy(at + offsetof(Body, species), 2);
}

Workload strided_records() {
  const auto type = [](Types& t) { return t.vector(1500, 1, 3, body_type(t)); };
  const auto nest = [](auto copy) {
    for (Index i = 0; i < 1500; ++i) copy_body(copy, 3 * i);
  };
  return {"records_strided", type, 1, loops<1>(nest)};
}

Workload listed_records() {
  const Indices leaving = ascending_indices(2500, 20000);
  const auto type = [=](Types& t) { return t.indexed_block(1, leaving, body_type(t)); };
  const auto nest = [=](auto copy) {
    for (const Index index : leaving) copy_body(copy, index);
  };
  return {"records_by_list", type, 1, loops<1>(nest)};
}

Workload tiny_corner() {
  const auto type = [](Types& t) {
    return t.subarray({20, 20, 20}, {2, 2, 2}, {2, 2, 2}, MPI_ORDER_C, MPI_FLOAT);
  };
  const auto nest = [](auto copy) {
    for (Index z = 2; z < 4; ++z) {
      for (Index y = 2; y < 4; ++y) copy((z * 20 + y) * 20 + 2, 2);
    }
  };
  return {"tiny_corner", type, 1, loops<4>(nest)};
}

}  // namespace

std::vector<Workload> varied_workloads() {
  return {
      halo_x2(),
      halo_y4(),
      halo_z2(),
      halo_mixed_fields(),
      tensor_diagonals(),
      ragged_block_cyclic(),
      upper_triangle(),
      unsorted_list(),
      ragged_list("ragged_list_f32", 10000, 7),
      ragged_list("ragged_runs_f32", 3000, 14),
      mask(),
      by_columns<1>("transpose_pow2_u8", 512, 1024, MPI_UINT8_T,
                    transpose_loops<1>(512, 1024, 1024)),
      padded_transpose(),
      vector_transpose(),
      nchw_to_nhwc(),
      split_complex(),
      by_columns<1>("interleave_4_u8", 4, 320 * 240, MPI_UINT8_T,
                    interleave_loops<1, 4>(320 * 240)),
      by_columns<8>("deinterleave_5_f64", 6001, 5, MPI_DOUBLE, deinterleave_loops<8, 5>(6001)),
      eight_tracks(),
      {"rgb_of_rgba_u8", [](Types& t) { return t.vector(90000, 3, 4, MPI_UINT8_T); }, 1,
       channel_loops<1, 4, 3>(90000)},
      {"every_third_f64", [](Types& t) { return t.resized(24, MPI_DOUBLE); }, 15000,
       channel_loops<8, 3>(15000)},
      reversed(),
      bayer(),
      padded_records(),
      strided_records(),
      listed_records(),
      tiny_corner(),
      {"rows_200_of_520_48m", [](Types& t) { return t.vector(250000, 25, 65, MPI_DOUBLE); }, 1,
       strided_loops<8, 25>(250000, 65)},
  };
}

}  // namespace stridepack::benchmarks
