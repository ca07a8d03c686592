// Input past each limit in docs/limits.md gets its error in bounded memory and time.
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <functional>

#include "files/fixture.hpp"
#include "stridepack/stridepack.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

constexpr int million = 1'000'000;
constexpr int64_t tebibyte = int64_t{1} << 40;

/// Runs expectations in a child process with 1 GiB of address space. The cap on time is only there
/// to end a hang.
void capped(const std::function<void()>& expectations) {
  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    const rlimit bytes{1 << 30, 1 << 30};
    const rlimit seconds{60, 60};
    EXPECT_TRUE(setrlimit(RLIMIT_AS, &bytes) == 0 && setrlimit(RLIMIT_CPU, &seconds) == 0);
    EXPECT_NO_THROW(expectations());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0) << "the child failed, or was killed";
}

TEST(TypeLimits, NumbersPast64Bits) {
  capped([] {
    EXPECT_REFUSED(contiguous(tebibyte, contiguous(tebibyte, int8)), overflow, "");
    EXPECT_REFUSED(hindexed_block(1, {INT64_MIN / 2, INT64_MAX / 2 + 1}, int8), overflow, "");
    EXPECT_REFUSED(Packer(int64, INT64_MAX, unchecked(nullptr)), overflow, "");
    EXPECT_REFUSED(parse("contiguous(" + std::string(million, '9')), overflow, "64-bit");
  });
}

TEST(TypeLimits, AnUndistributedDimensionOfManyProcesses) {
  capped([] {
    EXPECT_REFUSED(darray(tebibyte, 0, {tebibyte}, {Distribution::none}, {default_darg}, {tebibyte},
                          Order::c, int8),
                   invalid_argument, "");
  });
}

TEST(TypeLimits, NestingAMillionDeep) {
  capped([] {
    const auto nest = [] {
      Datatype type = int8;
      for (int i = 0; i < million; ++i) type = contiguous(1, type);
    };
    EXPECT_REFUSED(nest(), limit, "1024");
    EXPECT_REFUSED(parse(repeated("contiguous(1, ", million)), limit, "1024");
    EXPECT_REFUSED(parse(repeated("struct([1], [0], [", million)), limit, "1024");
    std::string names = "t0 = int8;";
    for (int i = 0; i < million; ++i) names += fmt::format("t{} = contiguous(1, t{});", i + 1, i);
    EXPECT_REFUSED(parse(names), limit, "1024");
  });
}

/// One step of a type that holds itself twice.
struct Doubling {
  const char* name;
  Datatype (*step)(const Datatype& half, int64_t level);
  bool compiles;
  bool overlaps;
};

void PrintTo(const Doubling& doubling, std::ostream* out) { *out << doubling.name; }

constexpr auto doublings = std::to_array<Doubling>({
    {"contiguous", [](const Datatype& half, int64_t) { return contiguous(2, half); }, true, false},
    {"spaced",
     [](const Datatype& half, int64_t level) {
       return structure({1, 1}, {0, half.extent() + (level % 3)}, {half, half});
     },
     true, false},
    {"overlaid", [](const Datatype& half, int64_t level) { return hvector(2, 1, level + 1, half); },
     true, true},
    {"parted",
     [](const Datatype& half, int64_t level) {
       return structure({1, 1, 1}, {0, half.extent() + 1, half.extent() + 4 + level},
                        {half, int16, half});
     },
     false, false},
    {"unlike",
     [](const Datatype& half, int64_t) {
       const Datatype longer = structure({1, 1}, {0, half.extent() + 1}, {half, int16});
       return structure({1, 1}, {0, half.extent() + 2}, {half, longer});
     },
     false, false},
});

class TypeThatDoubles40Times : public testing::TestWithParam<Doubling> {};
INSTANTIATE_TEST_SUITE_P(, TypeThatDoubles40Times, testing::ValuesIn(doublings),
                         testing::PrintToStringParamName());

void expect_compiled(const Datatype& type, bool overlaps) {
  EXPECT_LT(explain(type).size(), 200);
  EXPECT_EQ(coverage(type, 1, 64).span_bytes, type.true_extent());
  EXPECT_EQ(counts(type, type.size() - 1).elements, type.elements() - 1);
  std::array<iovec, 1> last{};
  Packer packer(type, 1, unchecked(nullptr));
  packer.seek(type.size() - 1);
  EXPECT_EQ(reinterpret_cast<std::intptr_t>(packer.segments(last)[0].iov_base), type.true_ub() - 1);
  const Refusal thrown = refusal([&] { Unpacker(type, 1, unchecked(nullptr)); });
  EXPECT_TRUE(overlaps ? thrown.is(ErrorCode::overlap) : !thrown.code) << thrown.message;
}

void expect_too_long(const Datatype& type) {
  EXPECT_REFUSED(explain(type), limit, "16777216");
  EXPECT_REFUSED(coverage(type, 1, 64), limit, "16777216");
  EXPECT_REFUSED(Packer(type, 1, unchecked(nullptr)), limit, "16777216");
  EXPECT_REFUSED(Unpacker(type, 1, unchecked(nullptr)), limit, "16777216");
}

TEST_P(TypeThatDoubles40Times, IsCompiledOrRefused) {
  capped([] {
    Datatype built = int8;
    for (int level = 0; level < 40; ++level) built = GetParam().step(built, level);
    ASSERT_GE(built.size(), tebibyte);
    const std::string text = to_string(built);
    EXPECT_LT(text.size(), 10'000);
    for (const Datatype& type : {built, parse(text)}) {
      EXPECT_EQ(signature(type), signature_of_elements(built, built.elements()));
      EXPECT_NE(signature(type), signature_of_elements(type, type.elements() - 1));
      if (GetParam().compiles) {
        expect_compiled(type, GetParam().overlaps);
      } else {
        expect_too_long(type);
      }
    }
  });
}

// Each irregular level doubles the program, so some of these come just under each limit.
TEST(TypeLimits, DoublingIrregularlyAtSomeOf40Levels) {
  capped([] {
    const Doubling& parted = doublings[3];
    int refusals = 0;
    // It gets the kernel that takes longest to bind.
    Datatype inner = vector(100, 1, 2, int8);
    for (int irregular = 0; irregular <= 40; inner = parted.step(inner, irregular++)) {
      const Datatype type = contiguous(int64_t{1} << (40 - irregular), inner);
      const Refusal thrown = refusal([&] {
        const Packer packer(type, 1, unchecked(nullptr));
        const Unpacker unpacker(type, 1, unchecked(nullptr));
        EXPECT_EQ(counts(type, type.size() - 1).elements, type.elements() - 1);
      });
      refusals += thrown.code ? 1 : 0;
      EXPECT_TRUE(refusals == 0 || thrown.is(ErrorCode::limit, "descriptors")) << irregular;
    }
    EXPECT_GT(refusals, 0);
    EXPECT_LT(refusals, 24);
  });
}

TEST(TypeLimits, AProgramMayGrowWithItsType) {
  capped([] {
    // No two neighbours, and no two groups of them, are alike.
    constexpr int64_t members = 1'100'000;
    std::vector<int64_t> lengths;
    std::vector<int64_t> displacements;
    std::vector<Datatype> types;
    const std::array kinds = {resized(0, 100, int8), resized(0, 101, int8)};
    for (int64_t i = 0; i < members; ++i) {
      lengths.push_back(2 + i);
      displacements.push_back(i << 28);
      types.push_back(kinds[i % 2]);
    }
    const Datatype type = structure(lengths, displacements, types);
    EXPECT_NO_THROW(Packer(type, 1, unchecked(nullptr)));
  });
}

TEST(ViewLimits, RankAndSpan) {
  capped([] {
    EXPECT_REFUSED(Layout(Dtype::int8, Shape(million, 1)), limit, "64");
    EXPECT_REFUSED(View::allocate(Dtype::bit, {tebibyte, tebibyte}), overflow, "2^63");
    EXPECT_REFUSED(Layout::in_bytes(Dtype::int8, {tebibyte}, {tebibyte}), overflow, "2^63");
  });
}

TEST(ViewLimits, AxesThatInterleave) {
  capped([] {
    // No two sums of these are equal, since their low bits differ, but many come close.
    Shape strides;
    for (int axis = 0; axis < 40; ++axis) strides.push_back((tebibyte << 4) + (1LL << axis));
    const Shape shape(strides.size(), 2);
    const View to(unchecked(nullptr), Layout::in_bytes(Dtype::int8, shape, strides));
    EXPECT_REFUSED(copy(View::allocate(Dtype::int8, {}).broadcast(shape), to), limit, "interleave");
  });
}

using FileLimits = TensorFiles;

TEST_F(FileLimits, HeadersThatClaimTerabytes) {
  capped([&] {
    const auto open_huge = [&](const std::string& start) {
      write("huge", start);
      std::filesystem::resize_file(path("huge"), 5LL << 30);
      return TensorFile(path("huge"));
    };
    for (const int64_t length : {int64_t{100'000'001}, int64_t{UINT32_MAX}, tebibyte}) {
      EXPECT_REFUSED(open_huge(little_endian(length, 8) + "{}"), limit, "100000000");
    }
    EXPECT_REFUSED(open_huge(npy_file("", "", 2).substr(0, 8) + little_endian(UINT32_MAX, 4)),
                   limit, "4194304");
    const std::string json =
        fmt::format(R"({{"t":{{"dtype":"U8","shape":[{0}],"data_offsets":[0,{0}]}}}})", tebibyte);
    EXPECT_REFUSED(open_huge(safetensors_file(json)), format, "truncated");
    EXPECT_REFUSED(open_huge(npy_file(npy_dict("'<f8'", "(1000000, 1000000)"))), format,
                   "truncated");
  });
}

TEST_F(FileLimits, NestingAMillionDeep) {
  capped([&] {
    for (const char* opener : {"[", R"({"":)"}) {
      EXPECT_REFUSED(open(safetensors_file(R"({"a":{"x":)" + repeated(opener, million))), limit,
                     "128");
    }
    const View record = View::allocate(Dtype::uint8, {1});
    for (const char* opener : {"(", "[", "{0:"}) {
      const std::string descr = repeated(opener, million);
      EXPECT_REFUSED(open(npy_file(npy_dict(descr, "()"), "", 2)), limit, "128");
      EXPECT_REFUSED(save_records(path("f"), record, descr), limit, "128");
    }
  });
}

TEST_F(FileLimits, AMillionAxes) {
  capped([&] {
    const std::string lengths = repeated("1,", million);
    EXPECT_REFUSED(open(safetensors_file(R"({"a":{"shape":[)" + lengths)), limit, "64");
    EXPECT_REFUSED(open(npy_file(npy_dict("'|u1'", "(" + lengths + ")"), "", 2)), limit, "64");
  });
}

TEST_F(FileLimits, LineBreaks) {
  capped([&] {
    EXPECT_REFUSED(open(safetensors_file("{" + std::string(10 * million, '\n') + "?")), limit,
                   "breaks");
  });
}

TEST_F(FileLimits, MetadataThatIsRead) {
  capped([&] {
    std::string json = R"({"__metadata__":{)";
    for (int i = 0; i <= million; ++i) json += fmt::format(R"("{}":"",)", i);
    EXPECT_REFUSED(open(safetensors_file(json)), limit, "1000000 entries");
  });
}

TEST_F(FileLimits, HeadersThatAreWritten) {
  capped([&] {
    Metadata metadata;
    for (int i = 0; i <= million; ++i) {
      metadata.emplace_hint(metadata.end(), std::to_string(million + i), "");
    }
    const std::vector<NamedTensor> none;
    EXPECT_REFUSED(save(path("f"), none, metadata), limit, "1000000 entries");
    EXPECT_REFUSED(save(path("f"), none, {{"k", std::string(200 * million, 'x')}}), limit,
                   "100000000");
    const std::string descr = "[('" + repeated("\u20AC", million) + "', '|u1')]";
    EXPECT_REFUSED(save_records(path("f"), View::allocate(Dtype::uint8, {1}), descr), limit,
                   "4194304");
    EXPECT_TRUE(files().empty());
  });
}

TEST_F(FileLimits, FieldsUnderALongName) {
  capped([&] {
    std::string fields;
    for (int i = 0; i < 10'000; ++i) fields += fmt::format("('{}', '|u1'),", i);
    const std::string descr = "[('" + std::string(million, 'n') + "', [" + fields + "])]";
    const TensorFile file = open(npy_file(npy_dict(descr, "(0,)"), "", 2));
    EXPECT_REFUSED(file.fields(), limit, "67108864");
  });
}

TEST_F(FileLimits, TheLongestHeaderIsOneBrokenString) {
  capped([&] {
    write("f", safetensors_file("{\"" + std::string((100 * million) - 2, 'x')));
    EXPECT_REFUSED(TensorFile(path("f")), format, "not valid JSON");
  });
}

}  // namespace
}  // namespace stridepack::support
