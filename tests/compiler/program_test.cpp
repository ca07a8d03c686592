#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "compiler/compiler.hpp"
#include "program/walk.hpp"
#include "stridepack/stridepack.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// The descriptors, separated by " | ".
std::string text_of(const Datatype& type, ProgramKind kind = ProgramKind::bytes) {
  const Program program = compile(type, 1, kind);
  verify(program);
  std::string text;
  for (const Descriptor& d : program.descriptors) {
    text += (text.empty() ? "" : " | ") + dump(program.view(), d);
  }
  return text;
}

std::string text_of(const char* notation, ProgramKind kind = ProgramKind::bytes) {
  return text_of(parse(notation), kind);
}

/// The same elements in the same order, each listed by itself.
Datatype as_list(const Datatype& type) {
  const support::Typemap typemap = support::expand(type);
  Integers offsets;
  for (const auto& entry : typemap.entries) offsets.push_back(entry.displacement_bytes);
  return hindexed_block(1, offsets, Datatype(typemap.entries.front().basic));
}

Datatype as_struct(const Datatype& type) {
  Integers blocklens;
  Integers offsets;
  std::vector<Datatype> types;
  for (const auto& entry : support::expand(type).entries) {
    blocklens.push_back(1);
    offsets.push_back(entry.displacement_bytes);
    types.emplace_back(entry.basic);
  }
  return structure(blocklens, offsets, types);
}

/// The runs of memory that the byte program visits, in the oracle's form.
std::vector<support::Run> runs_of(const Datatype& type, int64_t count = 1) {
  const Program program = compile(type, count, ProgramKind::bytes);
  verify(program);
  std::vector<support::Run> runs;
  int64_t position = 0;
  for_each_block(program.view(), 0, count * type.size(), [&](int64_t offset, int64_t bytes) {
    if (runs.empty() || runs.back().offset + runs.back().length != offset) {
      runs.push_back({position, offset, 0});
    }
    runs.back().length += bytes;
    position += bytes;
    return true;
  });
  return runs;
}

/// `copies` of a group of combs that all differ, as one flat struct.
Datatype combs(int64_t group, int64_t copies = 1) {
  Integers blocklens;
  Integers offsets;
  std::vector<Datatype> types;
  for (int64_t i = 0; i < group * copies; ++i) {
    blocklens.push_back(1);
    offsets.push_back(100 * i);
    types.push_back(vector(3, 1, 2 + i % group, int8));
  }
  return structure(blocklens, offsets, types);
}

TEST(Spelling, EachFaceOfAGridHasOneProgram) {
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<int64_t> box = {16, 16, 16};
    box[axis] = 1;
    const Datatype face = subarray({18, 18, 18}, box, {1, 1, 1}, Order::c, float64);
    const Datatype rows = vector(box[1], box[2], 18, float64);
    const Datatype nested =
        hindexed_block(1, {(18 * 18 + 18 + 1) * 8}, hvector(box[0], 1, 18 * 18 * 8, rows));
    EXPECT_EQ(text_of(nested), text_of(face));
    EXPECT_EQ(text_of(as_list(face)), text_of(face));
    EXPECT_EQ(text_of(as_struct(face)), text_of(face));
  }
  EXPECT_EQ(text_of("subarray([66, 66, 66], [64, 64, 1], [1, 1, 1], c, float64)"),
            "loop at 35384: 64 trips, stride 34848 | elem at 0: 64 blocks of 8 x byte, stride 528 "
            "| end");
}

TEST(Spelling, RandomNestsAreRecoveredFromLists) {
  support::Random random(1);
  for (int round = 0; round < 2000; ++round) {
    Datatype nest = int16;
    for (int64_t depth = random.between(1, 4); depth > 0; --depth) {
      const int64_t stride = random.one_in(3) ? nest.extent() : 2 * random.between(-40, 40);
      nest = hvector(random.between(1, 6), 1, stride, nest);
    }
    ASSERT_EQ(text_of(as_list(nest)), text_of(nest)) << to_string(nest);
  }
}

TEST(Spelling, AMaskAndItsIndicesHaveOneProgram) {
  support::Random random(2);
  for (const int64_t rarity : {2, 3, 30}) {
    std::vector<bool> mask;
    Integers indices;
    for (int64_t i = 0; i < 3000; ++i) {
      mask.push_back(!random.one_in(rarity));
      if (mask.back()) indices.push_back(i);
    }
    EXPECT_EQ(text_of(masked(mask, float32)), text_of(indexed_block(1, indices, float32)));
  }
}

TEST(Passes, DropEmptyAndSingleTripLoops) {
  EXPECT_EQ(text_of("vector(0, 3, 4, int32)"), "");
  EXPECT_EQ(text_of("struct([1, 0, 1], [4, 9, 64], [vector(1, 1, 7, int32), int8, "
                    "contiguous(0, int8)])"),
            "elem at 4: 4 x byte");
}

TEST(Passes, MergeAdjacentBlocks) {
  EXPECT_EQ(text_of("vector(5, 3, 3, int16)"), "elem at 0: 30 x byte");
  EXPECT_EQ(text_of("struct([1, 2], [0, 8], [float64, int32])"), "elem at 0: 16 x byte");
  EXPECT_EQ(text_of("indexed([1, 2, 2, 1], [0, 1, 10, 12], int8)"),
            "elem at 0: 2 blocks of 3 x byte, stride 10");
}

TEST(Passes, CoalesceStrides) {
  EXPECT_EQ(text_of("hvector(3, 1, 32, vector(4, 1, 2, int32))"),
            "elem at 0: 12 blocks of 4 x byte, stride 8");
  EXPECT_EQ(text_of("struct([1, 1], [0, 24], [vector(3, 1, 2, int32), float32])"),
            "elem at 0: 4 blocks of 4 x byte, stride 8");
}

TEST(Passes, KeepIrregularListsAndFactorWhatIsRegular) {
  EXPECT_EQ(text_of("indexed_block(1, [7, 2, 40], int32)"),
            "elem at 28: 3 blocks of 4 x byte, list [0, -20, 132]");
  EXPECT_EQ(text_of("hindexed_block(1, [0, 1, 10, 11, 50, 51], byte)"),
            "elem at 0: 3 blocks of 2 x byte, list [0, 10, 50]");
  EXPECT_EQ(text_of("hindexed([3, 1, 3, 1], [0, 5, 20, 25], byte)"),
            "loop at 0: 2 trips, stride 20 | elem at 0: 2 blocks, list [0: 3 x byte, 5: 1 x byte] "
            "| end");
  EXPECT_EQ(text_of("hindexed_block(1, [0, 5, 8589934592], byte)"),
            "elem at 0: 3 blocks of 1 x byte, 64-bit list [0, 5, 8589934592]");
}

TEST(Passes, RerollRepeatedRuns) {
  EXPECT_EQ(text_of("v = vector(3, 1, 2, int8); struct([1, 1, 1, 1], [0, 9, 100, 109], "
                    "[v, int32, v, int32])"),
            "loop at 0: 2 trips, stride 100 | elem at 0: 3 blocks of 1 x byte, stride 2 | "
            "elem at 9: 4 x byte | end");
}

TEST(Passes, RerollGroupsOfSixteen) {
  EXPECT_EQ(text_of(combs(16, 3)), text_of(hvector(3, 1, 1600, combs(16))));
}

TEST(Passes, RerollTheFieldsOfARecord) {
  EXPECT_EQ(text_of("struct([1, 1, 1], [0, 8, 20], [int32, int8, float64])"),
            "elem at 0: 3 blocks, list [0: 4 x byte, 8: 1 x byte, 20: 8 x byte]");
}

TEST(Passes, SpliceShortSequencesAndRepeatLongOnesDirectly) {
  EXPECT_EQ(text_of(structure({1, 1}, {0, 200}, {combs(2), vector(3, 1, 4, int8)})),
            text_of(combs(3)));
  EXPECT_EQ(compile(contiguous(3, combs(20)), 1, ProgramKind::bytes).descriptors.size(), 22U);
}

TEST(Passes, GiveRaggedRunsTheWidestUnit) {
  const Datatype type = parse("hindexed([24, 40, 16], [0, 99, 50], byte)");
  EXPECT_EQ(compile(type, 1, ProgramKind::bytes).descriptors.front().unit_bytes, 8);
}

TEST(Passes, MakeEqualRunsAListOfStrides) {
  EXPECT_EQ(text_of("hindexed([3, 3, 3], [0, 50, 20], resized(0, 4, int8))"),
            "loop at 0: 3 trips, list [0, 50, 20] | elem at 0: 3 blocks of 1 x byte, stride 4 | "
            "end");
}

// Each second member lies where the first would go on, and differs from it in one number.
TEST(Passes, KeepNeighboursApartThatOnlyLookAlike) {
  for (const char* notation : {
           "struct([1, 1], [0, 6], [vector(3, 1, 2, int8), vector(3, 1, 3, int8)])",
           "struct([1, 1], [0, 32], [hindexed([1, 3], [0, 9], int8), "
           "hindexed([3, 1], [0, 9], int8)])",
           "struct([1, 1], [0, 32], [hindexed([1, 3], [0, 9], int8), "
           "hindexed([1, 3], [0, 8], int8)])",
           "v = vector(3, 1, 2, int8); struct([2, 2], [0, 64], "
           "[resized(0, 32, struct([1, 1], [0, 9], [v, int32])), "
           "resized(0, 32, struct([1, 1], [0, 10], [v, int32]))])",
       }) {
    const Datatype type = parse(notation);
    EXPECT_TRUE(runs_of(type) == support::Oracle(type, 1).runs()) << notation;
  }
}

TEST(TypedProgram, KeepsTypesAndForgetsGaps) {
  EXPECT_EQ(text_of("indexed([2, 1], [9, 0], vector(3, 1, 5, float32))", ProgramKind::typed),
            "elem at 0: 9 x float32");
  EXPECT_EQ(
      text_of("vector(4, 1, 3, struct([1, 2], [0, 8], [float64, int32]))", ProgramKind::typed),
      "loop at 0: 4 trips, stride 16 | elem at 0: 1 x float64 | elem at 8: 2 x int32 | end");
}

TEST(Scale, RegularLayoutsDoNotDependOnTheirCounts) {
  for (const char* notation :
       {"hvector(1000000, 1, 80000000000, vector(1000000000, 3, 7, int64))",
        "darray(4, 1, [1000000001, 1000000001], [cyclic, cyclic], [3, 5], [2, 2], c, int8)",
        "indexed([1000000000000, 7], [9, 0], resized(0, 16, int32))"}) {
    const Program program = compile(parse(notation), 1, ProgramKind::bytes);
    EXPECT_LE(program.descriptors.size(), 20U) << notation;
    EXPECT_LE(program.narrow.size() + program.wide.size(), 20U) << notation;
  }
}

TEST(Scale, DoublingIsRolledUpOrRefused) {
  Datatype twice = int8;
  Datatype apart = int8;
  for (int64_t level = 0; level < 40; ++level) {
    twice = structure({1, 1}, {0, twice.extent() + level + 1}, {twice, twice});
    apart = structure({1, 1, 1}, {0, apart.extent() + 3, apart.extent() + 9},
                      {apart, vector(level + 3, 1, 0, int16), apart});
  }
  EXPECT_LE(compile(twice, 1, ProgramKind::bytes).descriptors.size(), 80U);
  try {
    compile(apart, 1, ProgramKind::bytes);
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::limit);
  }
}

TEST(Scale, ARepeatedListHasOneTable) {
  const Datatype list = indexed_block(1, {0, 7, 3, 20, 11}, int8);
  const Program program =
      compile(structure({1, 1, 1}, {0, 30, 40}, {list, int32, list}), 1, ProgramKind::bytes);
  EXPECT_EQ(program.descriptors[1].table, program.descriptors[3].table);
}

TEST(Scale, RunsAtShortOffsetsMayHaveMoreUnitsThan32BitsCount) {
  constexpr int64_t many = 3'000'000'001;
  const std::vector<support::Run> expected = {{0, 0, many}, {many, -7, 2}};
  EXPECT_TRUE(runs_of(hindexed({many, 2}, {0, -7}, byte)) == expected);
}

TEST(RandomTypes, BothProgramsAgreeWithTheTypemap) {
  support::Random random(3);
  for (int round = 0; round < 3000; ++round) {
    const Datatype type = support::random_type(random);
    const int64_t count = random.between(1, 3);
    ASSERT_TRUE(runs_of(type, count) == support::Oracle(type, count).runs()) << to_string(type);

    const Program typed = compile(type, 1, ProgramKind::typed);
    verify(typed);
    int64_t position = 0;
    for (const auto& entry : support::expand(type).entries) {
      const Descriptor* d = typed.descriptors.data();
      for (int64_t at = position; d->op == Op::loop; at -= d->before_bytes) {
        ASSERT_EQ(d->form, Form::strided);
        d = &find_member(typed.view(), *d, at %= d->unit_bytes);
      }
      ASSERT_EQ(d->basic, entry.basic) << to_string(type);
      position += support::size_of(entry.basic);
    }
  }
}

TEST(Verifier, RejectsBrokenPrograms) {
  const Program good =
      compile(parse("contiguous(4, struct([1, 1], [0, 40], [vector(3, 1, 2, int8), "
                    "hindexed([3, 1], [0, 9], int8)]))"),
              1, ProgramKind::bytes);
  ASSERT_EQ(good.descriptors.size(), 4U);
  verify(good);
  using Damage = void (*)(Program&);
  for (const Damage damage : std::initializer_list<Damage>{
           [](Program& p) { p.descriptors[0].unit_bytes += 1; },
           [](Program& p) { p.descriptors[1].units = 0; },
           [](Program& p) { p.descriptors[1].displacement_bytes = 1; },
           [](Program& p) { p.descriptors[2].before_bytes += 1; },
           [](Program& p) { p.descriptors[2].table = 100; },
           [](Program& p) { p.descriptors[3].op = Op::elem; },
           [](Program& p) { p.narrow[3] = 0; },
           [](Program& p) { p.descriptors.pop_back(); },
       }) {
    Program broken = good;
    damage(broken);
    EXPECT_THROW(verify(broken), std::logic_error);
  }
}

}  // namespace
}  // namespace stridepack::detail
