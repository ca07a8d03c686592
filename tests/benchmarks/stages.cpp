// Checksums and external32.
#include <isa-l/crc.h>

#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "groups.hpp"
#include "message.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/mpi.hpp"
#include "workloads/hand_loop.hpp"

namespace stridepack::benchmarks {
namespace {

/// Messages of 64 MiB, to within one block. Their hand loops only check the bytes.
std::vector<Workload> large_workloads() {
  constexpr int bytes = 64 << 20;
  const auto blocks = [](const char* name, int block_bytes, int stride_bytes) -> Workload {
    const int count = bytes / block_bytes;
    const auto type = [=](Types& t) {
      return t.vector(count, block_bytes, stride_bytes, MPI_BYTE);
    };
    const auto nest = [=](auto copy) {
      for (Index i = 0; i < count; ++i) copy(i * stride_bytes, block_bytes);
    };
    return {name, type, 1, loops<1>(nest)};
  };
  return {
      blocks("contiguous", bytes, bytes), blocks("1k_of_4k", 1024, 4096),
      blocks("40_of_64", 40, 64), blocks("8_of_16", 8, 16),
      by_columns<8>("transpose_f64", 2048, 4096, MPI_DOUBLE, transpose_loops<8>(2048, 4096, 4096))};
}

std::uint32_t crc_pass(std::span<std::byte> bytes) {
  return ~crc32_iscsi(reinterpret_cast<unsigned char*>(bytes.data()),
                      static_cast<int>(bytes.size()), 0xFFFFFFFF);
}

void race_checksum(Race& race, Message& message) {
  const Datatype type = mpi::import_type(message.type);
  const int count = message.workload.count;
  const std::span memory(message.memory);
  const std::span packed(message.packed);
  const auto pack_plainly = [&] { pack(type, count, memory, packed); };
  const auto unpack_plainly = [&] { unpack(type, count, packed, memory); };

  std::uint32_t crc = 0;
  const Contestant together = message.checked(message.either(
      "together",
      [&] {
        Packer packer(type, count, memory, {.checksum = Checksum::crc32c});
        packer.pack(packed);
        crc = packer.checksum();
      },
      [&] {
        Unpacker unpacker(type, count, memory, {.checksum = Checksum::crc32c});
        unpacker.unpack(packed);
        crc = unpacker.checksum();
      }));
  if (crc != crc_pass(packed)) throw std::runtime_error("the checksum differs from ISA-L's");

  const Contestant apart = message.either(
      "apart",
      [&] {
        pack_plainly();
        crc = crc_pass(packed);
      },
      [&] {
        crc = crc_pass(packed);
        unpack_plainly();
      });
  race.run({together, apart, message.either("plain", pack_plainly, unpack_plainly)});
}

/// Returns `contestant` if it leaves the bytes that `reference` leaves. Otherwise throws.
Contestant checked_against(const Contestant& reference, Contestant contestant, Message& message) {
  scramble(message.packed);
  Buffer& output = message.direction == Direction::pack ? message.packed : message.memory;
  const Buffer before = output;
  reference.repeat(1);
  const Buffer expected = output;
  output = before;
  contestant.repeat(1);
  if (output == expected) return contestant;
  throw std::runtime_error(contestant.name + " differs from " + reference.name);
}

/// No workload has an element whose size differs in external32.
void race_external32(Race& race, Message& message) {
  const Datatype type = mpi::import_type(message.type);
  const int count = message.workload.count;
  const std::span memory(message.memory);
  const std::span packed(message.packed);
  const auto ours = [&](const char* name, const Options& options) {
    return message.either(
        name, [=] { pack(type, count, memory, packed, options); },
        [=] { unpack(type, count, packed, memory, options); });
  };
  const Contestant mpi = message.either(
      "mpi",
      [&] {
        MPI_Aint position = 0;
        MPI_Pack_external("external32", memory.data(), count, message.type, packed.data(),
                          std::ssize(packed), &position);
      },
      [&] {
        MPI_Aint position = 0;
        MPI_Unpack_external("external32", packed.data(), std::ssize(packed), &position,
                            memory.data(), count, message.type);
      });
  race.run({checked_against(mpi, ours("external32", {.encoding = Encoding::external32}), message),
            mpi, ours("native", {})});
}

// MPICH's MPI_Pack_external crashes on structs of mixed types.
#ifdef OPEN_MPI
constexpr bool mpi_has_external32 = true;
#else
constexpr bool mpi_has_external32 = false;
#endif

}  // namespace

void add_stage_races() {
  for (const Workload& workload : large_workloads()) {
    for (const Direction direction : {Direction::pack, Direction::unpack}) {
      add_message_race("checksum/large", workload, direction, race_checksum);
    }
  }
  if (mpi_has_external32) add_workload_races("external32", race_external32);
}

}  // namespace stridepack::benchmarks
