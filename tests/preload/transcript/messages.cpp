// Sends and receives.
#include <algorithm>

#include "transcript.hpp"

namespace stridepack::transcript {
namespace {

void every_mode(int length) {
  std::vector<char> attached(2 * (length * sizeof(int) + MPI_BSEND_OVERHEAD));
  MPI_Buffer_attach(attached.data(), static_cast<int>(attached.size()));
  Field out(length, 1);
  const auto exchange = [&](const auto& send) {
    Field in(length, 2);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(in.data(), 1, in.type, peer, 0, world, &request);
    catch_up();
    const int result = send();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    note(fmt::format("mode: {}; {} {}", verdict(result), in.hash(), out.hash()));
  };
  for (auto* send : {MPI_Send, MPI_Bsend, MPI_Rsend, MPI_Ssend}) {
    exchange([&] { return send(out.data(), 1, out.type, peer, 0, world); });
  }
  for (auto* post : {MPI_Isend, MPI_Ibsend, MPI_Irsend, MPI_Issend}) {
    exchange([&] {
      MPI_Request request = MPI_REQUEST_NULL;
      post(out.data(), 1, out.type, peer, 0, world, &request);
      return MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
  }
  void* address = nullptr;
  int size = 0;
  MPI_Buffer_detach(static_cast<void*>(&address), &size);
}

/// Empty, short, ending inside an element, exact, and too long.
void every_size(int length) {
  const int room = 4 * length;
  for (const int bytes : {0, 4, 30, room - 4, room - 1, room, room + 4, room + 100000}) {
    // MPICH 5 crashes on such a message if it arrives before its receive.
    if (!open_mpi && host_release >= 50 && bytes % sizeof(int) != 0) continue;
    Field out(length + 10000, 3);
    Field in(length, 4);
    if (first) MPI_Send(out.data(), bytes, MPI_BYTE, peer, 1, world);
    if (!first) receive_and_note("size", in, peer, MPI_ANY_TAG);
    MPI_Status status{};
    const int result = MPI_Sendrecv(out.data(), bytes, MPI_BYTE, peer, 2, in.data(), 1, in.type,
                                    peer, 2, world, &status);
    note(fmt::format("size, both ways: {}; {}; {}", verdict(result),
                     describe(status, in.type, result), in.hash()));
  }
  Field out(length, 5);
  Field in(length, 6);
  const int result = MPI_Sendrecv(out.data(), 1, out.type, peer, 3, in.data(), 10, MPI_INT, peer, 3,
                                  world, MPI_STATUS_IGNORE);
  note(fmt::format("plain receive: {}; {}", verdict(result), in.hash()));
}

/// Whether a truncated receive is filled must not depend on what the message holds.
void truncated_patterns() {
  Field out(lengths[1], 13);
  for (const unsigned pattern : {0U, 0xffffffffU, 0xe5d193b7U}) {
    Field in(lengths[0], 14);
    std::ranges::fill(out.cells, static_cast<int>(pattern));
    if (first) MPI_Send(out.data(), 1, out.type, peer, 4, world);
    if (!first) receive_and_note("pattern", in, peer, 4);
  }
}

void wildcards_and_probes(int length) {
  Field out(length, 7);
  Field in(length, 8);
  MPI_Barrier(world);
  if (first) {
    for (const int tag : {5, 6}) MPI_Send(out.data(), 1, out.type, peer, tag, world);
  } else {
    receive_and_note("wildcards", in, MPI_ANY_SOURCE, 5);
    MPI_Status status{};
    MPI_Probe(peer, MPI_ANY_TAG, world, &status);
    note("probe: " + describe(status, in.type));
    receive_and_note("probed", in, peer, status.MPI_TAG);
  }
  note("to nobody: " + verdict(MPI_Send(out.data(), 1, out.type, MPI_PROC_NULL, 0, world)));
  receive_and_note("from nobody", in, MPI_PROC_NULL, 0);
}

void matched_probes(int length) {
  for (const int sent : {length, length / 2}) {
    Field out(sent, 15, MPI_INT);
    Field in(length, 16);
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status{};
    // Only receives are marked, so that sends can't stand for them in the report.
    if (first) {
      for (const int tag : {0, 1}) MPI_Send(&out.cells[tag], sent, MPI_INT, peer, tag, world);
      continue;
    }
    MPI_Mprobe(peer, MPI_ANY_TAG, world, &message, &status);
    MPI_Mrecv(in.data(), 1, in.type, &message, &status);
    note("matched: " + describe(status, in.type) + in.hash());
    for (int found = 0; found == 0;) MPI_Improbe(peer, 1, world, &found, &message, &status);
    MPI_Imrecv(in.data(), 1, in.type, &message, &request);
    MPI_Wait(&request, &status);
    note("matched, nonblocking: " + describe(status, in.type) + in.hash());
  }
}

void replace(int length) {
  Field field(length, 17);
  MPI_Status status{};
  MPI_Sendrecv_replace(field.data(), 1, field.type, peer, 0, peer, 0, world, &status);
  note("replaced: " + describe(status, field.type) + field.hash());
}

void bad_arguments() {
  Field field(lengths[0], 9);
  for (const auto& [other, tag] : {std::pair(ranks, 0), std::pair(peer, -77)}) {
    MPI_Request request = MPI_REQUEST_NULL;
    note(verdict(MPI_Send(field.data(), 1, field.type, other, tag, world)));
    note(verdict(MPI_Isend(field.data(), 1, field.type, other, tag, world, &request)));
    note(verdict(MPI_Irecv(field.data(), 1, field.type, other, tag, world, &request)));
    note(verdict(MPI_Recv(field.data(), 1, field.type, other, tag, world, MPI_STATUS_IGNORE)));
  }
  note(verdict(MPI_Send(field.data(), -1, field.type, peer, 0, world)));
  note(verdict(MPI_Send(field.data(), 1, field.type, peer, 0, MPI_COMM_NULL)));
  note(verdict(MPI_Send(field.data(), 1, MPI_DATATYPE_NULL, peer, 0, world)));
  note("bad arguments: " + field.hash());
}

void throwing_handler() {
  Field out(lengths[1], 10);
  Field in(lengths[0], 11);
  for (const bool blocking : {true, false}) {
    MPI_Send(out.data(), 1, out.type, peer, 9, world);
    on_error = [](int code) { throw int{code}; };
    try {
      MPI_Request request = MPI_REQUEST_NULL;
      if (blocking) MPI_Recv(in.data(), 1, in.type, peer, 9, world, MPI_STATUS_IGNORE);
      if (!blocking) MPI_Irecv(in.data(), 1, in.type, peer, 9, world, &request);
      MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    } catch (const int code) {
      note(fmt::format("thrown: {}; {}", verdict(code), in.hash()));
    }
    on_error = nullptr;
    in = Field(lengths[0], 12);
  }
}

/// The handler of a truncated receive completes a send and a receive, and looks at the data.
void completing_handler(int length) {
  for (const bool blocking : {true, false}) {
    Field out(length, 18);
    Field in(length, 19);
    Field too_short(lengths[0] / 2, 20);
    std::array<MPI_Request, 2> others{};
    MPI_Irecv(in.data(), 1, in.type, peer, 10, world, others.data());
    MPI_Isend(out.data(), 1, out.type, peer, 10, world, &others[1]);
    on_error = [&](int /*code*/) {
      for (MPI_Request& other : others) MPI_Wait(&other, MPI_STATUS_IGNORE);
      note(fmt::format("in the handler: {} {}", in.hash(), too_short.hash()));
    };
    MPI_Send(out.data(), lengths[0], MPI_INT, peer, 11, world);
    MPI_Request request = MPI_REQUEST_NULL;
    if (!blocking) MPI_Irecv(too_short.data(), 1, too_short.type, peer, 11, world, &request);
    note(verdict(
        blocking ? MPI_Recv(too_short.data(), 1, too_short.type, peer, 11, world, MPI_STATUS_IGNORE)
                 : MPI_Wait(&request, MPI_STATUS_IGNORE)));
    on_error = nullptr;
    note(fmt::format("after the handler: {} {}", others[0] == MPI_REQUEST_NULL, in.hash()));
  }
}

}  // namespace

void receive_and_note(const char* name, Field& in, int source, int tag) {
  MPI_Status status{};
  status.MPI_ERROR = 12345;
  const int result = MPI_Recv(in.data(), 1, in.type, source, tag, world, &status);
  note(fmt::format("{}: {}; {}; error field {}; {}", name, verdict(result),
                   describe(status, in.type, result), result == MPI_SUCCESS ? status.MPI_ERROR : 0,
                   in.hash()));
}

void point_to_point() {
  area("every mode of sending", Expect::served, Expect::sent);
  for (const int length : lengths) every_mode(length);
  area("short and truncated messages");
  for (const int length : lengths) every_size(length);
  truncated_patterns();
  area("wildcards and bad arguments");
  for (const int length : lengths) wildcards_and_probes(length);
  bad_arguments();
  area("matched probes");
  for (const int length : lengths) matched_probes(length);
  area("MPI_Sendrecv_replace");
  for (const int length : lengths) replace(length);
  // MPICH holds a lock while it calls the handler.
  if (!open_mpi && threaded) return;
  area("error handlers");
  for (const int length : lengths) completing_handler(length);
  if (open_mpi && waitall_may_fail) throwing_handler();
}

}  // namespace stridepack::transcript
