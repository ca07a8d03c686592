// Index lists of millions of blocks: seeking in them, and building them.
#include <malloc.h>

#include <cstdint>
#include <cstring>
#include <random>
#include <span>
#include <stdexcept>
#include <string>

#include "groups.hpp"
#include "message.hpp"
#include "peak.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/convertor.hpp"
#include "workloads/lists.hpp"

namespace stridepack::benchmarks {
namespace {

constexpr int million = 1'000'000;
/// Few, because one call may take a second.
constexpr int build_rounds = 5;

void require(bool holds, const char* failure) {
  if (!holds) throw std::runtime_error(failure);
}

/// Checks a pack of a list of floats, whose block `i` has `length(i)` of them.
void check_stream(const Buffer& packed, const Buffer& memory, const Indices& starts, auto length) {
  std::size_t position = 0;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const std::size_t bytes = length(i) * sizeof(float);
    require(position + bytes <= packed.size() &&
                std::memcmp(&packed[position], &memory[starts[i] * sizeof(float)], bytes) == 0,
            "the packed bytes are wrong");
    position += bytes;
  }
}

void race_seeking(Race& race, int longest) {
  const Blocks blocks = ragged_blocks(10 * million, longest);
  const Datatype type = indexed(blocks.lengths, blocks.starts, float32);
  Buffer memory(type.true_ub());
  Buffer packed(type.size());
  scramble(memory);
  const auto pack_all = [&] { pack(type, memory, packed); };
  pack_all();
  check_stream(packed, memory, blocks.starts, [&](std::size_t i) { return blocks.lengths[i]; });

  Packer packer(type, 1, memory);
  std::mt19937_64 random;
  std::uniform_int_distribution<std::int64_t> anywhere(0, type.size() - 1);
  std::byte fragment[1] = {};
  // A seek only stores the position. The search comes with the next move.
  const auto seek = [&] {
    packer.seek(anywhere(random));
    packer.pack(fragment);
  };
  for (int i = 0; i < 1000; ++i) {
    seek();
    require(fragment[0] == packed[packer.position() - 1], "the byte after a seek is wrong");
  }
  race.note("bytes", static_cast<double>(packed.size()));
  race.run({{"seek", seek}, {"pack", pack_all}});
}

/// `list` picks single floats from an array of `limit`.
void race_building(Race& race, const Indices& list, int limit) {
  Buffer memory(limit * sizeof(float));
  std::vector<Datatype> built;
  Types mpi_types;
  // Without the trim, only the shorter lists would find their pages already mapped.
  const auto release = [&] {
    built.clear();
    mpi_types.clear();
    malloc_trim(0);
  };
  const auto build = [&] { return built.emplace_back(indexed_block(1, list, float32)); };
  const std::vector<Contestant> contestants = {
      {"packer", [&] { const Packer compiled(build(), 1, memory); }, release},
      {"unpacker", [&] { const Unpacker compiled(build(), 1, memory); }, release},
      {"mpi",
       [&] {
         MPI_Datatype type = mpi_types.indexed_block(1, list, MPI_FLOAT);
         MPI_Type_commit(&type);
       },
       release},
  };

  scramble(memory);
  Buffer packed(list.size() * sizeof(float));
  pack(build(), memory, packed);
  check_stream(packed, memory, list, [](std::size_t) { return 1; });

  race.note("blocks", static_cast<double>(list.size()));
  if (race.timed()) {
    for (const Contestant& each : contestants) race.note(each.name + "_bytes", peak_bytes(each));
  }
  race.run(contestants);
}

}  // namespace

void add_long_list_races() {
  for (const int longest : {4, 16}) {
    add_race("seek/1_to_" + std::to_string(longest) + "/10m",
             [=](Race& race) { race_seeking(race, longest); });
  }
  for (const auto& [order, choose] :
       {std::pair("ascending", &ascending_indices), std::pair("shuffled", &shuffled_indices)}) {
    for (const int millions : {1, 10}) {
      const int count = millions * million;
      add_race(
          std::string("build/") + order + "/" + std::to_string(millions) + "m",
          [count, indices = choose](Race& race) {
            race_building(race, indices(count, 8 * count), 8 * count);
          },
          build_rounds);
    }
  }
}

}  // namespace stridepack::benchmarks
