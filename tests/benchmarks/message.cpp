#include "message.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace stridepack::benchmarks {

void scramble(Buffer& buffer) {
  // Marsaglia's xorshift: the standard engines take seconds over the largest workloads.
  static std::uint64_t state = 0x9e3779b97f4a7c15;
  for (std::size_t at = 0; at < buffer.size(); at += sizeof state) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    const std::uint64_t word = state;
    if (buffer.size() - at >= sizeof word) {
      std::memcpy(&buffer[at], &word, sizeof word);
    } else {
      std::memcpy(&buffer[at], &word, buffer.size() - at);
    }
  }
}

Message::Message(const Workload& of, Direction way) : workload(of), direction(way) {
  type = workload.type(types_);
  MPI_Type_commit(&type);
  int size = 0;
  MPI_Aint lb = 0;
  MPI_Aint extent = 0;
  MPI_Aint true_lb = 0;
  MPI_Aint true_extent = 0;
  MPI_Type_size(type, &size);
  MPI_Type_get_extent(type, &lb, &extent);
  MPI_Type_get_true_extent(type, &true_lb, &true_extent);
  memory.resize((workload.count - 1) * extent + true_lb + true_extent);
  packed.resize(std::int64_t{workload.count} * size);
  scramble(memory);
}

Contestant Message::by_hand() {
  return either(
      "hand", [this] { workload.by_hand.pack(memory.data(), packed.data()); },
      [this] { workload.by_hand.unpack(memory.data(), packed.data()); });
}

Contestant Message::by_mpi() {
  const auto bytes = static_cast<int>(packed.size());
  const int count = workload.count;
  return either(
      "mpi",
      [=, this] {
        int position = 0;
        MPI_Pack(memory.data(), count, type, packed.data(), bytes, &position, MPI_COMM_SELF);
      },
      [=, this] {
        int position = 0;
        MPI_Unpack(packed.data(), bytes, &position, memory.data(), count, type, MPI_COMM_SELF);
      });
}

Contestant Message::by_memcpy() {
  return either(
      "memcpy", [this] { std::memcpy(packed.data(), memory.data(), packed.size()); },
      [this] { std::memcpy(memory.data(), packed.data(), packed.size()); });
}

Contestant Message::checked(Contestant contestant) {
  scramble(packed);
  const bool packs = direction == Direction::pack;
  Buffer expected = packs ? Buffer(packed.size()) : memory;
  if (packs) {
    workload.by_hand.pack(memory.data(), expected.data());
  } else {
    workload.by_hand.unpack(expected.data(), packed.data());
  }
  contestant.repeat(1);
  const Buffer& actual = packs ? packed : memory;
  if (std::memcmp(actual.data(), expected.data(), actual.size()) == 0) return contestant;
  const auto offset = std::ranges::mismatch(actual, expected).in1 - actual.begin();
  throw std::runtime_error(contestant.name + " differs from the hand loop at byte " +
                           std::to_string(offset));
}

void add_message_race(const std::string& prefix, const Workload& workload, Direction direction,
                      const MessageRace& body) {
  const char* const suffix = direction == Direction::pack ? "/pack" : "/unpack";
  add_race(prefix + "/" + workload.name + suffix, [=](Race& race) {
    Message message(workload, direction);
    race.note("bytes", static_cast<double>(message.packed.size()));
    race.note("transpose", workload.transpose ? 1 : 0);
    body(race, message);
  });
}

void add_workload_races(const std::string& group, const MessageRace& body,
                        const std::vector<Direction>& directions) {
  static const std::pair<const char*, std::vector<Workload>> sets[] = {
      {"/standard", standard_workloads()}, {"/varied", varied_workloads()}};
  for (const auto& [set, workloads] : sets) {
    for (const Workload& workload : workloads) {
      for (const Direction direction : directions) {
        add_message_race(group + set, workload, direction, body);
      }
    }
  }
}

}  // namespace stridepack::benchmarks
