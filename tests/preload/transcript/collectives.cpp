// Each collective, blocking and not, in place and not.
#include "transcript.hpp"

namespace stridepack::transcript {
namespace {

/// Adds columns.
void add_columns(void* from, void* to, int* count, MPI_Datatype* type) {
  int size = 0;
  MPI_Type_size(*type, &size);
  const int length = size / static_cast<int>(sizeof(int));
  for (int item = 0; item < *count; ++item) {
    for (int i = 0, cell = item * (3 * length - 2); i < length; ++i, cell += 3) {
      static_cast<unsigned*>(to)[cell] += static_cast<unsigned*>(from)[cell];
    }
  }
}

enum class Form : char { plain, in_place, other_type };

/// The arguments of a collective. Each rank sends one column to each that it sends to.
struct Collective {
  Collective(int length, Form form, bool is_blocking)
      : blocking(is_blocking),
        in_place(form == Form::in_place),
        out(length * ranks, 1, column(length)),
        in(length * ranks, 2, column(form == Form::other_type ? length / 2 : length)),
        count(form == Form::other_type ? 2 : 1),
        ones(ranks, 1),
        counts(ranks, count) {
    for (int i = ranks - 1; i >= 0; --i) {
      out_places.push_back(i);
      in_places.push_back(i * count);
    }
  }

  /// Appends the communicator, and a request if that is needed.
  template <class Blocking, class Nonblocking, class... Arguments>
  void operator()(Blocking* call, Nonblocking* post, Arguments... arguments) {
    MPI_Request request = MPI_REQUEST_NULL;
    const int result = blocking ? call(arguments..., comm) : post(arguments..., comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    note(fmt::format("{}; {} {}", verdict(result), out.hash(), has_result ? in.hash() : ""));
  }

  void* from() { return in_place ? MPI_IN_PLACE : out.data(); }
  void* from_or_root() { return rank == root ? from() : out.data(); }
  void* to_or_root() { return rank == root && in_place ? MPI_IN_PLACE : in.data(); }

  bool blocking;
  bool in_place;
  Field out;
  Field in;
  int count;
  std::vector<int> ones;
  std::vector<int> counts;
  std::vector<int> out_places;
  std::vector<int> in_places;
  int root = ranks - 1;
  MPI_Comm comm = world;
  bool has_result = true;
};

void try_collective(const char* name, std::initializer_list<Form> forms,
                    const std::function<void(Collective&)>& call,
                    Expect under_mpich = Expect::served) {
  for (const bool blocking : {true, false}) {
    area(fmt::format("{}{}", name, blocking ? "" : ", nonblocking"), Expect::served, under_mpich);
    for (const int length : {lengths[0], lengths[2] / 3}) {
      for (const Form form : forms) {
        Collective collective(length, form, blocking);
        call(collective);
      }
    }
  }
}

void moves() {
  // Some of its algorithms pack into a buffer of their own, out of UCX's sight.
  constexpr Expect packed_by_mpich = Expect::nothing;
  const auto forms = {Form::plain, Form::in_place, Form::other_type};
  try_collective(
      "MPI_Bcast", {Form::plain},
      [](Collective& c) { c(MPI_Bcast, MPI_Ibcast, c.in.data(), ranks, c.in.type, c.root); },
      packed_by_mpich);
  try_collective("MPI_Gather", forms, [](Collective& c) {
    c(MPI_Gather, MPI_Igather, c.from_or_root(), 1, c.out.type, c.in.data(), c.count, c.in.type,
      c.root);
  });
  try_collective("MPI_Gatherv", forms, [](Collective& c) {
    c(MPI_Gatherv, MPI_Igatherv, c.from_or_root(), 1, c.out.type, c.in.data(), c.counts.data(),
      c.in_places.data(), c.in.type, c.root);
  });
  try_collective("MPI_Scatter", forms, [](Collective& c) {
    c(MPI_Scatter, MPI_Iscatter, c.out.data(), 1, c.out.type, c.to_or_root(), c.count, c.in.type,
      c.root);
  });
  try_collective("MPI_Scatterv", forms, [](Collective& c) {
    c(MPI_Scatterv, MPI_Iscatterv, c.out.data(), c.ones.data(), c.out_places.data(), c.out.type,
      c.to_or_root(), c.count, c.in.type, c.root);
  });
  try_collective("MPI_Allgather", forms, [](Collective& c) {
    c(MPI_Allgather, MPI_Iallgather, c.from(), 1, c.out.type, c.in.data(), c.count, c.in.type);
  });
  try_collective(
      "MPI_Allgatherv", forms,
      [](Collective& c) {
        c(MPI_Allgatherv, MPI_Iallgatherv, c.from(), 1, c.out.type, c.in.data(), c.counts.data(),
          c.in_places.data(), c.in.type);
      },
      packed_by_mpich);
  try_collective("MPI_Alltoall", forms, [](Collective& c) {
    // Open MPI 4.1 then reads as the receive type what it has stored as the send type.
    const bool by_bruck = open_mpi && is_set_to("OMPI_MCA_coll_tuned_alltoall_algorithm", "3");
    if (by_bruck && c.out.type != c.in.type) return;
    c(MPI_Alltoall, MPI_Ialltoall, c.from(), 1, c.out.type, c.in.data(), c.count, c.in.type);
  });
  try_collective("MPI_Alltoallv", forms, [](Collective& c) {
    c(MPI_Alltoallv, MPI_Ialltoallv, c.from(), c.ones.data(), c.out_places.data(), c.out.type,
      c.in.data(), c.counts.data(), c.in_places.data(), c.in.type);
  });
}

void among_neighbours() {
  const auto forms = {Form::plain, Form::other_type};
  MPI_Comm line = MPI_COMM_NULL;
  const int periodic = 0;
  MPI_Cart_create(world, 1, &ranks, &periodic, 0, &line);
  try_collective("MPI_Neighbor_allgather", forms, [&](Collective& c) {
    c.comm = line;
    c(MPI_Neighbor_allgather, MPI_Ineighbor_allgather, c.out.data(), 1, c.out.type, c.in.data(),
      c.count, c.in.type);
  });
  try_collective("MPI_Neighbor_alltoallv", forms, [&](Collective& c) {
    c.comm = line;
    c(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, c.out.data(), c.ones.data(),
      c.out_places.data(), c.out.type, c.in.data(), c.counts.data(), c.in_places.data(), c.in.type);
  });
  MPI_Comm_free(&line);
}

void reductions() {
  const auto forms = {Form::plain, Form::in_place};
  MPI_Op add = MPI_OP_NULL;
  MPI_Op_create(add_columns, 1, &add);
  try_collective("MPI_Reduce", forms, [&](Collective& c) {
    // MPICH 4.0 crashes in place at any other root.
    if (c.in_place) c.root = 0;
    c(MPI_Reduce, MPI_Ireduce, c.from_or_root(), c.in.data(), ranks, c.in.type, add, c.root);
  });
  try_collective("MPI_Allreduce", forms, [&](Collective& c) {
    c(MPI_Allreduce, MPI_Iallreduce, c.from(), c.in.data(), ranks, c.in.type, add);
  });
  try_collective("MPI_Reduce_scatter", forms, [&](Collective& c) {
    c(MPI_Reduce_scatter, MPI_Ireduce_scatter, c.from(), c.in.data(), c.ones.data(), c.in.type,
      add);
  });
  try_collective("MPI_Reduce_scatter_block", forms, [&](Collective& c) {
    c(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, c.from(), c.in.data(), 1, c.in.type,
      add);
  });
  try_collective("MPI_Scan", forms, [&](Collective& c) {
    c(MPI_Scan, MPI_Iscan, c.from(), c.in.data(), ranks, c.in.type, add);
  });
  try_collective("MPI_Exscan", forms, [&](Collective& c) {
    c.has_result = rank != 0;
    c(MPI_Exscan, MPI_Iexscan, c.from(), c.in.data(), ranks, c.in.type, add);
  });
  MPI_Op_free(&add);
}

}  // namespace

void collectives() {
  moves();
  among_neighbours();
  reductions();
}

}  // namespace stridepack::transcript
