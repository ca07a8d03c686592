#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <future>
#include <vector>

#include "files/fixture.hpp"
#include "files/parts.hpp"

namespace stridepack::support {
namespace {

using Streaming = TensorFiles;

TEST_F(Streaming, TheGapsOfRecordsAreSavedAsZeros) {
  const std::string descr =
      "[('', '|V1'), ('a', [('b', '<u2'), ('', '|V1')], (2,)), ('c', '|S3'), ('', '|V3')]";
  const std::string saved = std::string("\0xx\0xx\0xxx\0\0\0", 13);
  // More than one buffer, in tiles of whole records and in tiles that cut them.
  constexpr std::int64_t count = 400'000;
  const std::string memory(count * 13, 'x');
  for (const Order order : {Order::c, Order::fortran}) {
    save_records(path("f"), View(memory, Layout(Dtype::uint8, {count, 13}, order)), descr);
    EXPECT_TRUE(bytes_in(TensorFile(path("f")).tensor().read()) == repeated(saved, count));
  }
  save_records(path("f"), View(memory, Layout(Dtype::uint8, {count * 13})),
               fmt::format("[('all', {}, ({},))]", descr, count));
  EXPECT_TRUE(bytes_in(TensorFile(path("f")).tensor().read()) == repeated(saved, count));
}

/// With its axes in any order and direction, and perhaps gaps, from byte 0 on.
Layout random_placement(Random& random, Dtype dtype, const Shape& shape) {
  if (random.one_in(3)) return {dtype, shape};
  Shape strides(shape.size());
  std::int64_t span = 1;
  std::int64_t offset = random.between(0, 3);
  for (const int axis : random_axes(random, static_cast<int>(shape.size()))) {
    const std::int64_t stride = span + (random.one_in(4) ? 1 : 0);
    span = stride * shape[axis];
    strides[axis] = random.one_in(4) ? -stride : stride;
    if (strides[axis] < 0) offset += span - stride;
  }
  return Layout::in_elements(dtype, shape, strides, offset);
}

void expect_read(Random& random, const std::string& contents, const StoredTensor& part,
                 const Layout& place, int threads = 1) {
  std::string memory = noise(random, place.high_byte() + 2);
  std::string expected = memory;
  move_elements(contents, part.layout(), expected, place);
  part.read_into(View(memory, place), {.threads = threads});
  EXPECT_TRUE(memory == expected) << fmt::format(
      "{} [{}] with strides [{}] into [{}]", name(part.dtype()), fmt::join(part.shape(), ", "),
      fmt::join(part.layout().strides_bits(), ", "), fmt::join(place.strides_bits(), ", "));
}

TEST_F(Streaming, RandomPartsAreReadIntoRandomViews) {
  const std::vector<std::pair<std::string, Dtype>> dtypes = {{"F4", Dtype::float4_e2m1fn},
                                                             {"F6_E2M3", Dtype::float6_e2m3fn},
                                                             {"U8", Dtype::uint8},
                                                             {"BF16", Dtype::bfloat16},
                                                             {"I64", Dtype::int64}};
  for (const auto& [code, dtype] : dtypes) {
    for (const Shape& shape : {Shape{4}, Shape{4, 5, 7, 3}, Shape{4, 9001}, Shape{4, 3, 3001}}) {
      const Layout whole(dtype, shape);
      const std::string contents = safetensors_file(code, shape, noise(random, whole.size_bytes()));
      const StoredTensor tensor = open(contents)["t"];
      for (int i = 0; i < 40; ++i) {
        StoredTensor part = tensor;
        if (dtype == Dtype::uint8 && i % 2 == 0) part = part.reinterpret(Dtype::bit);
        part = random_part(random, part);
        expect_read(random, contents, part, random_placement(random, part.dtype(), part.shape()));
      }
    }
  }
}

TEST_F(Streaming, RandomViewsAreSaved) {
  for (int i = 0; i < 60; ++i) {
    const Dtype dtype =
        random.pick({Dtype::float4_e2m1fn, Dtype::float6_e3m2fn, Dtype::int8, Dtype::float32});
    const Layout layout =
        random_placement(random, dtype, {random.magnitude(40), 4, random.magnitude(40)});
    const std::string memory = noise(random, layout.high_byte());
    const View view = View(memory, layout).broadcast({2, layout.shape()[0], 4, layout.shape()[2]});
    save(path("f"), {{"a", view.select(0, 0)}, {"b", view}});
    const std::string one = in_c_order(memory, layout);
    EXPECT_TRUE(read("f").ends_with(fmt::format("{0}{0}{0}", one))) << i;
  }
}

TEST_F(Streaming, TensorsOfManyTiles) {
  // Square, long, and packed so that tiles end inside a byte.
  for (const Layout& layout : {Layout(Dtype::uint64, {1100, 1001}).transpose(),
                               Layout(Dtype::uint64, {200'003, 2, 3}).permute({2, 1, 0}),
                               Layout(Dtype::float6_e2m3fn, {4, 1'500'002}).slice(1, {1})}) {
    const std::string memory = noise(random, layout.high_byte());
    const std::string data = in_c_order(memory, layout);
    save(path("f"), {{"t", View(memory, layout)}}, {}, {.threads = 3});
    const std::string contents = read("f");
    EXPECT_TRUE(contents.ends_with(data));

    const StoredTensor tensor = TensorFile(path("f"))["t"];
    EXPECT_TRUE(bytes_in(tensor.read(std::nullopt, {.threads = 3})) == data);
    expect_read(random, contents, tensor.slice(0, {.step = -1}), layout, 3);
  }
}

TEST_F(Streaming, APipeGetsItsBytesInOrder) {
  const Layout layout = Layout(Dtype::uint64, {300'000, 2}).transpose();
  const std::string memory = noise(random, layout.high_byte());
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  auto received = std::async(std::launch::async, [&] { return read("pipe"); });
  save(path("pipe"), View(memory, layout), std::nullopt, {.threads = 2});
  EXPECT_TRUE(received.get().substr(128) == in_c_order(memory, layout));
}

TEST_F(Streaming, CastsOnTheWayOutAndIn) {
  const std::vector<float> values = {1.0F, 1.00390625F, -3.0F, 1.00048828125F + 0x1p-20F};
  const View view = View::of(values, {2, 2});
  save(path("f"), {{"b", view.transpose(), Dtype::bfloat16}, {"t", view, Dtype::tfloat32}});
  const TensorFile file(path("f"));
  std::vector<double> loaded(4);
  file["b"].read_into(View::of(loaded, {2, 2}));
  EXPECT_EQ(loaded, (std::vector<double>{1, -3, 1, 1}));
  EXPECT_EQ(file["t"].dtype(), Dtype::float32);
  file["t"].read_into(View::of(loaded, {2, 2}));
  EXPECT_EQ(loaded, (std::vector<double>{1, 1.00390625, -3, 1.0009765625}));

  Format negated(Dtype::float32);
  negated.negated = true;
  save(path("f"), view.reinterpret(negated).select(0, 1).select(0, 0));
  EXPECT_EQ(read("f").substr(128), little_endian(std::bit_cast<std::uint32_t>(3.0F), 4));
}

TEST_F(Streaming, ARefusedValueHasItsNameAndItsIndexInTheWhole) {
  std::vector<std::int64_t> values(1200 * 1000);
  values[(1150 * 1000) + 7] = std::int64_t{1} << 40;
  const View view = View::of(values, {1200, 1000});
  EXPECT_REFUSED(save(path("f"), {{"w", view, Dtype::int32}}), value,
                 "tensor \"w\": the value 1099511627776 at index [1150, 7]");
  EXPECT_TRUE(files().empty());
  save(path("f"), {{"w", view}});
  EXPECT_REFUSED(TensorFile(path("f"))["w"].transpose().slice(1, {100}).read(Dtype::int8), value,
                 "tensor \"w\": the value 1099511627776 at index [7, 1050]");
}

TEST_F(Streaming, ASaveRefusesOverflowUnlessItIsAllowed) {
  const std::vector<float> values = {-HUGE_VALF, 65519, 1e5, 0};
  const View view = View::of(values, {2, 2});
  EXPECT_REFUSED(save(path("f"), {{"w", view, Dtype::float16}}, {}, {.threads = 2}), value,
                 "tensor \"w\": the value 100000 at index [1, 0] does not fit float16");
  EXPECT_REFUSED(save(path("f"), view, Dtype::float8_e4m3fn), value, "-inf at index [0, 0]");
  EXPECT_TRUE(files().empty());
  save(path("f"), view, Dtype::float16, {.overflow = Overflow::saturate});
  EXPECT_EQ(read("f").substr(128), little_endian(0x7c00'7bff'fc00, 8));

  save(path("f"), view);
  const StoredTensor tensor = TensorFile(path("f")).tensor();
  EXPECT_EQ(bytes_in(tensor.read(Dtype::float16)), little_endian(0x7c00'7bff'fc00, 8));
  EXPECT_REFUSED(tensor.read(Dtype::float16, {.overflow = Overflow::error}), value, "[1, 0]");
}

TEST_F(Streaming, TheWholeDestinationIsCheckedFirst) {
  // No tile overlaps itself: only the rows do, and they are read one after the other.
  constexpr std::int64_t row = 5 << 20;
  const std::string one = "\1";
  save(path("f"), View(one, Layout(Dtype::uint8, {})).broadcast({2, row}));
  const StoredTensor tensor = TensorFile(path("f")).tensor();
  std::string memory(2 * row, 0);
  const Layout whole(Dtype::uint8, {2, row});
  const Layout overlapping = Layout::in_bytes(Dtype::uint8, {2, row}, {row - 1, 1});
  EXPECT_REFUSED(tensor.read_into(View(memory, overlapping)), overlap, "");
  EXPECT_REFUSED(tensor.read_into(View(std::as_const(memory), whole)), invalid_argument,
                 "read-only");
  EXPECT_REFUSED(tensor.read_into(View(memory, whole, {Device::Kind::cuda})), invalid_argument,
                 "cuda");
  EXPECT_REFUSED(tensor.read_into(View(memory, whole.transpose())), mismatch, "");
  EXPECT_REFUSED(tensor.read_into(View(memory, whole), {.threads = 0}), invalid_argument, "");
  EXPECT_EQ(memory.find('\1'), std::string::npos);
}

TEST_F(Streaming, ASliceReadsLittleMoreThanItself) {
  const std::string header = npy_file(npy_dict("'<f4'", "(1024, 1048576)"));
  write("sparse", header);
  std::filesystem::resize_file(path("sparse"), header.size() + (std::int64_t{4} << 30) - 4);
  std::ofstream(path("sparse"), std::ios::app) << "last";
  const StoredTensor tensor = TensorFile(path("sparse")).tensor();
  const auto bytes_read = [](const StoredTensor& part) {
    const std::int64_t before = process_counter("io", "rchar:");
    EXPECT_NE(bytes_in(part.read()).find("last"), std::string::npos);
    return process_counter("io", "rchar:") - before;
  };
  if (process_counter("io", "rchar:") < 0) GTEST_SKIP() << "the system does not count reads";
  EXPECT_LT(bytes_read(tensor.slice(1, {-100})), 410'000 + 2000);
  EXPECT_LT(bytes_read(tensor.select(1, -1).slice(0, {.step = -2}).broadcast({100, 512})),
            2048 + 4000);
}

TEST_F(Streaming, MemoryDoesNotGrowWithTheTensor) {
  std::vector<std::uint32_t> values(4096 * 3072, 1);
  const View view = View::of(values, {4096, 3072}).transpose();
  if (!(std::ofstream("/proc/self/clear_refs") << 5 << std::flush))
    GTEST_SKIP() << "no peak to reset";
  const std::int64_t before_kib = process_counter("status", "VmHWM:");
  save(path("f"), view);
  TensorFile(path("f")).tensor().read_into(view);
  EXPECT_LT(process_counter("status", "VmHWM:") - before_kib, 32 * 1024);
}

TEST_F(Streaming, ThreadsReadOneFileAtOnce) {
  const Layout whole(Dtype::int16, {60, 3000});
  const std::string contents =
      safetensors_file("I16", whole.shape(), noise(random, whole.size_bytes()));
  const TensorFile file = open(contents);
  std::vector<std::future<void>> readers;
  readers.reserve(4);
  for (int seed = 0; seed < 4; ++seed) {
    readers.push_back(std::async(std::launch::async, [&, seed] {
      Random own(seed);
      for (int i = 0; i < 30; ++i) {
        const StoredTensor part = random_part(own, file["t"]);
        expect_read(own, contents, part, Layout(part.dtype(), part.shape()));
      }
    }));
  }
  for (auto& reader : readers) reader.get();
}

TEST_F(Streaming, AFileThatIsRewrittenIsAnError) {
  const std::string old = npy_file(npy_dict("'<f4'", "(3000,)"), std::string(12000, 'a'));
  for (const std::string& now : {old.substr(0, 4096), old + "more",
                                 old.substr(0, 5000) + std::string(old.size() - 5000, 'b')}) {
    // Without a pause, so that both writes may fall in one tick of the clock.
    const StoredTensor tensor = open(old).tensor();
    std::ofstream(path("given")) << now;
    std::vector<float> untouched(3000);
    EXPECT_REFUSED(tensor.read_into(View::of(untouched, {3000})), format, "after it was opened");
    EXPECT_REFUSED(tensor.read(Dtype::int8), format, "after it was opened");
    EXPECT_EQ(untouched, std::vector<float>(3000));
  }
  const StoredTensor tensor = open(old).tensor();
  const auto time = std::filesystem::last_write_time(path("given"));
  std::ofstream(path("given")) << npy_file(npy_dict("'<i4'", "(3000,)"), std::string(12000, 'a'));
  std::filesystem::last_write_time(path("given"), time);
  EXPECT_REFUSED(tensor.read(), format, "rewritten");
}

TEST_F(Streaming, AnOpenFileMayChangeItsNamesAndPermissions) {
  namespace fs = std::filesystem;
  const StoredTensor tensor = open(npy_file(npy_dict("'|u1'", "(2,)"), "ab")).tensor();
  fs::permissions(path("given"), fs::perms{0600});
  fs::create_hard_link(path("given"), path("link"));
  fs::rename(path("given"), path("moved"));
  EXPECT_EQ(bytes_in(tensor.read()), "ab");
  save(path("moved"), View::allocate(Dtype::int8, {0}));
  fs::remove(path("link"));
  EXPECT_EQ(bytes_in(tensor.read()), "ab");
}

TEST_F(Streaming, NoMessageGrowsWithItsInput) {
  const std::string text = repeated("\u20AC", 100'000);
  const View view = View::allocate(Dtype::int8, {0});
  for (const Refusal& thrown :
       {refusal([&] { const TensorFile file(text); }), refusal([&] { save(text + '\0', view); }),
        refusal([&] { save(path("f"), {{text, view}, {text, view}}); }),
        refusal([&] { throw Error(ErrorCode::syntax, "x" + text + "y"); })}) {
    EXPECT_TRUE(thrown.code && thrown.message.size() <= 1000) << thrown.message.size();
    EXPECT_EQ(std::ranges::count(thrown.message, '\xE2'),
              std::ranges::count(thrown.message, '\xAC'));
  }
  EXPECT_REFUSED(TensorFile(text), io, "File name too long");
}

}  // namespace
}  // namespace stridepack::support
