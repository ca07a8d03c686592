// Lists of rows and reshapes of stored tensors.
#include <filesystem>
#include <list>

#include "files/fixture.hpp"
#include "files/parts.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

/// A tensor, and the oracle's bytes of it in C order.
struct Modelled {
  /// For a `part` that differs from `tensor` by strides alone.
  template <class Part>
  void look(const Part& part) {
    bytes = in_c_order(bytes, part(Layout(tensor.dtype(), tensor.shape())));
    tensor = part(tensor);
  }

  void take(int axis, const Shape& indices) {
    const Layout from(tensor.dtype(), tensor.shape());
    tensor = tensor.take(axis, indices);
    const Layout to(tensor.dtype(), tensor.shape());
    std::string taken(to.size_bytes(), 0);
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      move_elements(bytes, from.select(axis, indices[i]), taken, to.select(axis, i));
    }
    bytes = taken;
  }

  StoredTensor tensor;
  std::string bytes;
};

class Rearranging : public TensorFiles {
 protected:
  Modelled stored(const char* code, Dtype dtype, const Shape& shape) {
    const std::string bytes = noise(random, Layout(dtype, shape).size_bytes());
    files_.push_back(safetensors_file(code, shape, bytes));
    return {TensorFile::from_bytes(files_.back()).tensor(), bytes};
  }

  Shape random_indices(int64_t count, int64_t length) {
    Shape indices(count);
    for (int64_t& index : indices) index = random.between(-length, length - 1);
    return indices;
  }

  Shape random_factors(int64_t elements) {
    Shape shape;
    for (int tries = 0; tries < 4; ++tries) {
      if (const int64_t length = random.between(1, 7); elements % length == 0) {
        shape.push_back(length);
        elements /= length;
      }
    }
    shape.push_back(random.one_in(2) ? elements : -1);
    random.shuffle(shape);
    return shape;
  }

  void change(Modelled& model) {
    const Shape shape = model.tensor.shape();
    const auto axis = static_cast<int>(random.between(0, model.tensor.rank() - 1));
    switch (random.between(0, 4)) {
      case 0:
        return model.take(axis, random_indices(random.between(1, 9), shape[axis]));
      case 1:
        model.tensor = model.tensor.reshape(random_factors(model.tensor.elements()));
        return;
      case 2:
        return model.look([axes = random_axes(random, model.tensor.rank())](const auto& whole) {
          return whole.permute(axes);
        });
      case 3:
        return model.look([&, start = random.between(0, shape[axis] - 1),
                           step = random.pick({1, 1, 2, -1, -3})](const auto& whole) {
          return whole.slice(axis, {.start = start, .step = step});
        });
      default:
        Shape wider = shape;
        wider.insert(wider.begin() + axis, 2);
        model.look([&](const auto& whole) { return whole.new_axis(axis).broadcast(wider); });
    }
  }

 private:
  std::list<std::string> files_;
};

TEST_F(Rearranging, AnyChainOfListsReshapesAndSlicesIsRead) {
  using enum Dtype;
  for (int trial = 0; trial < 1500; ++trial) {
    const auto [code, dtype] = random.pick<std::pair<const char*, Dtype>>(
        {{"F4", float4_e2m1fn}, {"F6_E2M3", float6_e2m3fn}, {"U8", uint8}, {"I32", int32}});
    Modelled model = stored(code, dtype, {4, random.between(1, 6), random.magnitude(200)});
    for (auto steps = random.between(1, 6); steps > 0; --steps) change(model);
    ASSERT_EQ(bytes_in(model.tensor.read()), model.bytes) << trial;
    // Ranges of bytes that cut elements.
    const StoredTensor flat = model.tensor.reshape({-1});
    if (dtype == int32 && flat.layout().contiguous()) {
      const int64_t start = random.between(0, std::ssize(model.bytes) - 1);
      ASSERT_EQ(bytes_in(flat.reinterpret(uint8).slice(0, {start, start + 9}).read()),
                model.bytes.substr(start, 9));
    }
  }
}

TEST_F(Rearranging, LargeListsCrossBuffersAndThreads) {
  for (const int axis : {0, 1}) {
    Modelled model = stored("F32", Dtype::float32, {1201, 1003});
    model.take(axis, random_indices(1300, 1003));
    EXPECT_TRUE(bytes_in(model.tensor.read(std::nullopt, {.threads = 3})) == model.bytes);
    model.look([](const auto& whole) { return whole.transpose(); });
    EXPECT_TRUE(bytes_in(model.tensor.read(std::nullopt, {.threads = 2})) == model.bytes);
    EXPECT_TRUE(bytes_in(model.tensor.reshape({-1}).read(std::nullopt, {.threads = 3})) ==
                model.bytes);
  }
}

TEST_F(Rearranging, AListReadsLittleMoreThanItsRows) {
  const std::string header = npy_file(npy_dict("'|u1'", "(1048576, 1024)"));
  write("sparse", header);
  std::filesystem::resize_file(path("sparse"), header.size() + (1 << 30));
  const StoredTensor tensor = TensorFile(path("sparse")).tensor();
  if (process_counter("io", "rchar:") < 0) GTEST_SKIP() << "the system does not count reads";
  const Integers rows = {500'000, 7, -1, 1000, 7};
  for (const StoredTensor& part : {tensor.take(0, rows), tensor.select(1, 3).take(0, rows),
                                   tensor.transpose().take(1, rows).reshape({-1})}) {
    const int64_t before = process_counter("io", "rchar:");
    std::ignore = part.read();
    EXPECT_LT(process_counter("io", "rchar:") - before, 8000);
  }
  std::filesystem::resize_file(path("sparse"), 1 << 20);
  EXPECT_REFUSED(tensor.take(0, {0}).read(), format, "truncated after it was opened");
}

TEST_F(Rearranging, WhatDoesNotFitIsRefused) {
  StoredTensor tensor = stored("U8", Dtype::uint8, {2, 3}).tensor;
  EXPECT_REFUSED(tensor.take(1, {0, 3}), out_of_bounds, "index 3 lies outside axis 1");
  EXPECT_REFUSED(tensor.take(2, {0}), invalid_argument, "no axis 2");
  EXPECT_REFUSED(tensor.reshape({4, -1}), invalid_argument, "don't fill the shape [4, -1]");
  EXPECT_REFUSED(tensor.reshape({-1, -1}), invalid_argument, "negative");
  const StoredTensor none = tensor.take(0, {});
  EXPECT_EQ(none.reshape({-1, 5}).read().shape(), (Shape{0, 5}));
  EXPECT_REFUSED(none.reshape({0, -1}), invalid_argument, "any length");
  const std::string bytes = bytes_in(tensor.read());
  for (int i = 0; i < 32; ++i) tensor = tensor.slice(1, {.step = -1}).take(0, {1, 0});
  EXPECT_EQ(bytes_in(tensor.read()), bytes);
  EXPECT_REFUSED(tensor.take(0, {0}), limit, "32 deep");
}

}  // namespace
}  // namespace stridepack::support
