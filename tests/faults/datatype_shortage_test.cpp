// Datatypes, convertors and the C API when memory runs out.
#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "faults/shortage.hpp"
#include "stridepack/stridepack.h"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;
using Buffer = std::vector<std::byte>;

constexpr const char* every_constructor =
    "struct([1, 1, 1, 1, 1, 1, 1, 1, 1, 1], [0, 100, 200, 300, 400, 500, 600, 700, 800, 900], ["
    "contiguous(3, int16), vector(3, 1, 2, int32), hvector(2, 2, 20, float64),"
    "indexed([1, 2, 1], [0, 3, 7], int64), hindexed([2, 1], [0, 50], int8),"
    "indexed_block(2, [8, 0, 3], float32), resized(0, 64, hindexed_block(1, [0, 9, 30], int16)),"
    "subarray([4, 5], [2, 3], [1, 1], c, int32), region(3, 1, 2, 4, int16),"
    "darray(4, 1, [4, 6], [block, cyclic], [default, 2], [2, 2], c, int16)])";

TEST(Shortage, TheCheckFindsEachKindOfFault) {
  const auto fault_after = [](const auto& failure) {
    return check_shortages([&] {
      std::string result = "right";
      retried([] { return Buffer(100); }, [&] { failure(result); });
      return result;
    });
  };
  std::unique_ptr<int> kept;
  int descriptor = -1;
  EXPECT_EQ(fault_after([](std::string&) {}), "");
  EXPECT_TRUE(fault_after([](std::string& result) { result = "wrong"; }).ends_with("not right"));
  EXPECT_TRUE(fault_after([&](std::string&) {
                kept = std::make_unique<int>();
              }).ends_with("blocks leaked"));
  EXPECT_TRUE(fault_after([&](std::string&) {
                descriptor = open(".", O_PATH);
              }).ends_with("descriptor leaked"));
  close(descriptor);
}

TEST(Shortage, ConstructorsAndNotation) {
  const auto scenario = [] {
    const Datatype type = retried([] { return parse(every_constructor); });
    const Datatype shared = retried([&] {
      const Datatype some = masked({true, false, true, true, false, true}, type);
      return structure({1, 2}, {0, int64_t{1} << 40}, {some, some});
    });
    const auto error_in = [](const char* text) {
      return retried([&] { return refusal([&] { parse(text); }); }).message;
    };
    const std::string text = retried([&] { return to_string(shared); });
    const Datatype again = retried([&] { return parse(text); });
    return fmt::format("{} {} {} {}", text, retried([&] { return signature(again, 3); }),
                       error_in("vector(2, 1, 3, flaot64)"), error_in("contiguous(-1, int8)"));
  };
  EXPECT_EQ(check_shortages(scenario), "");
}

TEST(Shortage, Descriptions) {
  const auto scenario = [] {
    const Datatype type = parse(every_constructor);
    std::string result = digest(retried([&] { return coverage(type, 1, 16); }).used_bytes);
    for (const ExplainedDescriptor& line : retried([&] { return explain(type, 2); })) {
      result += line.text + line.pack_kernel + line.unpack_kernel;
    }
    result += retried([] { return instruction_sets(); }).front();
    return result + std::to_string(retried([&] { return counts(type, 77); }).elements);
  };
  EXPECT_EQ(check_shortages(scenario), "");
}

/// The first pack and unpack of a type, with the verdict on its overlap.
void expect_first_use_survives(const std::string& text, int64_t count) {
  const Oracle oracle(parse(text), count);
  const Buffer memory = Random(1).bytes(oracle.high() - oracle.low());
  const Buffer expected = oracle.pack(address(memory.data(), -oracle.low()));
  const bool overlaps = oracle.overlaps();
  const auto scenario = [&] {
    const Datatype type = parse(text);
    Buffer packed(oracle.size());
    Buffer unpacked(memory.size());
    retried([&] { pack(type, count, {memory, -oracle.low()}, packed); });
    EXPECT_TRUE(packed == expected);
    const Refusal refused = retried(
        [&] { return refusal([&] { unpack(type, count, packed, {unpacked, -oracle.low()}); }); });
    EXPECT_EQ(refused.is(ErrorCode::overlap), overlaps);
    return digest(unpacked);
  };
  EXPECT_EQ(check_shortages(scenario), "") << text;
}

TEST(Shortage, FirstUseOfEachKernel) {
  Random random(2);
  Integers lengths;
  Integers starts;
  for (int64_t i = 0; i < 200; ++i) {
    lengths.push_back(random.between(1, 30));
    starts.push_back(40 * (i * 7 % 200) + random.between(0, 9));
  }
  const Datatype record = structure({1, 1, 3}, {0, 40, 100}, {float64, int16, int32});
  const Datatype families[] = {
      contiguous(100, int32),                       // copy
      vector(300, 1, 2, int16),                     // shuffle
      vector(50, 2, 90, float64),                   // strided
      region(20, 2000, 30, 50, float64),            // rows
      indexed_block(1, starts, int32),              // list
      indexed(lengths, starts, int32),              // ragged
      region(40, 1, 40, 48, float32),               // transpose
      region(40, 1, 40, 48, contiguous(24, byte)),  // tiles
      indexed_block(1, starts, record),             // records
  };
  for (const Datatype& type : families) expect_first_use_survives(to_string(type), 1);
}

TEST(Shortage, FirstUseOfRandomTypes) {
  for (int seed = 0; seed < 24; ++seed) {
    Random random(seed);
    const Datatype type = random_type(random, {.disjoint_items = seed % 2 == 0 ? 3 : 0});
    if (type.size() != 0) expect_first_use_survives(to_string(type), 1 + seed % 3);
  }
}

/// Packs in thirds and unpacks the last third first, so that elements wait to be completed. Each
/// fragment is moved by a copy of the convertor before it.
void expect_fragments_survive(const Datatype& layout, int64_t count, const Options& options) {
  const std::string text = to_string(layout);
  Buffer memory(layout.extent() * count);
  for (std::size_t i = 0; i < memory.size(); i += 8) memory[i] = static_cast<std::byte>(i % 101);
  Options packing = options;
  packing.reduction = Reduction::none;
  const auto scenario = [&] {
    const Datatype type = parse(text);
    Packer packer = retried([&] { return Packer(type, count, memory, packing); });
    Buffer packed(packer.size());
    Buffer target = memory;
    const std::array<int64_t, 4> cuts = {0, packer.size() / 3 | 1, packer.size() / 3 * 2 | 1,
                                         packer.size()};
    const auto third = [&](int i) { return std::span(&packed[cuts[i]], cuts[i + 1] - cuts[i]); };
    for (const int i : {0, 1, 2}) retried([&] { packer.pack(third(i)); });

    Unpacker unpacker = retried([&] { return Unpacker(type, count, target, options); });
    for (const int i : options.checksum_hook ? std::array{0, 1, 2} : std::array{2, 0, 1}) {
      unpacker = retried([&] { return unpacker; });
      unpacker.seek(cuts[i]);
      const std::string before = digest(target);
      retried([&] { unpacker.unpack(third(i)); }, [&] { EXPECT_EQ(digest(target), before); });
    }
    if (options.checksum == Checksum::none) {
      retried([&] { unpack(type, count, packed, target, options); });
      return digest(packed) + digest(target);
    }
    return digest(packed) + digest(target) +
           digest(std::array{packer.checksum(), unpacker.checksum()});
  };
  EXPECT_EQ(check_shortages(scenario), "") << text;
}

TEST(Shortage, EachStage) {
  constexpr Checksum crc = Checksum::crc32c;
  const Datatype numbers = vector(3, 2, 3, int64);
  const Options stages[] = {
      {.checksum = crc},
      {.encoding = Encoding::external32},
      {.reduction = Reduction::sum},
      {.checksum = crc, .encoding = Encoding::swapped, .reduction = Reduction::sum},
      {.checksum = crc, .cast = Cast{Dtype::float32}, .reduction = Reduction::sum},
      {.reduction = Reduction::sum,
       .copy_hook = [](void* to, const void* from, std::size_t n) { std::memcpy(to, from, n); },
       .checksum_hook = [](std::span<const std::byte>) {}},
  };
  for (const Options& options : stages) expect_fragments_survive(numbers, 1001, options);
  expect_fragments_survive(
      structure({1, 1}, {0, 8}, {float64, int32}), 1001,
      {.checksum = crc, .encoding = Encoding::external32, .reduction = Reduction::maxloc});
}

TEST(Shortage, FragmentsOnThreads) {
  const Datatype type = vector(400'001, 2, 3, int64);
  const Buffer memory = Random(3).bytes(type.extent());
  Buffer packed(type.size());
  Buffer target;
  const auto scenario = [&] {
    target = memory;
    std::ranges::fill(packed, std::byte{});
    retried([&] { pack(type, memory, packed, {.threads = 3}); });
    Unpacker unpacker(type, 1, target,
                      {.checksum = Checksum::crc32c,
                       .encoding = Encoding::swapped,
                       .reduction = Reduction::sum,
                       .threads = 3});
    unpacker.seek(5);
    retried([&] { unpacker.unpack(std::span(packed).subspan(5)); });
    unpacker.seek(0);
    retried([&] { unpacker.unpack(std::span(packed).first(5)); });
    return digest(target) + std::to_string(unpacker.checksum());
  };
  EXPECT_EQ(check_shortages(scenario), "");
}

TEST(Shortage, APackPastTheCache) {
  const Datatype type = hvector(6200, 4096, 0, byte);
  const Buffer memory = Random(4).bytes(type.extent());
  Buffer packed(type.size());
  const auto scenario = [&] {
    std::ranges::fill(packed, std::byte{});
    Packer packer(type, 1, memory, {.checksum = Checksum::crc32c, .threads = 2});
    retried([&] { packer.pack(packed); });
    return digest(packed) + std::to_string(packer.checksum());
  };
  EXPECT_EQ(check_shortages(scenario), "");
}

TEST(Shortage, AFailedAssignmentChangesNothing) {
  const Buffer memory = Random(5).bytes(400);
  const auto scenario = [&] {
    Integers list{7, 7, 7};
    const Integers longer{1, 2, 3, 4};
    retried([&] { list = longer; }, [&] { EXPECT_TRUE(list == Integers({7, 7, 7})); });

    const auto stream_of = [](Packer packer) {
      Buffer packed(packer.size());
      packer.pack(packed);
      return digest(packed);
    };
    Packer packer(vector(5, 1, 2, int32), 2, memory, {.encoding = Encoding::swapped});
    const Packer other(vector(3, 2, 5, int16), 3, memory, {.checksum = Checksum::crc32c});
    const std::string before = stream_of(packer);
    retried([&] { packer = other; }, [&] { EXPECT_EQ(stream_of(packer), before); });
    return digest(list.to_vector()) + stream_of(packer);
  };
  EXPECT_EQ(check_shortages(scenario), "");
}

TEST(Shortage, SegmentsAndDirectCopies) {
  const Buffer original = Random(6).bytes(80'000);
  const auto scenario = [&] {
    Buffer memory = original;
    const Datatype square = contiguous(20'000, int32);
    const Datatype turned = region(100, 1, 200, 100, int32);
    std::array<iovec, 4> batch{};
    Packer packer = retried([&] { return Packer(turned, 1, memory); });
    retried([&] { packer.segments(batch); });
    retried([&] { copy(square, memory, turned, memory); });
    const Refusal refused = retried([&] {
      return refusal([&] { copy(square, original, contiguous(20'000, float32), memory); });
    });
    return digest(memory) + std::to_string(packer.position()) + refused.message;
  };
  EXPECT_EQ(check_shortages(scenario), "");
}

TEST(Shortage, TheCApi) {
  const auto succeed = [](const auto& call) {
    const auto status_as_exception = [&] {
      const stridepack_status status = call();
      if (status == STRIDEPACK_ERROR_OUT_OF_MEMORY) throw std::bad_alloc();
      return status;
    };
    EXPECT_EQ(retried(status_as_exception,
                      [] { EXPECT_STREQ(stridepack_last_error(), "out of memory"); }),
              STRIDEPACK_OK);
  };
  const auto scenario = [&] {
    // Each handle is set only on success, or the one that was there would leak.
    std::array<stridepack_datatype*, 4> types{};
    std::array<stridepack_convertor*, 3> convertors{};
    char* text = nullptr;
    const std::string_view notation = "vector(3, 1, 2, int32)";
    const int64_t lengths[] = {1, 2};
    const int64_t starts[] = {0, 24};
    const bool mask[] = {true, false, true};
    succeed([&] { return stridepack_parse(notation.data(), notation.size(), types.data()); });
    const stridepack_datatype* const parts[] = {types[0], stridepack_predefined(STRIDEPACK_INT32)};
    succeed([&] { return stridepack_structure(2, lengths, starts, parts, &types[1]); });
    succeed([&] { return stridepack_masked(3, mask, types[1], &types[2]); });
    succeed([&] { return stridepack_datatype_clone(types[2], &types[3]); });
    succeed([&] { return stridepack_to_string(types[3], &text); });

    Buffer memory = Random(7).bytes(96);
    Buffer packed(80);
    stridepack_options options{};
    options.checksum = STRIDEPACK_CHECKSUM_CRC32C;
    options.cast.stream = "float64";
    succeed([&] {
      return stridepack_packer(types[3], 1, {memory.data(), 96, 0, false}, &options,
                               convertors.data());
    });
    succeed([&] { return stridepack_convertor_pack(convertors[0], packed.data(), 80, nullptr); });
    options.reduction = STRIDEPACK_REDUCTION_SUM;
    succeed([&] {
      return stridepack_unpacker(types[3], 1, {memory.data(), 96, 0, false}, &options,
                                 &convertors[1]);
    });
    succeed([&] { return stridepack_convertor_unpack(convertors[1], packed.data(), 13, nullptr); });
    succeed([&] { return stridepack_convertor_clone(convertors[1], &convertors[2]); });
    succeed([&] { return stridepack_convertor_unpack(convertors[2], &packed[13], 67, nullptr); });
    std::uint32_t crc = 0;
    succeed([&] { return stridepack_convertor_checksum(convertors[2], &crc); });

    std::string result = text + digest(memory) + std::to_string(crc);
    stridepack_string_free(text);
    std::ranges::for_each(convertors, stridepack_convertor_free);
    std::ranges::for_each(types, stridepack_datatype_free);
    return result;
  };
  EXPECT_EQ(check_shortages(scenario), "");
}

}  // namespace
}  // namespace stridepack::support
