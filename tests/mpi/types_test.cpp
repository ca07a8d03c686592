#include <gtest/gtest.h>

#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "export/quirks.hpp"
#include "faults/shortage.hpp"
#include "mpi/host.hpp"
#include "mpi/host_types.hpp"
#include "mpi/types/contents.hpp"
#include "mpi/types/export.hpp"
#include "stridepack/mpi.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"

namespace {
/// The derived handles that `get_contents` has given out, less the calls of `MPI_Type_free`.
int open_handles = 0;

int count_handles(int status, const MPI_Datatype* types, MPI_Count count) {
  for (MPI_Count i = 0; i < count; ++i) {
    open_handles += stridepack::mpi::Envelope(types[i]).predefined() ? 0 : 1;
  }
  return status;
}
}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the hosts' names differ
#if MPI_VERSION >= 4
int MPI_Type_get_contents_c(MPI_Datatype type, MPI_Count ni, MPI_Count na, MPI_Count nc,
                            MPI_Count nt, int* i, MPI_Aint* a, MPI_Count* c, MPI_Datatype* t) {
  return count_handles(PMPI_Type_get_contents_c(type, ni, na, nc, nt, i, a, c, t), t, nt);
}
#else
int MPI_Type_get_contents(MPI_Datatype type, int ni, int na, int nt, int* i, MPI_Aint* a,
                          MPI_Datatype* t) {
  return count_handles(PMPI_Type_get_contents(type, ni, na, nt, i, a, t), t, nt);
}
#endif

int MPI_Type_free(MPI_Datatype* type) {
  --open_handles;
  return PMPI_Type_free(type);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace stridepack::mpi {
namespace {

using support::Arena;
using support::committed;
using support::HostTypes;
using support::Random;
using support::refusal;

std::optional<ErrorCode> import_error(MPI_Datatype handle) {
  return refusal([&] { import_type(handle); }).code;
}

void expect_same_bounds(MPI_Datatype handle, const Datatype& type) {
  const HostBounds host(handle);
  EXPECT_EQ(host.size, type.size());
  EXPECT_EQ(host.lb, type.lb());
  EXPECT_EQ(host.extent, type.extent());
  if (type.size() == 0) return;
  EXPECT_EQ(host.true_lb, type.true_lb());
  EXPECT_EQ(host.true_extent, type.true_extent());
}

/// Returns false if the type was too large to try.
bool expect_same_moves(MPI_Datatype handle, const Datatype& type, int count, Random& random) {
  Arena theirs(handle, count, random);
  if (!theirs.usable()) return false;
  const int size = theirs.packed_size;
  if (size == 0) return true;
  Arena ours = theirs;

  std::vector<std::byte> expected(size);
  std::vector<std::byte> packed(size);
  int position = 0;
  MPI_Pack(theirs.origin(), count, handle, expected.data(), size, &position, MPI_COMM_SELF);
  EXPECT_EQ(pack(type, count, unchecked(ours.origin()), packed), position);
  EXPECT_TRUE(packed == expected) << "packing " << count;

  if (support::Oracle(type, count).overlaps()) return true;
  random.fill(packed);
  position = 0;
  MPI_Unpack(packed.data(), size, &position, theirs.origin(), count, handle, MPI_COMM_SELF);
  unpack(type, count, packed, unchecked(ours.origin()));
  EXPECT_TRUE(ours.bytes == theirs.bytes) << "unpacking " << count;
  return true;
}

bool host_copies_exactly(const Datatype& type) {
  const auto quirks = detail::element_quirks(type, host_is_open_mpi);
  return !quirks.wide_reals && !quirks.off_grid_complex;
}

TEST(Import, RandomTypesMoveTheHostsBytes) {
  const int seeds = support::seeds(5000);
  int compared = 0;
  for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
    Random random(seed);
    HostTypes types;
    std::string text;
    MPI_Datatype handle = committed(types.random(random, 1 + seed % 4, text));
    SCOPED_TRACE(text);
    Datatype type;
    if (const auto error = refusal([&] { type = import_type(handle); }).code) {
      EXPECT_EQ(error, ErrorCode::mpi);
      continue;
    }
    expect_same_bounds(handle, type);
    if (host_copies_exactly(type) && expect_same_moves(handle, type, 1 + seed % 3, random)) {
      ++compared;
    }
  }
  EXPECT_GT(compared, seeds * 3 / 4);
}

TEST(Import, EveryPredefinedType) {
  Random random(1);
  for (MPI_Datatype handle : support::predefined_handles()) {
    const Datatype type = import_type(handle);
    SCOPED_TRACE(to_string(type));
    expect_same_bounds(handle, type);
    if (host_copies_exactly(type)) expect_same_moves(handle, type, 3, random);
  }
}

TEST(Import, GivesWhatTheNotationDoesForEachName) {
  const auto expect_same = [](MPI_Datatype handle, const char* name) {
    if (handle == MPI_DATATYPE_NULL || HostBounds(handle).size == 0) return;
    EXPECT_EQ(to_string(parse(name)), to_string(import_type(handle))) << name;
    expect_same_bounds(handle, parse(name));
  };
  for (MPI_Datatype handle : support::predefined_handles()) {
    if (Envelope(handle).combiner != MPI_COMBINER_NAMED) continue;
    std::array<char, MPI_MAX_OBJECT_NAME> name{};
    int length = 0;
    MPI_Type_get_name(handle, name.data(), &length);
    expect_same(handle, name.data());
  }
  // A host calls each of these by another name.
  expect_same(MPI_LONG_LONG, "MPI_LONG_LONG");
  expect_same(MPI_LONG_LONG_INT, "MPI_LONG_LONG_INT");
  expect_same(MPI_C_COMPLEX, "MPI_C_COMPLEX");
  expect_same(MPI_C_FLOAT_COMPLEX, "MPI_C_FLOAT_COMPLEX");
#ifdef MPI_CXX_COMPLEX
  expect_same(MPI_CXX_COMPLEX, "MPI_CXX_COMPLEX");
  expect_same(MPI_CXX_FLOAT_COMPLEX, "MPI_CXX_FLOAT_COMPLEX");
#endif
#ifdef MPI_2COMPLEX
  expect_same(MPI_2COMPLEX, "MPI_2COMPLEX");
  expect_same(MPI_2DOUBLE_COMPLEX, "MPI_2DOUBLE_COMPLEX");
#endif
#ifdef MPI_LOGICAL1
  expect_same(MPI_LOGICAL1, "MPI_LOGICAL1");
  expect_same(MPI_LOGICAL2, "MPI_LOGICAL2");
  expect_same(MPI_LOGICAL4, "MPI_LOGICAL4");
  expect_same(MPI_LOGICAL8, "MPI_LOGICAL8");
#endif
#ifdef MPI_INTEGER16
  expect_same(MPI_INTEGER16, "MPI_INTEGER16");
#endif
#ifdef MPIX_C_FLOAT16
  expect_same(MPIX_C_FLOAT16, "MPIX_C_FLOAT16");
#endif
}

TEST(Import, KeepsConstructorsAndElementTypes) {
  const auto text = [](MPI_Datatype handle) { return to_string(import_type(handle)); };
  HostTypes types;
  EXPECT_EQ(text(MPI_INT), "int32");
  EXPECT_EQ(text(MPI_LONG), "long");
  EXPECT_EQ(text(MPI_DOUBLE_COMPLEX), "complex128");
  EXPECT_EQ(text(MPI_2REAL), "contiguous(2, float32)");
  EXPECT_EQ(text(MPI_SHORT_INT), "struct([1, 1], [0, 4], [int16, int32])");
  EXPECT_EQ(text(types.make(MPI_Type_dup, types.make(MPI_Type_vector, 3, 2, 5, MPI_FLOAT))),
            "vector(3, 2, 5, float32)");
  MPI_Datatype kind = MPI_DATATYPE_NULL;
  MPI_Type_create_f90_real(15, MPI_UNDEFINED, &kind);
  EXPECT_EQ(text(types.make(MPI_Type_contiguous, 2, kind)), "contiguous(2, float64)");
}

TEST(Import, FreesTheHandlesThatItGetsEvenOnFailure) {
  for (int seed = 0; seed < 500; ++seed) {
    Random random(seed);
    HostTypes types;
    std::string text;
    MPI_Datatype handle = types.random(random, 4, text);
    open_handles = 0;
    import_error(handle);
    ASSERT_EQ(open_handles, 0) << text;
  }
}

TEST(Import, SharesEqualParts) {
  HostTypes types;
  MPI_Datatype part = types.make(MPI_Type_vector, 2, 1, 2, MPI_INT);
  const Datatype type = import_type(types.structure({1, 1}, {0, 16}, {part, part}));
  const auto& members = std::get<std::vector<Datatype>>(type.arguments()[2]);
  EXPECT_EQ(&members[0].node(), &members[1].node());
}

TEST(Import, ReadsAStructOfManyDerivedMembers) {
  constexpr int count = 50'000;
  HostTypes types;
  MPI_Datatype part = types.make(
      MPI_Type_create_resized,
      types.make(MPI_Type_vector, 2, 1, 2, types.make(MPI_Type_contiguous, 2, MPI_INT)), 0, 32);
  std::vector<MPI_Aint> displacements(count);
  for (int i = 0; i < count; ++i) displacements[i] = 64 * i;
  MPI_Datatype handle =
      types.structure(std::vector(count, 1), displacements, std::vector<MPI_Datatype>(count, part));
  EXPECT_EQ(import_type(handle).size(), 16 * count);
}

#ifdef OPEN_MPI
TEST(Import, RefusesATypeThatTakesExponentialTimeToRead) {
  HostTypes types;
  MPI_Datatype handle = MPI_CHAR;
  for (int level = 0; level < 40; ++level) {
    handle = types.structure({1, 1}, {0, MPI_Aint{1} << level}, {handle, handle});
  }
  EXPECT_EQ(import_error(handle), ErrorCode::limit);
}

TEST(Import, RefusesWhatOpenMpiMisreads) {
  HostTypes types;
  MPI_Datatype reversed = types.make(MPI_Type_vector, 4, 1, -1, MPI_CHAR);
  EXPECT_EQ(import_error(reversed), ErrorCode::mpi);
  // The outer members hide the difference from the bounds of the whole.
  EXPECT_EQ(import_error(types.structure({1, 1, 1}, {0, 8, 16}, {MPI_CHAR, reversed, MPI_CHAR})),
            ErrorCode::mpi);
  MPI_Datatype empty = types.make(MPI_Type_contiguous, 0, MPI_INT);
  EXPECT_EQ(import_error(types.structure({1, 1}, {0, 40}, {MPI_INT, empty})), ErrorCode::mpi);
}
#endif

#if MPI_VERSION >= 4
TEST(Import, LargeCountConstructors) {
  constexpr MPI_Count big = MPI_Count{1} << 33;
  const MPI_Count lengths[] = {1, 2};
  const MPI_Count places[] = {big, 0};
  const MPI_Count sizes[] = {2 * big, 4};
  const MPI_Count small[] = {6, 4};
  const MPI_Datatype members[] = {MPI_INT, MPI_FLOAT};
  const int cyclic[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
  const int dargs[] = {1, MPI_DISTRIBUTE_DFLT_DARG};
  const int grid[] = {2, 1};
  HostTypes types;
  const auto expect = [&](const Datatype& type, auto constructor, auto... arguments) {
    EXPECT_EQ(to_string(import_type(types.make(constructor, arguments...))), to_string(type));
  };
  expect(vector(big, 2, 3, int32), MPI_Type_vector_c, big, 2, 3, MPI_INT);
  expect(indexed({1, 2}, {big, 0}, int32), MPI_Type_indexed_c, 2, lengths, places, MPI_INT);
  expect(structure({1, 2}, {big, 0}, {int32, float32}), MPI_Type_create_struct_c, 2, lengths,
         places, members);
  expect(resized(4, big, int32), MPI_Type_create_resized_c, MPI_INT, 4, big);
  expect(subarray({2 * big, 4}, {1, 2}, {big, 0}, Order::c, int32), MPI_Type_create_subarray_c, 2,
         sizes, lengths, places, MPI_ORDER_C, MPI_INT);
  expect(darray(2, 1, {6, 4}, {Distribution::cyclic, Distribution::block}, {1, default_darg},
                {2, 1}, Order::c, int32),
         MPI_Type_create_darray_c, 2, 1, 2, small, cyclic, dargs, grid, MPI_ORDER_C, MPI_INT);
}
#endif

TEST(Import, RefusesTheNullHandle) {
  EXPECT_EQ(import_error(MPI_DATATYPE_NULL), ErrorCode::invalid_argument);
}

TEST(Export, RandomTypesMoveTheSameBytesThroughTheHost) {
  support::TypeOptions options;
  options.max_offset_bytes = 1 << 11;
  // Some hosts skip the padding of these.
  std::erase(options.basics, Basic::long_double);
  std::erase(options.basics, Basic::long_double_complex);
  const int seeds = support::seeds(3000);
  int compared = 0;
  for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
    Random random(seed);
    const int count = 1 + seed % 3;
    options.disjoint_items = random.one_in(2) ? count : 0;
    const Datatype type = random_type(random, options);
    SCOPED_TRACE(to_string(type));
    // A small limit splits these counts as INT_MAX splits huge ones.
    const Type exported = export_within(type, random.pick({2, 3, 5, INT_MAX, INT_MAX, INT_MAX}));
    expect_same_bounds(exported.get(), type);
    if (expect_same_moves(exported.get(), type, count, random)) ++compared;
  }
  EXPECT_GT(compared, seeds * 9 / 10);
}

TEST(Export, PredefinedTypesKeepTheirNames) {
  EXPECT_EQ(export_type(float64).get(), MPI_DOUBLE);
  EXPECT_EQ(export_type(long_double).get(), MPI_LONG_DOUBLE);
  for (const Basic basic : support::all_basics()) {
    const Datatype type(basic);
    const Type exported = export_type(type);
    expect_same_bounds(exported.get(), type);
    if (Envelope(exported.get()).predefined()) {
      EXPECT_EQ(import_type(exported.get()).basic(), basic);
    }
  }
}

TEST(Export, CornersThatHostsMisread) {
  Random random(1);
  for (const char* text :
       {"vector(5, 1, -1, int8)", "hvector(4, 2, -1, int32)", "hvector(5, 1, 1, int16)",
        "hvector(2, 3, 3, float64)", "hindexed([8, 8, 8], [0, 8, 16], float64)",
        "hindexed_block(1, [4, 5], contiguous(3, byte))", "contiguous(3, resized(0, -1, int16))",
        "hvector(2, 1, 24, complex128)", "indexed([4], [0], resized(0, -8, contiguous(2, int32)))",
        "struct([1, 1], [0, 40], [int32, resized(0, 8, contiguous(0, int32))])",
        "contiguous(4, struct([4, 1], [-6, -3], [uint8, int32]))",
        "hindexed_block(3, [0, 23], float64)", "indexed([1, 3, 2, 4], [0, 2, 4, 6], int32)"}) {
    SCOPED_TRACE(text);
    const Datatype type = parse(text);
    const Type exported = export_type(type);
    expect_same_bounds(exported.get(), type);
    EXPECT_TRUE(expect_same_moves(exported.get(), type, 2, random));
  }
}

/// The items go into every other byte, so that the host copies them in pieces.
void expect_gathered_from_self(const Datatype& type, int count) {
  SCOPED_TRACE(to_string(type));
  Random random(1);
  std::vector<std::byte> memory(count * type.extent());
  random.fill(memory);
  const Datatype spread = vector(count * type.size(), 1, 2, byte);
  std::vector<std::byte> packed(spread.size());
  std::vector<std::byte> expected(spread.extent());
  std::vector<std::byte> received = expected;
  pack(type, count, memory, packed);
  unpack(spread, packed, expected);
  MPI_Allgather(memory.data(), count, export_type(type).get(), received.data(), 1,
                export_type(spread).get(), MPI_COMM_SELF);
  EXPECT_TRUE(received == expected);
}

TEST(Export, ARankCopiesAllOfItsOwnShare) {
  expect_gathered_from_self(parse("resized(0, 60008, contiguous(7500, float64))"), 2);
  expect_gathered_from_self(parse("resized(0, 32, contiguous(3, float64))"), 2731);
}

TEST(Export, UnalignedStridesSurviveTheEndOfAFragment) {
  // The second piece of 64 KiB has room for just the first double of its last item.
  expect_gathered_from_self(parse("resized(0, 48, hvector(3, 1, 12, float64))"), 9000);
}

TEST(Collectives, SharesThatInterleaveStayApart) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  // A rank's share is the three columns of a matrix of two rows. The whole has them side by side.
  const Type share = export_share(resized(0, 4, vector(2, 1, 3, int32)), 3);
  const Type column = export_type(resized(0, 4, vector(2, 1, 3 * ranks, int32)));
  std::vector<int> whole(6 * ranks);
  std::iota(whole.begin(), whole.end(), 0);
  std::vector<int> mine(6);
  for (int i = 0; i < 6; ++i) mine[i] = i / 3 * 3 * ranks + 3 * rank + i % 3;

  for (int root = 0; root < ranks; ++root) {
    std::vector<int> gathered(whole.size());
    MPI_Gather(mine.data(), 1, share.get(), gathered.data(), 3, column.get(), root, MPI_COMM_WORLD);
    EXPECT_TRUE(rank != root || gathered == whole) << "root " << root;
    std::vector<int> scattered(mine.size());
    MPI_Scatter(whole.data(), 3, column.get(), scattered.data(), 1, share.get(), root,
                MPI_COMM_WORLD);
    EXPECT_EQ(scattered, mine) << "root " << root;
  }
  std::vector<int> gathered(whole.size());
  MPI_Allgather(mine.data(), 1, share.get(), gathered.data(), 3, column.get(), MPI_COMM_WORLD);
  EXPECT_EQ(gathered, whole);
}

TEST(Export, CountsAboveIntMax) {
  for (const char* text :
       {"contiguous(5000000000, byte)", "vector(5000000001, 1, 3, int16)",
        "vector(5, 1500000000, 1500000000, byte)", "vector(3, 3000000000, 4000000000, float32)",
        "vector(9000000001, 1, -1, int8)", "indexed([3000000000, 7], [9, 0], float64)",
        "struct([2000000000, 2000000000, 1], [0, 2000000000, 4000000000], [char, char, int32])",
        "subarray([3, 6000000000], [2, 5000000000], [1, 7], c, uint8)"}) {
    SCOPED_TRACE(text);
    const Datatype type = parse(text);
    const Type exported = export_type(type);
    expect_same_bounds(exported.get(), type);
  }
}

TEST(Export, RefusesATypeThatTheHostWouldExpandExponentially) {
  Datatype type = char_;
  for (int level = 0; level < 40; ++level) {
    type = structure({1, 1}, {0, type.extent() + 1}, {type, type});
  }
  EXPECT_REFUSED(export_type(type), limit, "would expand");
}

TEST(Type, FreesItsHandleOnce) {
  Type first = export_type(contiguous(2, int32));
  Type second = export_type(contiguous(3, int32));
  MPI_Datatype kept = second.get();
  open_handles = 2;
  first = std::move(second);
  EXPECT_EQ(first.get(), kept);
  EXPECT_EQ(open_handles, 1);
  first = Type(MPI_INT);
  first = Type();
  EXPECT_EQ(open_handles, 0);
}

// The handles that a failed export leaks would be found by the leak checker.
TEST(Shortage, ExportAndImport) {
  const auto scenario = [] {
    const Datatype part = indexed({1, 2}, {0, 3}, vector(2, 1, 2, int32));
    const Datatype type = structure({1, 2}, {0, 400}, {part, region(2, 9, 3, 2, part)});
    const Type exported = support::retried([&] { return export_type(type); });
    open_handles = 0;
    const Datatype imported = support::retried([&] { return import_type(exported.get()); });
    EXPECT_EQ(open_handles, 0);
    return to_string(imported);
  };
  EXPECT_EQ(support::check_shortages(scenario), "");
}

// These come last: MPICH 4.0 packs too little of a gap-free type once it has had hundreds of types.
TEST(ManyTypes, ExportedOnesArePackedWhole) {
  HostTypes others;
  for (int i = 0; i < 2000; ++i) others.make(MPI_Type_contiguous, 2, MPI_INT);
  Random random(1);
  for (int length = 1; length < 8; ++length) {
    const Datatype type = contiguous(length, float16);
    const Type exported = export_type(type);
    expect_same_bounds(exported.get(), type);
    EXPECT_TRUE(expect_same_moves(exported.get(), type, 1, random));
  }
}

TEST(DeepImport, StopsAtTheDepthLimit) {
  HostTypes types;
  MPI_Datatype handle = MPI_INT;
  for (int depth = 1; depth <= 4 * max_depth; ++depth) {
    handle = types.make(MPI_Type_contiguous, 1, handle);
    if (depth == max_depth) {
      EXPECT_EQ(import_type(handle).size(), 4);
    }
  }
  EXPECT_EQ(import_error(handle), ErrorCode::limit);
}

}  // namespace
}  // namespace stridepack::mpi
