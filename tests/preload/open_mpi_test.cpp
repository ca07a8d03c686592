// Against Open MPI's private headers, where they are installed. It runs under the preload library.
#include <gtest/gtest.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "mpi/host_types.hpp"
#include "preload/open_mpi/internals.hpp"

// clang-format off
#include <ompi_config.h>
#include <opal/datatype/opal_convertor.h>
#include <opal/datatype/opal_datatype_internal.h>
// clang-format on

extern "C" opal_convertor_t* ompi_mpi_local_convertor;

namespace stridepack::mpi::preload::opal {
namespace {

#define EXPECT_FIELD(Own, field, Host, host_field)                       \
  EXPECT_EQ(offsetof(Own, field), offsetof(Host, host_field)) << #field; \
  EXPECT_EQ(sizeof(Own::field), sizeof(std::declval<Host>().host_field)) << #field

// NOLINTBEGIN(bugprone-sizeof-expression): some fields are pointers

TEST(Internals, ClassesAndTypes) {
  EXPECT_EQ(sizeof(Class), sizeof(opal_class_t));
  EXPECT_FIELD(Class, destruct, opal_class_t, cls_destruct);
  EXPECT_FIELD(Class, initialized, opal_class_t, cls_initialized);
  EXPECT_FIELD(Class, object_bytes, opal_class_t, cls_sizeof);

  EXPECT_EQ(sizeof(Type), sizeof(opal_datatype_t));
  EXPECT_FIELD(Type, flags, opal_datatype_t, flags);
  EXPECT_FIELD(Type, size, opal_datatype_t, size);
  EXPECT_FIELD(Type, true_lb, opal_datatype_t, true_lb);
  EXPECT_FIELD(Type, true_ub, opal_datatype_t, true_ub);
  EXPECT_FIELD(Type, lb, opal_datatype_t, lb);
  EXPECT_FIELD(Type, ub, opal_datatype_t, ub);
  EXPECT_FIELD(Type, name, opal_datatype_t, name);
  EXPECT_FIELD(Type, as_built, opal_datatype_t, desc);
  EXPECT_FIELD(Type, optimised, opal_datatype_t, opt_desc);
  EXPECT_FIELD(Description, used, dt_type_desc_t, used);
  EXPECT_FIELD(Description, first, dt_type_desc_t, desc);
  EXPECT_EQ(Type::contiguous, OPAL_DATATYPE_FLAG_CONTIGUOUS);
  EXPECT_EQ(Type::no_gaps, OPAL_DATATYPE_FLAG_NO_GAPS);
}

TEST(Internals, Descriptors) {
  EXPECT_EQ(sizeof(Descriptor), sizeof(dt_elem_desc_t));
  EXPECT_EQ(Descriptor::loop, OPAL_DATATYPE_LOOP);
  EXPECT_EQ(Descriptor::end_loop, OPAL_DATATYPE_END_LOOP);
  EXPECT_FIELD(Descriptor, type, ddt_elem_desc_t, common.type);
  EXPECT_FIELD(Descriptor, count, ddt_elem_desc_t, count);
  EXPECT_FIELD(Descriptor, blocklen, ddt_elem_desc_t, blocklen);
  EXPECT_FIELD(Descriptor, stride_bytes, ddt_elem_desc_t, extent);
  EXPECT_FIELD(Descriptor, displacement_bytes, ddt_elem_desc_t, disp);
  EXPECT_FIELD(Descriptor, count, ddt_loop_desc_t, items);
  EXPECT_FIELD(Descriptor, displacement_bytes, ddt_loop_desc_t, extent);
  EXPECT_EQ(offsetof(Descriptor, blocklen), offsetof(ddt_loop_desc_t, loops));
  EXPECT_EQ(sizeof(ddt_loop_desc_t::loops), 4U);
}

TEST(Internals, Convertors) {
  EXPECT_EQ(std::ranges::count(Convertor::sizes, sizeof(opal_convertor_t)), 1);
  EXPECT_FIELD(Convertor, flags, opal_convertor_t, flags);
  EXPECT_FIELD(Convertor, size, opal_convertor_t, local_size);
  EXPECT_FIELD(Convertor, type, opal_convertor_t, pDesc);
  EXPECT_FIELD(Convertor, description, opal_convertor_t, use_desc);
  EXPECT_FIELD(Convertor, count, opal_convertor_t, count);
  EXPECT_FIELD(Convertor, buffer, opal_convertor_t, pBaseBuf);
  EXPECT_FIELD(Convertor, advance, opal_convertor_t, fAdvance);
  EXPECT_FIELD(Convertor, position, opal_convertor_t, bConverted);
  EXPECT_EQ(Convertor::receives, CONVERTOR_RECV);
  EXPECT_EQ(Convertor::sends, CONVERTOR_SEND);
  EXPECT_EQ(Convertor::homogeneous, CONVERTOR_HOMOGENEOUS);
  EXPECT_EQ(Convertor::no_op, CONVERTOR_NO_OP);
  EXPECT_EQ(Convertor::with_checksum, CONVERTOR_WITH_CHECKSUM);
  EXPECT_EQ(Convertor::completed, CONVERTOR_COMPLETED);
#ifdef CONVERTOR_CUDA
  EXPECT_EQ(Convertor::accelerator, CONVERTOR_CUDA | CONVERTOR_CUDA_UNIFIED);
#else
  EXPECT_EQ(Convertor::accelerator, CONVERTOR_ACCELERATOR | CONVERTOR_ACCELERATOR_UNIFIED);
#endif
}

// NOLINTEND(bugprone-sizeof-expression)

/// A transport that is short of resources asks for a fragment again. The host merges the elements
/// of this record into bytes, so before the type is taken over, a fragment may start inside one.
TEST(Positions, AFragmentIsPackedAgainFromWhereItStarted) {
  constexpr int count = 5000;
  constexpr std::size_t record_bytes = 9;
  constexpr std::size_t extent = 24;
  support::HostTypes types;
  MPI_Datatype record = types.structure({1, 1}, {0, 8}, {MPI_DOUBLE, MPI_CHAR});
  MPI_Datatype type = support::committed(types.make(
      MPI_Type_create_resized, types.make(MPI_Type_create_hvector, 2, 1, 12, record), 0, extent));
  const std::vector<std::byte> memory = support::Random(1).bytes(count * extent);

  opal_convertor_t* convertor = opal_convertor_create(0, 0);
  opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor,
                                           reinterpret_cast<opal_datatype_t*>(type), count,
                                           memory.data(), 0, convertor);
  const auto check_fragment = [&](std::size_t start) {
    std::size_t position = start;
    opal_convertor_set_position(convertor, &position);
    ASSERT_EQ(position, start);
    std::array<std::byte, 101> packed{};
    iovec fragment{packed.data(), packed.size()};
    std::uint32_t fragments = 1;
    std::size_t bytes = 0;
    opal_convertor_pack(convertor, &fragment, &fragments, &bytes);
    ASSERT_GT(bytes, 0U);
    for (std::size_t i = start; i < start + bytes; ++i) {
      ASSERT_EQ(packed[i - start], memory[i / record_bytes * 12 + i % record_bytes]) << i;
    }
  };
  for (std::size_t start = 0; start < 2 * count * record_bytes - 1 && !HasFailure(); start += 202) {
    check_fragment(start);
    check_fragment(start);
  }
  OBJ_RELEASE(convertor);
}

}  // namespace
}  // namespace stridepack::mpi::preload::opal
