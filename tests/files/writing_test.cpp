// Writing in parts, from other files, and to streams.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "files/coverage.hpp"
#include "files/fixture.hpp"
#include "files/parts.hpp"
#include "stridepack/tensor_writer.hpp"

namespace stridepack::support {
namespace {

class Writing : public TensorFiles {
 protected:
  [[nodiscard]] Output quick(const std::string& name, Order order = Order::c) const {
    return {path(name), {.durable = false, .order = order}};
  }

  [[nodiscard]] std::string stored(const std::string& file, const std::string& name = "w") const {
    return bytes_in(TensorFile(path(file))[name].read());
  }
};

/// Takes the same part of any tensor of one shape.
struct RandomSlice {
  RandomSlice(Random& random, const Shape& shape)
      : axes(random_axes(random, static_cast<int>(shape.size()))) {
    for (const std::int64_t length : shape) {
      Slice range{.step = random.one_in(2) ? 1 : random.pick({2, 2, 3, 4, 6, 4200})};
      if (random.one_in(2)) range.start = random.between(0, std::min(range.step, length - 1));
      if (random.one_in(4)) range.start = random.between(0, length - 1);
      if (random.one_in(4)) range.stop = random.between(range.start.value_or(0) + 1, length);
      ranges.emplace_back(range, random.pick({1, 1, -1}));
    }
  }

  template <class Tensor>
  [[nodiscard]] Tensor of(Tensor tensor) const {
    for (int axis = 0; const auto& [range, direction] : ranges) {
      tensor = tensor.slice(axis, range).slice(axis, {.step = direction});
      ++axis;
    }
    return tensor.permute(axes);
  }

  std::vector<int> axes;
  std::vector<std::pair<Slice, int>> ranges;
};

TEST_F(Writing, TheSearchForHolesAgreesWithMarkingEveryElement) {
  int whole_tensors = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    Shape shape(random.between(0, 3));
    for (std::int64_t& length : shape) length = random.magnitude(shape.size() == 1 ? 90 : 12);
    const Layout whole(Dtype::uint8, shape, random.pick({Order::c, Order::fortran}));
    const int ranks = random.pick({1, 1, 1, 2});
    std::vector<std::string> marks(2, std::string(whole.elements(), 0));
    std::vector<detail::WrittenPart> parts;
    for (int rank = 0; rank < ranks; ++rank) {
      std::vector<detail::WrittenPart> own;
      for (std::int64_t count = random.magnitude(ranks == 1 ? 40 : 2); count > 0; --count) {
        const Layout part = RandomSlice(random, shape).of(whole);
        if (part.elements() == 0 || (part.elements() == whole.elements() && count > 1)) continue;
        move_elements("\1", Layout(Dtype::uint8, {}).broadcast(part.shape()), marks[rank], part);
        add_part(own, detail::locate_part(whole, part));
      }
      for (detail::WrittenPart& part : own) parts.push_back({part.axes, rank});
    }
    const auto fault = detail::find_miswritten(shape, parts);
    if (!fault) {
      ASSERT_TRUE(std::ranges::equal(marks[0], marks[1], std::not_equal_to())) << trial;
      ++whole_tensors;
      continue;
    }
    const std::int64_t at = whole.region(fault->index, Shape(shape.size(), 1)).low_byte();
    ASSERT_EQ(marks[0][at] + marks[1][at], fault->ranks.size()) << trial;
  }
  EXPECT_GT(whole_tensors, 500);
  EXPECT_LT(whole_tensors, 3500);
}

TEST_F(Writing, ManyPartsAreCheckedWithoutLookingAtElements) {
  constexpr std::int64_t count = 20'000;
  const Layout whole(Dtype::uint8, {count * 1000, 1'000'000'000});
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (const bool interleaved : {false, true}) {
    const auto part = [&](std::int64_t i) {
      const Slice rows = interleaved ? Slice{i, {}, count} : Slice{i * 1000, (i + 1) * 1000};
      return detail::locate_part(whole, whole.slice(0, rows));
    };
    random.shuffle(order);
    std::vector<detail::WrittenPart> parts;
    for (const std::int64_t i : order) add_part(parts, part(i == 777 ? 778 : i));
    EXPECT_EQ(detail::find_miswritten(whole.shape(), parts).value_or(detail::Miswritten()).index,
              Shape({interleaved ? 777 : 777'000, 0}));
    add_part(parts, part(777));
    EXPECT_FALSE(detail::find_miswritten(whole.shape(), parts));
  }
  std::vector<detail::WrittenPart> in_order;
  for (int i = 0; i < 1000; ++i) add_part(in_order, detail::locate_part(whole, whole.select(0, i)));
  EXPECT_EQ(in_order.size(), 1);
}

TEST_F(Writing, EachElementKeepsTheLastValueThatWasWritten) {
  for (int trial = 0; trial < 150; ++trial) {
    const Dtype dtype =
        random.pick({Dtype::uint8, Dtype::int32, Dtype::float4_e2m1fn, Dtype::float6_e2m3fn});
    Shape shape(random.between(0, 2));
    for (std::int64_t& length : shape) length = random.magnitude(7);
    shape.push_back(random.pick({random.magnitude(50), std::int64_t{8401}}));
    shape.insert(shape.begin(), 4);
    const Layout whole(dtype, shape);
    std::string expected = noise(random, whole.size_bytes());
    TensorWriter out = create(quick("f"), {{"w", dtype, shape}, {"z", dtype, {4}}});
    out["z"].write(View(expected, Layout(dtype, {4})));
    const std::string neighbour = expected.substr(0, bits(dtype) / 2);
    out["w"].write(View(expected, whole));
    for (int count = 0; count < 3; ++count) {
      const RandomSlice slice(random, shape);
      const std::string values = noise(random, whole.size_bytes());
      const View view(values, whole);
      if (random.one_in(2)) save(quick("source"), {{"w", view}});
      const bool from_file = std::filesystem::exists(path("source"));
      slice.of(out["w"]).write(from_file ? Source(slice.of(TensorFile(path("source"))["w"]))
                                         : Source(slice.of(view)));
      std::filesystem::remove(path("source"));
      move_elements(values, slice.of(whole), expected, slice.of(whole));
    }
    out.commit();
    ASSERT_TRUE(stored("f") == expected) << trial;
    ASSERT_EQ(stored("f", "z"), neighbour) << trial;
  }
}

TEST_F(Writing, TheEndOfARowMayShareAByteWithTheNextRow) {
  const Layout whole(Dtype::float4_e2m1fn, {2, 8401});
  std::string expected(whole.size_bytes(), 0);
  const std::string ones(whole.size_bytes(), '\x11');
  const Slice ends{.step = 8400};
  TensorWriter out = create(quick("f"), {{"w", whole.dtype(), whole.shape()}});
  out["w"].write(View(expected, whole));
  out["w"].slice(1, ends).write(View(ones, whole).slice(1, ends));
  out.commit();
  move_elements(ones, whole.slice(1, ends), expected, whole.slice(1, ends));
  EXPECT_TRUE(stored("f") == expected);
}

TEST_F(Writing, ThreadsMayShareBytes) {
  const Layout whole(Dtype::float6_e3m2fn, {40, 1000});
  const std::string values = noise(random, whole.size_bytes());
  TensorWriter out = create(quick("f"), {{"w", whole.dtype(), whole.shape()}});
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int first = 0; first < 4; ++first) {
    threads.emplace_back([&, first] {
      for (int row = 0; row < 40; ++row) {
        const auto part = [&](const auto& all) {
          return all.select(0, row).slice(0, {first, {}, 4});
        };
        part(out["w"]).write(part(View(values, whole)));
      }
    });
  }
  threads.clear();
  out.commit();
  EXPECT_TRUE(stored("f") == values);
}

TEST_F(Writing, AHoleOrAFailedWriteLeavesTheOldFile) {
  write("f", "old");
  std::vector<float> values(12, 1);
  const View view = View::of(values, {3, 4});
  const auto start = [&] { return create(path("f"), {{"w", Dtype::float16, {3, 8}}}); };

  TensorWriter out = start();
  const OutputTensor left = out["w"].slice(1, {0, 4});
  left.write(view);
  out["w"].slice(1, {3, 7}).write(view);
  EXPECT_REFUSED(out.commit(), invalid_argument, "index [0, 7] was never written");
  EXPECT_REFUSED(left.write(view), invalid_argument, "committed or discarded");

  out = start();
  EXPECT_REFUSED(out["v"], invalid_argument, "no tensor");
  EXPECT_REFUSED(out["w"].write(view), mismatch, "cannot save tensor");
  EXPECT_REFUSED(out["w"].region({0, 0}, {1, 4}).broadcast({3, 4}).write(view), invalid_argument,
                 "only a slice");
  EXPECT_REFUSED(out["w"].reinterpret(Dtype::float32).write(view), invalid_argument,
                 "only a slice");
  out["w"].write(view.region({0, 0}, {1, 1}).broadcast({3, 8}));
  values[6] = 1e9;
  EXPECT_REFUSED(out["w"].slice(1, {0, 4}).write(view), value, "index [1, 2]");
  EXPECT_REFUSED(out.commit(), invalid_argument, "a write has failed");

  out = start();
  out["w"].write(view.region({0, 0}, {1, 1}).broadcast({3, 8}));
  out.discard();
  EXPECT_REFUSED(out.commit(), invalid_argument, "committed or discarded");
  EXPECT_EQ(files(), (std::map<std::string, std::string>{{"f", "old"}}));
}

TEST_F(Writing, AnyPartOfAFileIsSavedToAFileOrAStream) {
  for (int trial = 0; trial < 100; ++trial) {
    Shape shape(random.between(0, 3));
    for (std::int64_t& length : shape) length = random.magnitude(40);
    const Layout whole(random.pick({Dtype::uint8, Dtype::int16, Dtype::complex128}), shape);
    const std::string values = noise(random, whole.size_bytes());
    save(quick("f", random.pick({Order::c, Order::fortran})), View(values, whole));
    const std::string before = read("f");
    const StoredTensor part = random_part(random, TensorFile(path("f")).tensor());
    const Order order = random.pick({Order::c, Order::fortran});
    std::ostringstream stream;
    save({stream, {.order = order}}, part);
    save(quick("f", order), part);
    ASSERT_TRUE(read("f") == stream.str()) << trial;
    ASSERT_TRUE(stored("f", "array") == in_c_order(before, part.layout())) << trial;
  }
}

TEST_F(Writing, ALargeFileIsCopiedInBoxes) {
  const Layout whole(Dtype::int64, {1500, 1501});
  std::vector<std::int64_t> values(whole.elements());
  std::iota(values.begin(), values.end(), 0);
  const View view(values, whole);
  save(quick("f"), view);
  const StoredTensor source = TensorFile(path("f")).tensor();
  for (const std::vector<int>& axes : {std::vector{0, 1}, {1, 0}}) {
    const std::string expected = [&] {
      const View cast = View::allocate(Dtype::int32, view.permute(axes).shape());
      copy(view.permute(axes), cast);
      return bytes_in(cast);
    }();
    save(quick("g"), source.permute(axes), Dtype::int32, {.threads = 3});
    EXPECT_TRUE(read("g").ends_with(expected));

    std::ostringstream stream;
    TensorWriter out = create(stream, Dtype::int32, source.permute(axes).shape());
    const Slice back{.step = -1};
    out["array"].slice(0, back).write(source.permute(axes).slice(0, back), {.threads = 3});
    out.commit();
    EXPECT_TRUE(stream.str() == read("g"));
  }
  values[(1400 * 1501) + 1499] = INT64_MAX;
  save(quick("f"), view);
  EXPECT_REFUSED(save(quick("g"), TensorFile(path("f")).tensor().transpose(), Dtype::int32), value,
                 "index [1499, 1400]");
}

TEST_F(Writing, AStreamTakesPartsInTheOrderOfTheFile) {
  const std::string values = noise(random, 6);
  const View codes(values, Layout(Dtype::float4_e2m1fn, {4, 3}));
  const View bytes(values, Layout(Dtype::uint8, {6}));
  save(quick("f"), {{"a", codes}, {"b", bytes}});

  std::ostringstream stream;
  TensorWriter out = create(stream, {{"a", codes.dtype(), {4, 3}}, {"b", bytes.dtype(), {6}}});
  EXPECT_EQ(out.names(), (std::vector<std::string>{"b", "a"}));
  EXPECT_REFUSED(out["a"].write(codes), invalid_argument, "in the file's order");
  out["b"].write(bytes);
  EXPECT_REFUSED(out["a"].select(1, 0).write(codes.select(1, 0)), invalid_argument, "without gaps");
  for (int row = 0; row < 4; ++row) out["a"].select(0, row).write(codes.select(0, row));
  out.commit();
  EXPECT_EQ(stream.str(), read("f"));

  stream.setstate(std::ios::badbit);
  EXPECT_REFUSED(save(stream, bytes), io, "cannot write the stream");
  EXPECT_REFUSED(save({stream, {.max_shard_bytes = 1}}, {{"b", bytes}}), invalid_argument, "path");
}

TEST_F(Writing, ProgressGoesFromNothingToAll) {
  const std::string values = noise(random, 1000);
  const View view(values, Layout(Dtype::uint8, {10, 100}));
  std::vector<std::int64_t> seen;
  const auto note = [&](std::int64_t done, std::int64_t total) {
    EXPECT_EQ(total, 3000);
    seen.push_back(done);
  };
  const std::vector<NamedTensor> tensors{{"a", view}, {"b", view.transpose(), Dtype::int16}};
  std::ostringstream stream;
  for (const Output& output : {Output(path("f"), {.progress = note}),
                               Output(path("set"), {.max_shard_bytes = 1, .progress = note}),
                               Output(stream, {.progress = note})}) {
    seen.clear();
    save(output, tensors);
    EXPECT_TRUE(seen.front() == 0 && seen.back() == 3000 && std::ranges::is_sorted(seen));
  }
}

}  // namespace
}  // namespace stridepack::support
