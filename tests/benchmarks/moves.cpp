// Packing and unpacking: at once, in fragments and on threads.
#include <algorithm>
#include <cstring>
#include <span>
#include <thread>

#include "groups.hpp"
#include "message.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/mpi.hpp"
#include "stridepack/pack_plan.hpp"
#include "workloads/hand_loop.hpp"

namespace stridepack::benchmarks {
namespace {

Contestant at_once(const char* name, Message& message, const Options& options = {}) {
  const Datatype type = mpi::import_type(message.type);
  const int count = message.workload.count;
  const std::span memory(message.memory);
  const std::span packed(message.packed);
  return message.checked(message.either(
      name, [=] { pack(type, count, memory, packed, options); },
      [=] { unpack(type, count, packed, memory, options); }));
}

Contestant planned(Message& message) {
  const Datatype type = mpi::import_type(message.type);
  const PackPlan packs(type, message.workload.count);
  const UnpackPlan unpacks(type, message.workload.count);
  const std::span memory(message.memory);
  const std::span packed(message.packed);
  return message.checked(
      message.either("planned", [=] { packs(memory, packed); }, [=] { unpacks(packed, memory); }));
}

/// The fragments are consecutive parts of the stream, so that they meet the same caches as a move
/// at once does.
Contestant in_fragments(const char* name, Message& message, std::size_t fragment_bytes) {
  const Datatype type = mpi::import_type(message.type);
  const int count = message.workload.count;
  const std::span memory(message.memory);
  const auto next = [fragment_bytes, packed = std::span(message.packed)](const Convertor& from) {
    const std::span rest = packed.subspan(from.position());
    return rest.first(std::min(fragment_bytes, rest.size()));
  };
  return message.checked(message.either(
      name,
      [=] {
        for (Packer packer(type, count, memory); !packer.done();) packer.pack(next(packer));
      },
      [=] {
        for (Unpacker unpacker(type, count, memory); !unpacker.done();) {
          unpacker.unpack(next(unpacker));
        }
      }));
}

Contestant memcpy_on_two_threads(Message& message) {
  const auto copy = [bytes = message.packed.size()](Buffer& to, const Buffer& from) {
    const std::size_t half = bytes / 2;
    const std::jthread other([&] { std::memcpy(&to[half], &from[half], bytes - half); });
    std::memcpy(to.data(), from.data(), half);
  };
  return message.either(
      "memcpy_two", [&message, copy] { copy(message.packed, message.memory); },
      [&message, copy] { copy(message.memory, message.packed); });
}

void race_others(Race& race, Message& message) {
  race.run({at_once("stridepack", message), message.checked(message.by_mpi()), message.by_hand(),
            message.by_memcpy()});
}

void race_tiny(Race& race, Message& message) {
  race.run({planned(message), at_once("stridepack", message), message.by_hand()});
}

void race_fragments(Race& race, Message& message) {
  race.run({at_once("whole", message), in_fragments("131072", message, 131072),
            in_fragments("32712", message, 32712), in_fragments("4040", message, 4040)});
}

void race_threads(Race& race, Message& message) {
  race.run({at_once("one", message), at_once("two", message, {.threads = 2}), message.by_memcpy(),
            memcpy_on_two_threads(message)});
}

}  // namespace

void add_move_races() {
  add_workload_races("pack", race_others);
  add_workload_races("fragments", race_fragments);
  for (const Workload& workload : tiny_workloads()) {
    for (const Direction direction : {Direction::pack, Direction::unpack}) {
      add_message_race("tiny/tiny", workload, direction, race_tiny);
    }
  }

  // The hand loops of these only check the bytes.
  for (const Workload& workload : {by_columns<8>("transpose_4096x4096_f64", 4096, 4096, MPI_DOUBLE,
                                                 transpose_loops<8>(4096, 4096, 4096)),
                                   by_columns<4>("transpose_6000x5000_f32", 6000, 5000, MPI_FLOAT,
                                                 transpose_loops<4>(6000, 5000, 5000))}) {
    for (const Direction direction : {Direction::pack, Direction::unpack}) {
      add_message_race("threads/large", workload, direction, race_threads);
    }
  }
}

}  // namespace stridepack::benchmarks
