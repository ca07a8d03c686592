#include <gtest/gtest.h>
#include <pthread.h>

#include <array>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "c/handles.hpp"

namespace {

TEST(C, GivesTheVersion) { EXPECT_STREQ(stridepack_version(), STRIDEPACK_VERSION); }

TEST(C, ConstantsNameThePredefinedTypes) {
  std::string names;
  for (const int basic : {STRIDEPACK_INT8,       STRIDEPACK_INT16,
                          STRIDEPACK_INT32,      STRIDEPACK_INT64,
                          STRIDEPACK_INT128,     STRIDEPACK_UINT8,
                          STRIDEPACK_UINT16,     STRIDEPACK_UINT32,
                          STRIDEPACK_UINT64,     STRIDEPACK_UINT128,
                          STRIDEPACK_FLOAT16,    STRIDEPACK_BFLOAT16,
                          STRIDEPACK_FLOAT32,    STRIDEPACK_FLOAT64,
                          STRIDEPACK_FLOAT128,   STRIDEPACK_LONG_DOUBLE,
                          STRIDEPACK_COMPLEX32,  STRIDEPACK_COMPLEX64,
                          STRIDEPACK_COMPLEX128, STRIDEPACK_LONG_DOUBLE_COMPLEX,
                          STRIDEPACK_BOOL,       STRIDEPACK_CHAR,
                          STRIDEPACK_BYTE,       STRIDEPACK_WCHAR,
                          STRIDEPACK_LONG,       STRIDEPACK_UNSIGNED_LONG}) {
    names += text_of(stridepack_predefined(basic)) + ' ';
  }
  EXPECT_EQ(names,
            "int8 int16 int32 int64 int128 uint8 uint16 uint32 uint64 uint128 float16 bfloat16 "
            "float32 float64 float128 long_double complex32 complex64 complex128 "
            "long_double_complex bool char byte wchar long unsigned_long ");
  EXPECT_EQ(stridepack_predefined(-1), nullptr);
  EXPECT_EQ(stridepack_predefined(STRIDEPACK_UNSIGNED_LONG + 1), nullptr);
  stridepack_datatype_free(const_cast<stridepack_datatype*>(letter));
  EXPECT_EQ(text_of(letter), "char");
}

TEST(C, EachConstructorPassesItsArgumentsInOrder) {
  Type type;
  const auto made = [&](stridepack_status status) {
    return status == STRIDEPACK_OK ? text_of(type) : stridepack_last_error();
  };
  const int64_t a[] = {1, 2};
  const int64_t b[] = {8, 4};
  const int64_t c[] = {3, 0};
  const int64_t dargs[] = {STRIDEPACK_DEFAULT_DARG, 1};
  const stridepack_distribution kinds[] = {STRIDEPACK_DISTRIBUTION_NONE,
                                           STRIDEPACK_DISTRIBUTION_CYCLIC};
  const stridepack_datatype* const members[] = {letter, int32};
  const bool mask[] = {false, true, true, false};
  EXPECT_EQ(made(stridepack_contiguous(3, int32, type.out())), "contiguous(3, int32)");
  EXPECT_EQ(made(stridepack_vector(3, 2, 5, int32, type.out())), "vector(3, 2, 5, int32)");
  EXPECT_EQ(made(stridepack_hvector(3, 2, -9, int32, type.out())), "hvector(3, 2, -9, int32)");
  EXPECT_EQ(made(stridepack_indexed(2, a, b, int32, type.out())), "indexed([1, 2], [8, 4], int32)");
  EXPECT_EQ(made(stridepack_hindexed(0, nullptr, nullptr, int32, type.out())),
            "hindexed([], [], int32)");
  EXPECT_EQ(made(stridepack_indexed_block(2, 3, b, int32, type.out())),
            "indexed_block(3, [8, 4], int32)");
  EXPECT_EQ(made(stridepack_hindexed_block(1, 3, b, int32, type.out())),
            "hindexed_block(3, [8], int32)");
  EXPECT_EQ(made(stridepack_structure(2, a, b, members, type.out())),
            "struct([1, 2], [8, 4], [char, int32])");
  EXPECT_EQ(made(stridepack_subarray(2, b, a, c, STRIDEPACK_ORDER_FORTRAN, int32, type.out())),
            "subarray([8, 4], [1, 2], [3, 0], fortran, int32)");
  EXPECT_EQ(
      made(stridepack_darray(2, 1, 2, b, kinds, dargs, a, STRIDEPACK_ORDER_C, int32, type.out())),
      "darray(2, 1, [8, 4], [none, cyclic], [default, 1], [1, 2], c, int32)");
  EXPECT_EQ(made(stridepack_region(2, 9, 3, 1, int32, type.out())), "region(2, 9, 3, 1, int32)");
  EXPECT_EQ(made(stridepack_masked(4, mask, int32, type.out())),
            "resized(0, 16, indexed([2], [1], int32))");
  EXPECT_EQ(made(stridepack_resized(-4, 24, int32, type.out())), "resized(-4, 24, int32)");

  parse("resized(-4, 64, hindexed([1, 2], [8, 20], int32))", type);
  Type clone;
  ASSERT_OK(stridepack_datatype_clone(type, clone.out()));
  type.out();
  stridepack_properties of{};
  ASSERT_OK(stridepack_datatype_properties(clone, &of));
  EXPECT_EQ((std::array{of.size, of.elements, of.lb, of.extent, of.true_lb, of.true_extent,
                        of.alignment}),
            (std::array<int64_t, 7>{12, 3, -4, 64, 8, 20, 4}));
  uint64_t first = 0;
  uint64_t second = 1;
  ASSERT_OK(stridepack_signature(clone, 2, &first));
  ASSERT_OK(stridepack_signature_of_elements(int32, 6, &second));
  EXPECT_EQ(first, second);
}

TEST(C, PacksUnpacksAndCopies) {
  Type backwards;
  parse("vector(3, 1, -2, char)", backwards);
  const std::string source = "abcde";
  std::string packed = "....";
  int64_t bytes = 0;
  ASSERT_OK(stridepack_pack(backwards, 1, {source.data(), 5, 4, false}, packed.data(), 4, nullptr,
                            &bytes));
  EXPECT_EQ(bytes, 3);
  EXPECT_EQ(packed, "eca.");
  std::string memory = ".....";
  ASSERT_OK(
      stridepack_unpack(backwards, 1, "xyz", 3, {memory.data(), 0, 4, true}, nullptr, nullptr));
  EXPECT_EQ(memory, "z.y.x");
  ASSERT_OK(stridepack_copy(letter, 3, readable(source), backwards, 1, {memory.data(), 5, 4, false},
                            &bytes));
  EXPECT_EQ(memory, "c.b.a");
  ASSERT_OK(stridepack_pack(letter, 0, {}, nullptr, 0, nullptr, &bytes));
  EXPECT_EQ(bytes, 0);
}

TEST(C, FragmentsNeedNoConvertor) {
  Type type;
  parse("vector(3, 3, 4, char)", type);
  const std::string source = "123-456-789";
  std::string fragment = "......";
  size_t bytes = 0;
  ASSERT_OK(stridepack_pack_fragment(type, 1, readable(source), 4, fragment.data(), 6, &bytes));
  EXPECT_EQ(bytes, 5U);
  EXPECT_EQ(fragment, "56789.");
  std::string memory(11, '.');
  ASSERT_OK(stridepack_unpack_fragment(type, 1, 2, "abc", 3, writable(memory), &bytes));
  EXPECT_EQ(bytes, 3U);
  EXPECT_EQ(memory, "..a.bc.....");
  EXPECT_FAILS(stridepack_unpack_fragment(type, 1, 10, "a", 1, writable(memory), nullptr),
               OUT_OF_BOUNDS, "position 10");
  int64_t mean = 0;
  ASSERT_OK(stridepack_mean_block_bytes(type, 1, &mean));
  EXPECT_EQ(mean, 3);
}

TEST(C, NullMemoryIsForAddressesHooksAndSegments) {
  const stridepack_const_memory from{nullptr, 0, 0, true};
  const stridepack_memory to{nullptr, 0, 0, true};
  const std::string source = "ab";
  std::string packed = "..";
  const int64_t addresses[] = {reinterpret_cast<int64_t>(&source[1]),
                               reinterpret_cast<int64_t>(source.data())};
  Type type;
  ASSERT_OK(stridepack_hindexed_block(2, 1, addresses, letter, type.out()));
  ASSERT_OK(stridepack_pack(type, 1, from, packed.data(), 2, nullptr, nullptr));
  EXPECT_EQ(packed, "ba");

  parse("hindexed([2], [7], char)", type);
  ASSERT_OK(stridepack_pack(type, 0, from, nullptr, 0, nullptr, nullptr));
  Convertor packer;
  ASSERT_OK(stridepack_packer(type, 1, from, nullptr, packer.out()));
  for (const stridepack_status status :
       {stridepack_pack(type, 1, from, packed.data(), 2, nullptr, nullptr),
        stridepack_unpack(type, 1, "xy", 2, to, nullptr, nullptr),
        stridepack_pack_fragment(type, 1, from, 0, packed.data(), 2, nullptr),
        stridepack_unpack_fragment(type, 1, 0, "xy", 2, to, nullptr),
        stridepack_copy(type, 1, from, letter, 2, writable(packed), nullptr),
        stridepack_copy(letter, 2, readable(source), type, 1, to, nullptr),
        stridepack_convertor_pack(packer, packed.data(), 2, nullptr)}) {
    EXPECT_EQ(status, STRIDEPACK_ERROR_INVALID_ARGUMENT);
  }
  EXPECT_STREQ(stridepack_last_error(),
               "memory.data is null, and the displacements are not addresses");

  iovec run{};
  size_t filled = 0;
  ASSERT_OK(stridepack_convertor_segments(packer, &run, 1, 2, &filled));
  EXPECT_EQ(reinterpret_cast<int64_t>(run.iov_base), 7);
  stridepack_options options{};
  options.copy_hook = [](void*, const void* at, size_t, void*) {
    return reinterpret_cast<int64_t>(at) == 7 ? 0 : 1;
  };
  ASSERT_OK(stridepack_pack(type, 1, from, packed.data(), 2, &options, nullptr));
}

TEST(C, OptionsReachTheStages) {
  std::array<int32_t, 2> values = {1, 258};
  std::array<uint8_t, 8> packed{};
  stridepack_options options{};
  options.encoding = STRIDEPACK_ENCODING_EXTERNAL32;
  options.cast.stream = "int16";
  int64_t bytes = 0;
  ASSERT_OK(stridepack_packed_size(int32, 2, &options, &bytes));
  EXPECT_EQ(bytes, 4);
  ASSERT_OK(stridepack_pack(int32, 2, readable(values), packed.data(), 8, &options, nullptr));
  EXPECT_EQ(packed, (std::array<uint8_t, 8>{0, 1, 1, 2}));
  stridepack_item_counts counts{};
  ASSERT_OK(stridepack_counts(int32, 3, &options, &counts));
  EXPECT_TRUE(counts.items == 1 && counts.elements == 1 && !counts.ends_on_element);
  options.reduction = STRIDEPACK_REDUCTION_SUM;
  ASSERT_OK(stridepack_unpack(int32, 2, packed.data(), 8, writable(values), &options, nullptr));
  EXPECT_EQ(values, (std::array<int32_t, 2>{2, 516}));

  options = {};
  options.cast.stream = "int8";
  EXPECT_FAILS(stridepack_pack(int32, 2, readable(values), packed.data(), 8, &options, nullptr),
               VALUE, "516");
  options.cast = {"float8_e4m3fn", STRIDEPACK_OVERFLOW_ERROR, nullptr};
  EXPECT_FAILS(stridepack_pack(int32, 2, readable(values), packed.data(), 8, &options, nullptr),
               VALUE, "516");
  options.encoding = 3;
  EXPECT_FAILS(stridepack_packed_size(int32, 1, &options, &bytes), INVALID_ARGUMENT,
               "3 is no encoding");
}

TEST(C, ConvertorsResumeCloneAndListSegments) {
  Type type;
  parse("vector(3, 3, 4, char)", type);
  const std::string source = "123-456-789";
  stridepack_options options{};
  options.checksum = STRIDEPACK_CHECKSUM_CRC32C;
  Convertor packer;
  Convertor clone;
  ASSERT_OK(stridepack_packer(type, 1, readable(source), &options, packer.out()));
  std::string packed(12, '.');
  size_t bytes = 0;
  ASSERT_OK(stridepack_convertor_pack(packer, packed.data(), 4, &bytes));
  ASSERT_OK(stridepack_convertor_clone(packer, clone.out()));
  ASSERT_OK(stridepack_convertor_restart(packer));
  ASSERT_OK(stridepack_convertor_pack(clone, &packed[4], 8, &bytes));
  EXPECT_EQ(bytes, 5U);
  EXPECT_EQ(packed, "123456789...");
  uint32_t crc = 0;
  ASSERT_OK(stridepack_convertor_checksum(clone, &crc));
  EXPECT_EQ(crc, 0xe3069283);
  int64_t position = -1;
  ASSERT_OK(stridepack_convertor_position(packer, &position));
  EXPECT_EQ(position, 0);
  EXPECT_FAILS(stridepack_convertor_unpack(packer, "x", 1, nullptr), INVALID_ARGUMENT,
               "no unpacker");

  std::string memory(11, '.');
  Convertor unpacker;
  ASSERT_OK(stridepack_unpacker(type, 1, writable(memory), nullptr, unpacker.out()));
  ASSERT_OK(stridepack_convertor_seek(unpacker, 2));
  ASSERT_OK(stridepack_convertor_unpack(unpacker, "ab", 2, nullptr));
  EXPECT_EQ(memory, "..a.b......");
  std::array<iovec, 4> batch{};
  ASSERT_OK(stridepack_convertor_segments(unpacker, batch.data(), 4, 3, &bytes));
  EXPECT_EQ(bytes, 2U);
  EXPECT_TRUE(batch[1].iov_base == &memory[8] && batch[1].iov_len == 1);
  stridepack_item_counts counts{};
  ASSERT_OK(stridepack_convertor_counts(unpacker, &counts));
  EXPECT_TRUE(counts.items == 0 && counts.elements == 7 && !counts.ends_on_item);
}

TEST(C, HooksGetTheirContextsAndCanStopACall) {
  Type type;
  parse("vector(2, 2, 3, char)", type);
  const std::string source = "ab-cd";
  std::string packed(4, '.');
  int runs = 0;
  std::string seen;
  stridepack_options options{};
  options.copy_context = &runs;
  options.copy_hook = [](void* to, const void* from, size_t bytes, void* context) {
    std::memcpy(to, from, bytes);
    return ++*static_cast<int*>(context) == 3 ? 42 : 0;
  };
  options.checksum_context = &seen;
  options.checksum_hook = [](const void* piece, size_t bytes, void* context) {
    static_cast<std::string*>(context)->append(static_cast<const char*>(piece), bytes);
    return 0;
  };
  const auto pack = [&] {
    return stridepack_pack(type, 1, readable(source), packed.data(), 4, &options, nullptr);
  };
  ASSERT_OK(pack());
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(seen, "abcd");
  EXPECT_FAILS(pack(), HOOK, "the copy hook returned 42");
  options.checksum_hook = [](const void*, size_t, void*) { return -1; };
  EXPECT_FAILS(pack(), HOOK, "the checksum hook returned -1");
  options.checksum_hook = [](const void*, size_t, void*) -> int {
    throw std::runtime_error("mine");
  };
  EXPECT_FAILS(pack(), UNKNOWN, "mine");
  options.checksum_hook = [](const void*, size_t, void*) -> int { throw 1; };
  EXPECT_FAILS(pack(), UNKNOWN, "exception");
}

TEST(C, AHookMayEndItsThread) {
  const auto pack = [](void* given) -> void* {
    stridepack_options options{};
    options.copy_context = given;
    options.copy_hook = [](void*, const void*, size_t, void* context) -> int {
      pthread_exit(context);
    };
    char packed = 0;
    stridepack_pack(letter, 1, {"a", 1, 0, false}, &packed, 1, &options, nullptr);
    return nullptr;
  };
  pthread_t thread{};
  int mark = 0;
  void* result = nullptr;
  ASSERT_EQ(pthread_create(&thread, nullptr, pack, &mark), 0);
  ASSERT_EQ(pthread_join(thread, &result), 0);
  EXPECT_EQ(result, &mark);
}

TEST(C, EachErrorHasItsStatusAndLeavesOutputsAlone) {
  stridepack_datatype* type = nullptr;
  int64_t bytes = -7;
  std::string memory = "abcd";
  std::string packed = "....";
  EXPECT_FAILS(stridepack_contiguous(-1, int32, &type), INVALID_ARGUMENT, "negative");
  EXPECT_FAILS(stridepack_indexed(-1, &bytes, &bytes, int32, &type), INVALID_ARGUMENT, "negative");
  EXPECT_FAILS(stridepack_contiguous(INT64_MAX, int32, &type), OVERFLOW, "64 bits");
  EXPECT_FAILS(stridepack_parse("vector(", 7, &type), SYNTAX, "line 1");
  std::string deep;
  for (int i = 0; i < 2000; ++i) deep += "contiguous(1, ";
  EXPECT_FAILS(stridepack_parse(deep.data(), deep.size(), &type), LIMIT, "1024");
  EXPECT_FAILS(stridepack_pack(int32, 2, readable(memory), packed.data(), 4, nullptr, &bytes),
               OUT_OF_BOUNDS, "4 bytes");
  EXPECT_FAILS(
      stridepack_pack(int32, 1, readable(memory), packed.data(), SIZE_MAX, nullptr, &bytes),
      INVALID_ARGUMENT, "packed is too large");
  EXPECT_FAILS(stridepack_pack(int32, 1, readable(memory), memory.data(), 4, nullptr, &bytes),
               OVERLAP, "within");
  EXPECT_FAILS(stridepack_copy(int32, 1, readable(memory), letter, 4, writable(packed), &bytes),
               MISMATCH, "int32");
  EXPECT_EQ(type, nullptr);
  EXPECT_EQ(bytes, -7);
  EXPECT_EQ(packed, "....");
  std::jthread([] { EXPECT_STREQ(stridepack_last_error(), ""); }).join();
}

TEST(C, NullArgumentsAreReportedByName) {
  Type type;
  Convertor packer;
  const int64_t one[] = {1};
  const stridepack_datatype* const missing[] = {nullptr};
  std::string memory = "abcd";
  int64_t number = 0;
  size_t size = 0;
  ASSERT_OK(stridepack_packer(letter, 4, readable(memory), nullptr, packer.out()));
  const auto null = [](stridepack_status status) {
    return status == STRIDEPACK_ERROR_INVALID_ARGUMENT ? std::string(stridepack_last_error()) : "";
  };
  EXPECT_EQ(null(stridepack_contiguous(1, nullptr, type.out())), "type is null");
  EXPECT_EQ(null(stridepack_contiguous(1, int32, nullptr)), "result is null");
  EXPECT_EQ(null(stridepack_indexed(1, one, nullptr, int32, type.out())), "displacements is null");
  EXPECT_EQ(null(stridepack_structure(1, one, one, nullptr, type.out())), "types is null");
  EXPECT_EQ(null(stridepack_structure(1, one, one, missing, type.out())), "one of types is null");
  EXPECT_EQ(null(stridepack_darray(1, 0, 1, one, nullptr, one, one, 0, int32, type.out())),
            "distributions is null");
  EXPECT_EQ(null(stridepack_masked(1, nullptr, int32, type.out())), "mask is null");
  EXPECT_EQ(null(stridepack_parse(nullptr, 1, type.out())), "text is null");
  EXPECT_EQ(null(stridepack_to_string(int32, nullptr)), "result is null");
  EXPECT_EQ(
      null(stridepack_pack(int32, 1, {nullptr, 4, 0, false}, memory.data(), 4, nullptr, nullptr)),
      "memory.data is null");
  EXPECT_EQ(null(stridepack_unpack(int32, 1, nullptr, 4, writable(memory), nullptr, nullptr)),
            "packed is null");
  EXPECT_EQ(null(stridepack_copy(int32, 0, {}, nullptr, 0, {}, nullptr)), "to_type is null");
  EXPECT_EQ(null(stridepack_convertor_pack(nullptr, memory.data(), 4, nullptr)), "packer is null");
  EXPECT_EQ(null(stridepack_convertor_pack(packer, nullptr, 4, nullptr)), "fragment is null");
  EXPECT_EQ(null(stridepack_convertor_segments(packer, nullptr, 1, 1, &size)), "batch is null");
  EXPECT_EQ(null(stridepack_convertor_segments(packer, nullptr, 0, 1, nullptr)), "filled is null");
  EXPECT_EQ(null(stridepack_convertor_size(nullptr, &number)), "convertor is null");
  EXPECT_EQ(null(stridepack_convertor_seek(nullptr, 0)), "convertor is null");
  stridepack_datatype_free(nullptr);
  stridepack_convertor_free(nullptr);
  stridepack_string_free(nullptr);
}

}  // namespace
