// The Python tests exchange tensors with NumPy and PyTorch. These cover what those never send.
#include "stridepack/dlpack.hpp"

#include <dlpack/dlpack.h>
#include <gtest/gtest.h>

#include "model.hpp"
#include "support/errors.hpp"

namespace stridepack::support {
namespace {

/// A 2 by 3 tensor of float32, which counts its deletions.
struct Producer {
  std::array<std::byte, 256> data{};
  Shape shape{2, 3};
  int deletions = 0;
  DLManagedTensorVersioned managed{
      {1, 0},
      this,
      [](DLManagedTensorVersioned* self) {
        ++static_cast<Producer*>(self->manager_ctx)->deletions;
      },
      0,
      {data.data(), {kDLCPU, 0}, 2, {2, 32, 1}, shape.data(), nullptr, 0}};

  View take() { return from_dlpack(&managed); }
};

TEST(Dlpack, TheLastViewDeletesTheTensorOnce) {
  Producer producer;
  producer.managed.dl_tensor.byte_offset = 8;
  producer.managed.flags = 1;
  {
    const View column = producer.take().select(1, 1);
    EXPECT_EQ(producer.deletions, 0);
    EXPECT_TRUE(column.read_only());
    EXPECT_EQ(column.origin(), &producer.data[8]);
    EXPECT_EQ(bit_offsets(column.layout()), (Shape{32, 128}));
  }
  EXPECT_EQ(producer.deletions, 1);

  producer.managed.version.major = 2;
  EXPECT_REFUSED(producer.take(), invalid_argument, "DLPack 2");
  producer.managed.version.major = 1;
  producer.managed.dl_tensor.dtype = {3, 64, 1};
  EXPECT_REFUSED(producer.take(), invalid_argument, "type 3 of 64 bits");
  EXPECT_EQ(producer.deletions, 3);
}

TEST(Dlpack, ReadsLanesPaddingAndDevices) {
  Producer producer;
  producer.managed.dl_tensor.dtype = {17, 4, 2};
  EXPECT_EQ(describe(producer.take().layout()), "float4_e2m1fn [2, 6] by [24, 4] from 0");
  producer.managed.dl_tensor.dtype = {2, 16, 4};
  EXPECT_EQ(describe(producer.take().layout()), "float16 [2, 3, 4] by [192, 64, 16] from 0");
  producer.managed.dl_tensor.dtype = {0, 4, 1};
  EXPECT_EQ(describe(producer.take().layout()), "int4 [2, 3] by [12, 4] from 0");
  producer.managed.flags = 4;
  EXPECT_EQ(describe(producer.take().layout()), "int4 padded [2, 3] by [24, 8] from 0");
  producer.managed.dl_tensor.device.device_type = kDLROCM;
  EXPECT_REFUSED(producer.take().memory(), invalid_argument, "DLPack type 10");

  DLManagedTensor old{producer.managed.dl_tensor, nullptr, nullptr};
  EXPECT_EQ(from_dlpack(&old).dtype(), Dtype::int4);
}

TEST(Dlpack, EveryDtypeGoesThereAndBack) {
  for (int i = 0; i < dtype_count; ++i) {
    const auto dtype = static_cast<Dtype>(i);
    const View view =
        View::allocate(dtype, {3, 16}).slice(0, {.step = -2}).slice(1, {8}).transpose();
    const View back = from_dlpack(to_dlpack(view));
    EXPECT_EQ(view.owner().use_count(), 2);
    EXPECT_EQ(back.dtype(), dtype == Dtype::tfloat32 ? Dtype::float32 : dtype);
    EXPECT_EQ(bit_offsets(shifted(back.layout(), 8 * (back.origin() - view.origin()))),
              bit_offsets(view.layout()));
  }
}

TEST(Dlpack, RefusesWhatItCannotDescribe) {
  std::array<std::byte, 16> memory{};
  Format negated = Dtype::float32;
  negated.negated = true;
  EXPECT_REFUSED(to_dlpack(View(memory, Layout(negated, {2}))), invalid_argument, "negated");
  EXPECT_REFUSED(to_dlpack(View(memory, Layout::in_bytes(Dtype::int32, {2}, {5}))),
                 invalid_argument, "multiple");
  EXPECT_REFUSED(to_dlpack(View(memory, Layout(Dtype::int4, {4})).slice(0, {1})), invalid_argument,
                 "inside a byte");
}

}  // namespace
}  // namespace stridepack::support
