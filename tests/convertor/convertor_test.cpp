// The convertor's interface: positions, lifetimes, bad input and the choice of instruction set.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"

namespace stridepack::support {
namespace {

using Words = std::vector<std::int32_t>;

/// Two items of `type` use all of `memory`, and fill `packed`.
class Convertors : public testing::Test {
 protected:
  void expect_nothing_written() const {
    EXPECT_EQ(memory, (Words{0, 1, 2, 3, 4, 5}));
    EXPECT_EQ(packed, (Words{-1, -2, -3, -4}));
  }

  Datatype type = vector(2, 1, 2, int32);
  Words memory = {0, 1, 2, 3, 4, 5};
  Words packed = {-1, -2, -3, -4};
};

TEST_F(Convertors, MoveOneItemByDefault) {
  EXPECT_EQ(packed_size(type), 8);
  EXPECT_EQ(pack(type, memory, packed), 8);
  EXPECT_EQ(packed, (Words{0, 2, -3, -4}));
  EXPECT_EQ(unpack(type, Words{7, 8, 9}, memory), 8);
  EXPECT_EQ(memory, (Words{7, 1, 8, 3, 4, 5}));
}

TEST_F(Convertors, TakeAnOriginOrARawPointer) {
  const Datatype backwards = vector(2, 1, -3, int32);
  pack(backwards, {memory, 16}, packed);
  EXPECT_EQ(packed, (Words{4, 1, -3, -4}));
  unpack(backwards, packed, unchecked(&memory[3]));
  EXPECT_EQ(memory, (Words{1, 1, 2, 4, 4, 5}));
}

TEST_F(Convertors, MoveMembersOfStructs) {
  struct Sample {
    char unit;
    double value;
    std::int16_t channel;

    bool operator==(const Sample&) const = default;
  };
  const Datatype fields = struct_of(&Sample::channel, &Sample::value);
  const std::vector<Sample> sent = {{'a', 0.5, 1}, {'b', 1.5, 2}};
  std::vector<Sample> received = {{'x', 0, 0}, {'y', 0, 0}};
  std::array<std::byte, 20> message{};
  EXPECT_EQ(pack(fields, 2, sent, message), 20);
  EXPECT_EQ(unpack(fields, 2, message, received), 20);
  EXPECT_EQ(received, (std::vector<Sample>{{'x', 0.5, 1}, {'y', 1.5, 2}}));
}

TEST_F(Convertors, NeedNoBuffersWithoutData) {
  Words nothing;
  EXPECT_EQ(pack(type, 0, nothing, nothing), 0);
  EXPECT_EQ(unpack(contiguous(0, int32), INT64_MAX, nothing, nothing), 0);
  Unpacker unpacker(type, 0, nothing);
  EXPECT_TRUE(unpacker.done());
  EXPECT_EQ(unpacker.unpack(packed), 0);
  EXPECT_TRUE(explain(type, 0).empty());
}

TEST_F(Convertors, StopAtTheEndAndCanGoBack) {
  Packer packer(type, 2, memory);
  EXPECT_EQ(packer.size(), 16);
  packer.seek(16);
  EXPECT_TRUE(packer.done());
  EXPECT_EQ(packer.pack(packed), 0);
  expect_nothing_written();
  packer.seek(4);
  EXPECT_EQ(packer.pack(packed), 12);
  EXPECT_EQ(packed, (Words{2, 3, 5, -4}));
}

TEST_F(Convertors, CopiesGoOnIndependentlyAndKeepTheTypeAlive) {
  Packer first(vector(2, 1, 2, int32), 2, memory);
  std::array<std::int32_t, 1> word{};
  first.pack(word);
  Packer second = first;
  first.pack(packed);
  first = Packer(int32, 1, memory);
  EXPECT_EQ(second.position(), 4);
  second.pack(word);
  EXPECT_EQ(word[0], 2);
}

TEST_F(Convertors, TellWhatAShortMessageHeld) {
  Unpacker unpacker(type, 2, memory);
  unpacker.unpack(std::as_bytes(std::span(packed)).first(12));
  EXPECT_EQ(memory, (Words{-1, 1, -2, -3, 4, 5}));
  EXPECT_TRUE((unpacker.counts() == Counts{.items = 1, .elements = 3, .ends_on_item = false}));
  EXPECT_TRUE((counts(type, 13) == Counts{1, 3, false, false}));
  EXPECT_REFUSED(counts(type, -1), invalid_argument, "-1");
}

TEST_F(Convertors, RefuseNegativeCounts) {
  EXPECT_REFUSED(packed_size(type, -3), invalid_argument, "-3");
  EXPECT_REFUSED(pack(type, -3, memory, packed), invalid_argument, "-3");
  EXPECT_REFUSED(unpack(type, -3, packed, memory), invalid_argument, "-3");
  EXPECT_REFUSED(Packer(type, -3, memory), invalid_argument, "-3");
  EXPECT_REFUSED(Unpacker(contiguous(0, int8), -3, memory), invalid_argument, "-3");
  EXPECT_REFUSED(explain(type, -3), invalid_argument, "-3");
  EXPECT_REFUSED(coverage(type, -3, 10), invalid_argument, "-3");
  expect_nothing_written();
}

TEST_F(Convertors, RefuseCountsThatOverflow) {
  const std::int64_t big = std::int64_t{1} << 62;
  const Datatype wide = resized(0, big, int32);
  EXPECT_REFUSED(packed_size(type, big), overflow, "64 bits");
  EXPECT_REFUSED(pack(type, big, memory, packed), overflow, "64 bits");
  EXPECT_REFUSED(unpack(type, big, packed, memory), overflow, "64 bits");
  EXPECT_REFUSED(Packer(resized(0, 0, int32), big, memory), overflow, "64 bits");
  EXPECT_REFUSED(pack(wide, 4, unchecked(memory.data()), packed), overflow, "64 bits");
  EXPECT_REFUSED(unpack(wide, 4, packed, memory), overflow, "64 bits");
  expect_nothing_written();
}

TEST_F(Convertors, RefuseBuffersThatAreAByteShort) {
  const auto short_memory = std::as_writable_bytes(std::span(memory)).first(23);
  const auto short_packed = std::as_writable_bytes(std::span(packed)).first(15);
  EXPECT_REFUSED(pack(type, 2, short_memory, packed), out_of_bounds, "23");
  EXPECT_REFUSED(unpack(type, 2, packed, short_memory), out_of_bounds, "23");
  EXPECT_REFUSED(Packer(type, 2, short_memory), out_of_bounds, "23");
  EXPECT_REFUSED(Unpacker(type, 2, short_memory), out_of_bounds, "23");
  EXPECT_REFUSED(pack(type, 2, memory, short_packed), out_of_bounds, "15");
  EXPECT_REFUSED(unpack(type, 2, short_packed, memory), out_of_bounds, "15");
  EXPECT_REFUSED(pack(type, 2, unchecked(memory.data()), short_packed), out_of_bounds, "15");
  expect_nothing_written();
}

TEST_F(Convertors, RefuseLayoutsOutsideTheMemory) {
  const Datatype backwards = resized(0, -4, int32);
  EXPECT_REFUSED(pack(backwards, 2, memory, packed), out_of_bounds, "");
  EXPECT_REFUSED(unpack(backwards, 4, packed, {memory, 11}), out_of_bounds, "");
  EXPECT_REFUSED(unpack(type, 2, packed, {memory, 1}), out_of_bounds, "");
  EXPECT_REFUSED(unpack(type, 2, packed, {memory, -1}), out_of_bounds, "");
  for (const std::int64_t origin : {INT64_MIN, INT64_MAX}) {
    const Refusal thrown = refusal([&] { unpack(type, 2, packed, {memory, origin}); });
    EXPECT_TRUE(thrown.is(ErrorCode::out_of_bounds) || thrown.is(ErrorCode::overflow));
  }
  expect_nothing_written();
}

TEST_F(Convertors, RefusePositionsOutsideTheStream) {
  Packer packer(type, 2, memory);
  packer.seek(5);
  EXPECT_REFUSED(packer.seek(17), out_of_bounds, "17");
  EXPECT_REFUSED(packer.seek(-1), out_of_bounds, "-1");
  EXPECT_EQ(packer.position(), 5);
}

TEST_F(Convertors, RefuseADestinationThatOverlapsItself) {
  EXPECT_REFUSED(unpack(indexed_block(1, {0, 3, 1, 3}, int32), packed, memory), overlap, "overlap");
  EXPECT_REFUSED(unpack(hvector(2, 1, 3, int32), packed, memory), overlap, "overlap");
  EXPECT_REFUSED(unpack(resized(0, 0, int32), 2, packed, unchecked(memory.data())), overlap,
                 "overlap");
  expect_nothing_written();
}

TEST_F(Convertors, RefusePackedBytesWithinTheLayout) {
  const std::span all(memory);
  EXPECT_REFUSED(pack(type, memory, all.subspan(2)), overlap, "");
  EXPECT_REFUSED(unpack(type, all.subspan(2), memory), overlap, "");
  EXPECT_REFUSED(pack(type, {memory, 4}, all), overlap, "");
  Packer packer(type, 1, memory);
  EXPECT_REFUSED(packer.pack(all.subspan(2)), overlap, "");
  EXPECT_EQ(packer.position(), 0);
  EXPECT_REFUSED(Unpacker(type, 1, memory).unpack(all.subspan(2)), overlap, "");
  expect_nothing_written();

  pack(type, memory, all.subspan(3));
  EXPECT_EQ(memory, (Words{0, 1, 2, 0, 2, 5}));
  pack(type, {memory, 8}, all);
  EXPECT_EQ(memory, (Words{2, 2, 2, 0, 2, 5}));
}

/// Empty for a processor that leaves the choice open.
std::string best_instruction_set() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("aes")) return "";
  const bool ice_lake = __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("gfni") &&
                        __builtin_cpu_supports("avx512vnni") &&
                        __builtin_cpu_supports("vpclmulqdq");
  return ice_lake ? "avx512" : "avx2";
#elif defined(__aarch64__)
  return "neon";
#else
  return "";
#endif
}

TEST(InstructionSets, TheBestIsFirstAndInUse) {
  const std::vector<std::string> names = instruction_sets();
  RecordProperty("instruction_sets", testing::PrintToString(names));
  for (const std::string& name : names) EXPECT_EQ(std::ranges::count(names, name), 1) << name;
  const std::string best = best_instruction_set();
  if (best.empty()) GTEST_SKIP() << "no instruction set is known to be the best here";
  EXPECT_TRUE(names.at(0).starts_with(best)) << names[0];
  if (std::getenv("STRIDEPACK_ISA") == nullptr) {
    EXPECT_EQ(instruction_set(), names[0]);
  }
}

TEST(InstructionSets, AreChosenByNameInAnyCase) {
  const std::string original = instruction_set();
  ASSERT_FALSE(instruction_sets().empty());
  for (const std::string& name : instruction_sets()) {
    for (const auto change_case : {::tolower, ::toupper}) {
      std::string typed = name;
      std::ranges::transform(typed, typed.begin(), change_case);
      use_instruction_set(typed);
      EXPECT_EQ(instruction_set(), name);
    }
  }
  use_instruction_set(original);
  EXPECT_REFUSED(use_instruction_set("abacus"), invalid_argument, "abacus");
  EXPECT_EQ(instruction_set(), original);
}

/// Runs `holds` in a new process, which has not read the variable yet.
void expect_with_variable(const std::string& value, bool (*holds)()) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("STRIDEPACK_ISA", value.c_str(), 1);
  EXPECT_EXIT(std::_Exit(holds() ? 0 : 1), testing::ExitedWithCode(0), "");
  unsetenv("STRIDEPACK_ISA");
}

TEST(InstructionSetsDeathTest, FollowTheEnvironment) {
  expect_with_variable(instruction_sets().back(),
                       [] { return instruction_set() == instruction_sets().back(); });
}

TEST(InstructionSetsDeathTest, RefuseAnUnknownNameInTheEnvironment) {
  expect_with_variable("abacus", [] {
    Words packed(2);
    const auto move = [&] { pack(vector(2, 1, 2, int32), Words(3), packed); };
    return refusal(instruction_set).is(ErrorCode::invalid_argument, "abacus") &&
           refusal(move).is(ErrorCode::invalid_argument, "STRIDEPACK_ISA");
  });
}

}  // namespace
}  // namespace stridepack::support
