#include "cuda/bench/workloads.hpp"

#include <fmt/format.h>

#include <numeric>
#include <span>

#include "support/random.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

constexpr Dtype u8 = Dtype::uint8;
constexpr Dtype f8 = Dtype::float8_e4m3fn;
constexpr Dtype f16 = Dtype::float16;
constexpr Dtype bf16 = Dtype::bfloat16;
constexpr Dtype f32 = Dtype::float32;
constexpr Dtype f64 = Dtype::float64;
constexpr Dtype c128 = Dtype::complex128;
constexpr int64_t mebi = 1 << 20;

Datatype element(Dtype dtype) { return contiguous(bits(dtype) / 8, byte); }

struct Catalogue {
  void gather(const std::string& name, const Layout& from, Dtype to) {
    all.push_back({group, name, ViewCopy{from, Layout(to, from.shape())}});
  }
  void gather(const std::string& name, const Layout& from) { gather(name, from, from.dtype()); }

  void both_ways(const std::string& name, const Layout& layout) {
    gather(name + ", pack", layout);
    all.push_back(
        {group, name + ", unpack", ViewCopy{Layout(layout.dtype(), layout.shape()), layout}});
  }

  void message(const std::string& name, const Datatype& type, Dtype dtype, int64_t row_elements = 1,
               int64_t count = 1) {
    all.push_back({group, name + ", pack", Message{type, dtype, true, row_elements, count}});
    all.push_back({group, name + ", unpack", Message{type, dtype, false, row_elements, count}});
  }

  /// A random half of the rows, in random order.
  void list(const std::string& name, Dtype dtype, int64_t rows, int64_t row_elements) {
    std::vector<int64_t> slots(2 * rows);
    std::iota(slots.begin(), slots.end(), 0);
    Random(1).shuffle(slots);
    slots.resize(rows);
    message(name, indexed_block(1, slots, contiguous(row_elements, element(dtype))), dtype,
            row_elements);
  }

  /// Runs of 1 to `longest` rows, in ascending order, with gaps as long.
  void ragged(const std::string& name, Dtype dtype, int64_t runs, int64_t longest,
              int64_t row_elements = 1) {
    Random random(1);
    Integers lengths;
    Integers starts;
    for (int64_t end = 0; runs > 0; --runs) {
      starts.push_back(end);
      const int64_t length = random.between(1, longest);
      lengths.push_back(length);
      end += length + random.between(1, longest);
    }
    message(name, indexed(lengths, starts, contiguous(row_elements, element(dtype))), dtype,
            row_elements);
  }

  std::string group;
  std::vector<Workload> all;
};

Layout transposed(Dtype dtype, int64_t rows, int64_t columns) {
  return Layout(dtype, {rows, columns}).transpose();
}

/// The layer inside the ghosts of a cube, at the low end of an axis.
Layout face(Dtype dtype, int64_t n, int axis, int64_t ghosts = 1) {
  Shape shape(3, n);
  shape[axis] = ghosts;
  return Layout(dtype, Shape(3, n + 2 * ghosts)).region(Shape(3, ghosts), shape);
}

/// The position and the tag of a record of 56 bytes.
Datatype particle() { return resized(0, 56, structure({3, 1}, {0, 48}, {float64, int32})); }

/// Three faces of a cube of floats in one message.
Datatype three_faces(int64_t n) {
  const auto part = [&](Integers sizes, Integers starts) {
    return subarray({n + 4, n + 4, n + 4}, std::move(sizes), std::move(starts), Order::c, float32);
  };
  return structure(
      {1, 1, 1}, {0, 0, 0},
      {part({2, n, n}, {0, 2, 2}), part({n, 2, n}, {2, 0, 2}), part({n, n, 2}, {2, 2, 0})});
}

void add_blocks(Catalogue& c) {
  c.group = "Blocks";
  for (const auto& [bytes, pitch] :
       {std::pair(16, 32), {32, 64}, {32, 128}, {64, 128}, {128, 256}, {512, 1024}, {4096, 8192}}) {
    c.both_ways(fmt::format("{} B of every {}", bytes, pitch),
                Layout(c128, {256 * mebi / bytes, pitch / 16}).slice(1, {0, bytes / 16}));
  }
}

void add_slices(Catalogue& c) {
  c.group = "Slices";
  c.both_ways("f64 interior of 322^3",
              Layout(f64, {322, 322, 322}).region({1, 1, 1}, {320, 320, 320}));
  c.both_ways("f32 interior of 8194^2", Layout(f32, {8194, 8194}).region({1, 1}, {8192, 8192}));
  c.both_ways("f16 odd columns 1:1000", Layout(f16, {100'000, 1025}).slice(1, {1, 1000}));
  c.both_ways("u8 RGB crops",
              Layout(u8, {64, 1080, 1920, 3}).region({0, 7, 11, 0}, {64, 999, 1001, 3}));
  c.both_ways("u8 RGB of RGBA", Layout(u8, {48 * mebi, 4}).slice(1, {0, 3}));
  c.gather("u8 one channel of RGB", Layout(u8, {64 * mebi, 3}).select(1, 1));
  c.gather("f32 every second", Layout(f32, {128 * mebi}).slice(0, {.step = 2}));
  c.gather("f32 mirrored rows", Layout(f32, {8192, 8192}).slice(1, {.step = -1}));
  c.gather("u8 shifted by 1 byte", Layout(u8, {256 * mebi}).slice(0, {1}));
  c.gather("bf16 heads to front", Layout(bf16, {16, 2048, 32, 128}).permute({0, 2, 1, 3}));
}

void add_lists(Catalogue& c) {
  c.group = "Lists";
  c.list("f32 single elements", f32, 4 * mebi, 1);
  c.list("f64 triples", f64, 2 * mebi, 3);
  c.list("f32 rows of 128 B", f32, mebi, 32);
  c.list("bf16 rows of 2 KiB", bf16, 100'000, 1024);
  c.ragged("f64 runs of 1 to 16", f64, mebi, 16);
  c.ragged("f32 runs of 1 to 200", f32, 200'000, 200);
  c.ragged("u8 runs of 1 to 100", u8, 500'000, 100);
  c.message("particles", particle(), f32, 1, 6'000'000);
  c.message("three faces of 512^3", three_faces(512), f32);
}

void add_transposes(Catalogue& c) {
  c.group = "Transposes";
  for (const Dtype dtype : {u8, f16, f32, f64}) {
    const int64_t rows = 256 * mebi / 8192 / (bits(dtype) / 8);
    c.gather(fmt::format("{} {} x 8192", name(dtype), rows), transposed(dtype, rows, 8192));
    c.gather(fmt::format("{} {} x 8191", name(dtype), rows + 3), transposed(dtype, rows + 3, 8191));
  }
  c.gather("f16 NCHW to NHWC", Layout(f16, {128, 256, 56, 56}).permute({0, 2, 3, 1}));
  c.gather("f32 NHWC to NCHW, 7 x 7", Layout(f32, {512, 7, 7, 2048}).permute({0, 3, 1, 2}));
  for (const Dtype dtype : {u8, f32}) {
    const int64_t images = dtype == u8 ? 1024 : 256;
    c.gather(fmt::format("{} RGB to planes", name(dtype)),
             Layout(dtype, {images, 224, 224, 3}).permute({0, 3, 1, 2}));
    c.gather(fmt::format("{} planes to RGB", name(dtype)),
             Layout(dtype, {images, 3, 224, 224}).permute({0, 2, 3, 1}));
  }
  c.gather("u8 RGB turned", Layout(u8, {24, 1080, 1920, 3}).permute({0, 2, 1, 3}));
  c.gather("f32 16 x 16 matrices", Layout(f32, {200'000, 16, 16}).permute({0, 2, 1}));
  c.gather("u8 odd planes to RGB", Layout(u8, {300, 3, 299, 299}).permute({0, 2, 3, 1}));
  c.gather("f32 odd RGB to planes", transposed(f32, 20'000'001, 3));
  c.gather("f32 short axes reversed", Layout(f32, {12, 1200, 12, 12, 12}).transpose());
  c.gather("f64 cube reversed", Layout(f64, {300, 300, 300}).transpose());
}

void add_casts(Catalogue& c) {
  c.group = "Casts";
  for (const auto& [from, to] :
       {std::pair(f32, f16), {f32, bf16}, {f32, f8}, {f16, f32}, {f8, f32}, {f64, f32}}) {
    const std::string pair = fmt::format("{} to {}", name(from), name(to));
    c.gather(pair, Layout(from, {64 * mebi}), to);
    c.gather(pair + ", transposed", transposed(from, 8192, 8192), to);
  }
  c.gather("float32 to bfloat16, odd slice", Layout(f32, {8192, 8192}).slice(1, {1, 8000}), bf16);
  c.gather("float32 to float16, planes to RGB",
           Layout(f32, {256, 3, 224, 224}).permute({0, 2, 3, 1}), f16);
}

void add_varied(Catalogue& c) {
  c.group = "Varied";
  c.both_ways("f32 face 2 of 509^3, 3 deep", face(f32, 509, 2, 3));
  c.both_ways("f64 face 1 of 450^3, 2 deep", face(f64, 450, 1, 2));
  c.both_ways("c128 pencil", Layout(c128, {200, 300, 257}).slice(1, {75, 150}));
  c.both_ways("bf16 key of QKV", Layout(bf16, {8192, 3, 4096}).select(1, 1));
  c.both_ways("f32 one of 5 fields", Layout(f32, {10'000'000, 5}).select(1, 2));
  c.both_ways("f16 rotary half", Layout(f16, {4096, 64, 80}).slice(2, {0, 20}));
  c.gather("u8 halved video",
           Layout(u8, {30, 2160, 3840}).slice(1, {.step = 2}).slice(2, {.step = 2}));
  c.gather("u8 RGB to BGR", Layout(u8, {16, 1080, 1920, 3}).slice(3, {.step = -1}));
  c.gather("f32 upside down", Layout(f32, {5000, 3001}).slice(0, {.step = -1}));
  c.gather("bf16 repeated heads",
           Layout(bf16, {4, 8, 1, 4096, 128}).broadcast({4, 8, 4, 4096, 128}));
  c.gather("f16 patches", Layout(f16, {3, 320, 14, 320, 14}).permute({1, 3, 0, 2, 4}));
  c.gather("f32 pixel shuffle", Layout(f32, {96, 2, 2, 270, 480}).permute({0, 3, 1, 4, 2}));
  c.gather("bf16 keys transposed", Layout(bf16, {256, 1500, 64}).permute({0, 2, 1}));
  c.gather("f32 NCHW to NHWC, 17 x 17", Layout(f32, {128, 768, 17, 17}).permute({0, 2, 3, 1}));
  c.gather("f16 NHWC to NCHW, 24 channels", Layout(f16, {64, 150, 150, 24}).permute({0, 3, 1, 2}));
  c.gather("u8 odd RGB to planes", Layout(u8, {300, 299, 299, 3}).permute({0, 3, 1, 2}));
  c.gather("u8 planes to RGBA", Layout(u8, {4, 4000, 6000}).permute({1, 2, 0}));
  c.gather("f64 records to 7 arrays", transposed(f64, 2'000'001, 7));
  c.gather("f32 3 x 3 matrices", Layout(f32, {3'000'000, 3, 3}).permute({0, 2, 1}));
  c.gather("f32 40 x 40 matrices", Layout(f32, {20'000, 40, 40}).permute({0, 2, 1}));
  c.gather("f32 inner block transposed",
           Layout(f32, {6000, 6000}).region({3, 5}, {5001, 4999}).transpose());
  c.gather("c128 3000 x 2000", transposed(c128, 3000, 2000));
  c.gather("f32 five axes reversed", Layout(f32, {24, 30, 36, 42, 20}).transpose());
  c.gather("f32 to f64, odd length", Layout(f32, {30'000'001}), f64);
  c.gather("f32 to f16, odd length", Layout(f32, {50'000'001}), f16);
  c.gather("bf16 to f32, last token", Layout(bf16, {64, 8, 128'256}).select(1, 7), f32);
  c.gather("f32 to bf16, 50257 x 768 transposed", transposed(f32, 50'257, 768), bf16);
  c.gather("f16 to f32, NHWC to NCHW", Layout(f16, {32, 112, 112, 64}).permute({0, 3, 1, 2}), f32);
  c.gather("f32 to f8, heads to front", Layout(f32, {8192, 32, 128}).permute({1, 0, 2}), f8);
  c.list("f16 rows of 50", f16, 700'000, 50);
  c.list("f64 rows of 5", f64, 50'000, 5);
  c.ragged("bf16 sequences of 1 to 500 rows", bf16, 300, 500, 768);
  c.ragged("f32 runs of 1 to 5", f32, 3'000'000, 5);
  c.message("f16 fields of a record", resized(0, 40, indexed({2, 1, 6}, {0, 5, 11}, element(f16))),
            f16, 1, 4'000'000);
}

/// Nothing was tuned on these.
void add_untuned(Catalogue& c) {
  c.group = "Untuned";
  c.both_ways("f64 face 2 of 5 fields", Layout(f64, {5, 300, 300, 300}).slice(3, {2, 4}));
  c.both_ways("f32 face 1 of 600^3, 4 deep", face(f32, 600, 1, 4));
  c.both_ways("f16 unpadded maps", Layout(f16, {8192, 58, 58}).region({0, 1, 1}, {8192, 56, 56}));
  c.both_ways("u8 text columns 9:46", Layout(u8, {2'000'000, 81}).slice(1, {9, 46}));
  c.both_ways("bf16 column shard", Layout(bf16, {8192, 28'672}).slice(1, {3584, 7168}));
  c.gather("f32 coarsened cube", Layout(f32, {513, 513, 513})
                                     .slice(0, {.step = 2})
                                     .slice(1, {.step = 2})
                                     .slice(2, {.step = 2}));
  c.gather("u8 mirrored RGB", Layout(u8, {20, 720, 1280, 3}).slice(2, {.step = -1}));
  c.gather("f32 row broadcast", Layout(f32, {1, 1000}).broadcast({40'000, 1000}));
  c.gather("f16 stereo to channels", transposed(f16, 28'800'001, 2));
  c.gather("f32 6 arrays to records", transposed(f32, 6, 5'000'003));
  c.gather("u8 bands of 13 to planes", transposed(u8, 3001 * 2999, 13));
  c.gather("u8 RGBA to 3 planes",
           Layout(u8, {8, 2160, 3840, 4}).slice(3, {0, 3}).permute({0, 3, 1, 2}));
  c.gather("f16 NCHW to NHWC, 35 x 35", Layout(f16, {100, 288, 35, 35}).permute({0, 2, 3, 1}));
  c.gather("f32 filters OIHW to OHWI", Layout(f32, {2048, 2048, 3, 3}).permute({0, 2, 3, 1}));
  c.gather("bf16 windows", Layout(bf16, {256, 8, 7, 8, 672}).permute({0, 1, 3, 2, 4}));
  c.gather("f64 Fortran to C", Layout(f64, {181, 360, 137}, Order::fortran));
  c.gather("f32 vectors transposed", Layout(f32, {2000, 2500, 3}).permute({1, 0, 2}));
  c.gather("f32 turned a quarter", Layout(f32, {4000, 6000}).slice(1, {.step = -1}).transpose());
  c.gather("u8 10000 x 10000", transposed(u8, 10'000, 10'000));
  c.gather("f64 to f32, interior", Layout(f64, {260, 260, 260}).region({2, 2, 2}, {256, 256, 256}),
           f32);
  c.gather("f32 to f16, RGB of RGBA", Layout(f32, {12'000'000, 4}).slice(1, {0, 3}), f16);
  c.gather("f32 to f16, odd RGB to planes", Layout(f32, {200, 227, 227, 3}).permute({0, 3, 1, 2}),
           f16);
  c.gather("bf16 to f32, 4097 x 11007 transposed", transposed(bf16, 4097, 11'007), f32);
  c.gather("f32 to f64, 3000 x 7000 transposed", transposed(f32, 3000, 7000), f64);
  c.list("u8 rows of 3", u8, 3'000'000, 3);
  c.list("f32 rows of 300", f32, 100'000, 300);
  c.ragged("f64 runs of 1 to 40 triples", f64, 200'000, 40, 3);
  c.ragged("f16 runs of 1 to 3000", f16, 30'000, 3000);
  c.message("f64 fields of a record",
            resized(0, 200, indexed({3, 3, 1, 9}, {0, 6, 12, 15}, float64)), f64, 1, 1'000'000);
}

void add_small(Catalogue& c) {
  c.group = "Small";
  for (const int axis : {0, 1, 2}) {
    c.both_ways(fmt::format("f64 face {} of 256^3", axis), face(f64, 256, axis));
  }
  c.gather("f32 8 x 8 transposed", transposed(f32, 8, 8));
  c.gather("f32 256 x 256 transposed", transposed(f32, 256, 256));
  c.gather("f32 1024 x 1024 transposed", transposed(f32, 1024, 1024));
  c.gather("u8 RGB image to planes", Layout(u8, {1080, 1920, 3}).permute({2, 0, 1}));
  c.gather("f32 to bf16, 4096", Layout(f32, {4096}), bf16);
  c.gather("f32 to bf16, 2^20", Layout(f32, {mebi}), bf16);
  c.both_ways("bf16 token of a KV cache", Layout(bf16, {8, 32, 1024, 128}).select(2, 77));
  c.list("f64 list of 1000", f64, 1000, 1);
  c.ragged("f64 1000 runs", f64, 1000, 16);
  c.message("1000 particles", particle(), f32, 1, 1000);
  c.message("three faces of 64^3", three_faces(64), f32);
}

}  // namespace

std::vector<Workload> workloads() {
  Catalogue catalogue;
  for (const auto add : {add_blocks, add_slices, add_lists, add_transposes, add_casts, add_varied,
                         add_untuned, add_small}) {
    add(catalogue);
  }
  const std::size_t first_replayed = catalogue.all.size();
  add_small(catalogue);
  for (Workload& workload : std::span(catalogue.all).subspan(first_replayed)) {
    workload.group += ", in a graph";
    workload.in_graph = true;
  }
  return std::move(catalogue.all);
}

}  // namespace stridepack::support
