// The ways to restart, complete, cancel and free requests.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <thread>

#include "transcript.hpp"

namespace stridepack::transcript {
namespace {

/// Calls `done` for each request that it finds complete. The status is null if it was ignored.
using Done = std::function<void(int index, const MPI_Status* status)>;

int complete_by(int way, std::vector<MPI_Request>& requests, bool ignore, const Done& done) {
  const int count = static_cast<int>(requests.size());
  std::vector<MPI_Status> storage(count);
  MPI_Status* one = ignore ? MPI_STATUS_IGNORE : storage.data();
  MPI_Status* many = ignore ? MPI_STATUSES_IGNORE : storage.data();
  std::vector<int> indices(count);
  int& index = indices[0];
  int found = 1;
  int result = MPI_SUCCESS;
  const std::vector<MPI_Request> before = requests;
  while (requests[index] == MPI_REQUEST_NULL) ++index;
  if (way == 0) result = MPI_Wait(&requests[index], one);
  if (way == 1) result = MPI_Test(&requests[index], &found, one);
  if (way == 2) result = MPI_Waitany(count, requests.data(), &index, one);
  if (way == 3) result = MPI_Testany(count, requests.data(), &index, &found, one);
  if (way == 4) result = MPI_Waitsome(count, requests.data(), &found, indices.data(), many);
  if (way == 5) result = MPI_Testsome(count, requests.data(), &found, indices.data(), many);
  if (way == 6) result = MPI_Waitall(count, requests.data(), many);
  if (way == 7) result = MPI_Testall(count, requests.data(), &found, many);
  if (way == 8) result = MPI_Request_get_status(requests[index], &found, one);
  if (way == 6 || way == 7) {
    for (int i = 0; i < count; ++i) {
      if (requests[i] != before[i]) done(i, ignore ? nullptr : &storage[i]);
    }
  } else {
    for (int i = 0; i < found; ++i) done(indices[i], ignore ? nullptr : &storage[i]);
  }
  if (way == 8 && found != 0) MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
  return result;
}
constexpr int ways = 9;

bool pending(const std::vector<MPI_Request>& requests) {
  return std::ranges::count(requests, MPI_REQUEST_NULL) != std::ssize(requests);
}

/// Full and short messages. Each is overwritten once seen, which a late unpack would undo.
void complete_many(int way, bool ignore) {
  constexpr int messages = 6;
  std::deque<Field> fields;
  std::vector<MPI_Request> requests(2 * messages);
  for (int i = 0; i < messages; ++i) {
    const int length = lengths[i % 3];
    Field& in = fields.emplace_back(length, 20 + i);
    MPI_Irecv(in.data(), 1, in.type, peer, i, world, &requests[2 * i]);
    Field& out = fields.emplace_back(i % 2 == 0 ? length : length / 2, 200 + i);
    MPI_Isend(out.data(), 1, out.type, peer, i, world, &requests[2 * i + 1]);
  }
  std::vector<std::string> seen(requests.size());
  while (pending(requests)) {
    complete_by(way, requests, ignore, [&](int index, const MPI_Status* status) {
      seen[index] = fields[index].hash();
      if (status != nullptr && index % 2 == 0) seen[index] += describe(*status, fields[index].type);
      std::ranges::fill(fields[index].cells, index);
    });
  }
  for (std::size_t i = 0; i < seen.size(); ++i) {
    note(fmt::format("way {}: {}; {}", way, seen[i], fields[i].hash()));
  }
}

/// Two truncated receives among good ones, all of which have arrived.
void complete_with_errors(int way, bool ignore) {
  std::deque<Field> fields;
  std::vector<MPI_Request> requests(4);
  for (int i = 0; i < 4; ++i) {
    Field& in = fields.emplace_back(lengths[0], 30 + i);
    MPI_Irecv(in.data(), 1, in.type, peer, i, world, &requests[i]);
  }
  catch_up();
  for (int i = 0; i < 4; ++i) {
    Field out(i % 2 == 0 ? lengths[0] / 2 : 2 * lengths[0], 40 + i);
    MPI_Send(out.data(), 1, out.type, peer, i, world);
  }
  catch_up();
  while (pending(requests)) {
    const int result = complete_by(way, requests, ignore, [&](int index, const MPI_Status* status) {
      const bool has_error = status != nullptr && way >= 4 && way <= 7;
      note(fmt::format("{} ended, failed {}", index, has_error && status->MPI_ERROR != 0));
    });
    note(fmt::format("way {} with errors: {}", way, verdict(result)));
  }
  for (const Field& field : fields) note(field.hash());
}

void cancel(int length) {
  Field in(length, 50);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status{};
  MPI_Irecv(in.data(), 1, in.type, peer, 60, world, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  note(fmt::format("cancel: {}; {}", describe(status, in.type), in.hash()));

  Field out(length, 51);
  MPI_Irecv(in.data(), 1, in.type, peer, 61, world, &request);
  MPI_Ssend(out.data(), 1, out.type, peer, 61, world);
  catch_up();
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  note(fmt::format("cancel too late: {}; {}", describe(status, in.type), in.hash()));
}

void handles_freed_in_flight(int length) {
  Field in(length, 52);
  Field out(length, 53);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(world, &comm);
  MPI_Datatype type = new_column(length, 2);
  warm_up(type);
  std::array<MPI_Request, 2> requests{};
  MPI_Irecv(in.data(), 1, type, peer, 0, comm, requests.data());
  MPI_Isend(out.data(), 1, type, peer, 0, comm, &requests[1]);
  MPI_Type_free(&type);
  type = new_column(length, 3);
  warm_up(type);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  MPI_Type_free(&type);
  MPI_Comm_free(&comm);
  note("type freed: " + in.hash());
}

/// Each type is likely to get the handle of the one before, which had another stride.
void handles_reused() {
  Field out(lengths[1], 54);
  for (int round = 0; round < 12; ++round) {
    Field in(lengths[1], 55);
    MPI_Datatype type = new_column(lengths[0], 2 + round % 5);
    if (round % 3 != 2) warm_up(type);
    MPI_Sendrecv(out.data(), 1, type, peer, 0, in.data(), 1, type, peer, 0, world,
                 MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
    note("handle reused: " + in.hash());
  }
}

/// Restarts a receive and a send, with new data each time. `started` follows each start.
void restart(
    std::array<MPI_Request, 2>& requests, Field& in, Field& out,
    const std::function<void()>& started = [] {}) {
  for (int round = 0; round < 5; ++round) {
    for (int& cell : out.cells) cell += round + 1;
    std::array<MPI_Status, 2> statuses{};
    for (MPI_Request& request : requests) MPI_Start(&request);
    started();
    const int result = MPI_Waitall(2, requests.data(), statuses.data());
    note(fmt::format("restarted: {}; {}", verdict(result), in.hash()));
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

/// The types are freed at once, and are compiled between two starts, if not before.
void persistent(int length) {
  std::vector<char> attached(8 * (length * sizeof(int) + MPI_BSEND_OVERHEAD));
  MPI_Buffer_attach(attached.data(), static_cast<int>(attached.size()));
  for (auto* init : {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init}) {
    // Open MPI restarts a long buffered send from a buffer that it has released.
    if (open_mpi && init == MPI_Bsend_init && length == lengths[2]) continue;
    Field in(length, 56);
    Field out(length, 57);
    MPI_Datatype received = new_column(length);
    MPI_Datatype sent = new_column(init == MPI_Ssend_init ? length / 2 : length, 2);
    std::array<MPI_Request, 2> requests{};
    MPI_Recv_init(in.data(), 1, received, peer, 0, world, requests.data());
    init(out.data(), 1, sent, peer, 0, world, &requests[1]);
    MPI_Type_free(&received);
    // MPICH's buffered send keeps no reference.
    if (open_mpi || init != MPI_Bsend_init) MPI_Type_free(&sent);
    restart(requests, in, out);
  }
  void* address = nullptr;
  int size = 0;
  MPI_Buffer_detach(static_cast<void*>(&address), &size);
}

void partitioned() {
  using Init = int (*)(void*, int partitions, MPI_Count, MPI_Datatype, int rank, int tag, MPI_Comm,
                       MPI_Info, MPI_Request*);
  const auto send_init = reinterpret_cast<Init>(dlsym(RTLD_DEFAULT, "MPI_Psend_init"));
  const auto receive_init = reinterpret_cast<Init>(dlsym(RTLD_DEFAULT, "MPI_Precv_init"));
  const auto ready = reinterpret_cast<int (*)(int, MPI_Request)>(dlsym(RTLD_DEFAULT, "MPI_Pready"));
  // Open MPI's first call waits for every rank.
  int everyone = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &everyone);
  if (send_init == nullptr || everyone != ranks) return;
  area("partitioned requests", Expect::served, Expect::nothing);
  constexpr int partitions = 2;
  for (const int length : lengths) {
    Field in(length, 58);
    Field out(length, 59);
    // Open MPI spaces partitions by their size, so with this one they interleave.
    MPI_Datatype type = column(length / partitions / 3 * 3 - 1);
    std::array<MPI_Request, 2> requests{};
    receive_init(in.data(), partitions, 1, type, peer, 0, world, MPI_INFO_NULL, requests.data());
    send_init(out.data(), partitions, 1, type, peer, 0, world, MPI_INFO_NULL, &requests[1]);
    restart(requests, in, out, [&] {
      for (const int partition : {1, 0}) ready(partition, requests[1]);
    });
  }
}

std::deque<Field> last_fields;

}  // namespace

void completions() {
  area("every way to complete");
  for (int way = 0; way < ways; ++way) {
    for (const bool ignore : {false, true}) {
      complete_many(way, ignore);
      if (way == 6 ? waitall_may_fail : open_mpi || way != 8) complete_with_errors(way, ignore);
    }
  }
  area("cancelled receives");
  for (const int length : lengths) cancel(length);
  area("types freed in flight");
  for (const int length : lengths) handles_freed_in_flight(length);
  area("handles reused");
  handles_reused();
  area("persistent requests");
  for (const int length : lengths) persistent(length);
  partitioned();
}

/// Threads race to compile the types that they share, and each builds and frees its own.
void threads() {
  area("threads");
  constexpr int count = 3;
  constexpr int rounds = 24;
  std::array<std::string, count> seen;
  std::deque<Field> fields;
  for (int i = 0; i < 2 * count; ++i) fields.emplace_back(lengths[2], 60 + i);
  std::array<MPI_Datatype, rounds / 4> shared{};
  for (int i = 0; i < rounds / 4; ++i) shared[i] = new_column(lengths[i % 3]);
  const auto work = [&](int thread) {
    Field& out = fields[2 * thread];
    Field& in = fields[2 * thread + 1];
    for (int round = 0; round < rounds; ++round) {
      std::vector<MPI_Request> requests(2);
      MPI_Datatype own = new_column(lengths[round / 4 % 3], 2 + round % 2);
      const bool sends_own = round % 4 < 2;
      ++out.cells[6 * round];
      MPI_Irecv(in.data(), 1, sends_own ? shared[round / 4] : own, peer, thread, world,
                requests.data());
      MPI_Isend(out.data(), 1, sends_own ? own : shared[round / 4], peer, thread, world,
                &requests[1]);
      MPI_Type_free(&own);
      while (pending(requests)) {
        complete_by(1 + 2 * (round % 4), requests, true, [](int, const MPI_Status*) {});
        std::this_thread::yield();
      }
      seen[thread] += in.hash();
    }
  };
  {
    std::vector<std::jthread> workers;
    workers.reserve(count);
    for (int thread = 0; thread < count; ++thread) workers.emplace_back(work, thread);
  }
  for (const std::string& text : seen) note("thread: " + hash_of(text.data(), text.size()));
}

/// Each receive is freed before its message is sent, and another call then shows that it is there.
void freed_requests() {
  area("freed requests");
  const auto after_marker = [](const auto& receive) {
    return [receive] {
      MPI_Send(nullptr, 0, MPI_INT, peer, 1, world);
      receive();
    };
  };
  const std::vector<std::function<void()>> signs = {
      catch_up,
      [] { MPI_Barrier(world); },
      [] { MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_MAX, world); },
      after_marker([] { MPI_Recv(nullptr, 0, MPI_INT, peer, 1, world, MPI_STATUS_IGNORE); }),
      after_marker([] {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Irecv(nullptr, 0, MPI_INT, peer, 1, world, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
      }),
      after_marker([] { MPI_Probe(peer, 1, world, MPI_STATUS_IGNORE); }),
  };
  const int count = static_cast<int>(signs.size());
  // Only Open MPI's MPI_Finalize is sure to take a message in.
  const int receives = count + (open_mpi && !first ? 1 : 0);
  std::vector<MPI_Request> requests(receives);
  for (int i = 0; i < receives; ++i) {
    Field& in = last_fields.emplace_back(lengths[i % 2], 80 + i);
    MPI_Irecv(in.data(), 1, in.type, peer, 100 + i, world, &requests[i]);
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
  for (int i = 0; i < count; ++i) {
    Field out(lengths[i % 2] - i / 2, 90 + i);
    MPI_Barrier(world);
    // Each rank takes its message in while it waits for the sign, and no sooner.
    if (first) MPI_Ssend(out.data(), 1, out.type, peer, 100 + i, world);
    signs[i]();
    if (!first) note("freed receive: " + last_fields[i].hash());
    if (!first) MPI_Send(out.data(), 1, out.type, peer, 100 + i, world);
  }
  MPI_Recv(nullptr, 0, MPI_INT, peer, 1, world, MPI_STATUS_IGNORE);

  std::deque<Field> sent;
  for (int i = 0; i < 12; ++i) {
    Field& out = sent.emplace_back(lengths[i % 3], 110 + i);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(out.data(), 1, out.type, peer, 2, world, &request);
    MPI_Request_free(&request);
  }
  for (int i = 0; i < 12; ++i) {
    Field in(lengths[i % 3], 130);
    receive_and_note("freed send", in, peer, 2);
  }
  MPI_Barrier(world);
  if (open_mpi && first) {
    Field out(lengths[count % 2], 140);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    MPI_Ssend(out.data(), 1, out.type, peer, 100 + count, world);
  }
}

void after_finalize() {
  for (const Field& field : last_fields) note("after finalize: " + field.hash());
}

}  // namespace stridepack::transcript
