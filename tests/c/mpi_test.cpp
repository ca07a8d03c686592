// The MPI library's C API, on any number of ranks in a ring.
#include "stridepack/mpi.h"

#include <array>
#include <numeric>
#include <vector>

#include "c/handles.hpp"

namespace {

using Cells = std::vector<int32_t>;
using Exchange = Owned<stridepack_mpi_exchange, stridepack_mpi_exchange_free>;
using Halo = Owned<stridepack_mpi_halo, stridepack_mpi_halo_free>;
using Redistribution = Owned<stridepack_mpi_redistribution, stridepack_mpi_redistribution_free>;

class CRing : public testing::Test {
 protected:
  CRing() {
    const int periodic = 1;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &periodic, 0, &ring);
    MPI_Comm_rank(ring, &rank);
    MPI_Cart_shift(ring, 0, 1, &left, &right);
  }
  ~CRing() override { MPI_Comm_free(&ring); }

  static void view_all(Cells& cells, View& view) {
    const int64_t length = std::ssize(cells);
    ASSERT_OK(stridepack_view_create(writable(cells), "int32", 1, &length, nullptr, view.out()));
  }

  MPI_Comm ring = MPI_COMM_NULL;
  int size = 0;
  int rank = 0;
  int left = 0;
  int right = 0;
};

TEST_F(CRing, TypesGoToMpiAndBack) {
  MPI_Datatype column = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, 3, MPI_INT, &column);
  Type imported;
  ASSERT_OK(stridepack_mpi_import_type(column, imported.out()));
  MPI_Type_free(&column);
  const Cells cells = {1, 2, 3, 4, 5, 6, 7, 8};
  const auto sent_as = [&](MPI_Datatype type) {
    Cells got(4);
    MPI_Sendrecv(cells.data(), 1, type, 0, 0, got.data(), 4, MPI_INT, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    EXPECT_EQ(MPI_Type_free(&type), MPI_SUCCESS);
    return got;
  };
  ASSERT_OK(stridepack_mpi_export_type(imported, &column));
  EXPECT_EQ(sent_as(column), (Cells{1, 4, 0, 0}));
  ASSERT_OK(stridepack_mpi_export_share(imported, 2, &column));
  EXPECT_EQ(sent_as(column), (Cells{1, 4, 5, 8}));
  ASSERT_OK(stridepack_mpi_export_type(int32, &column));
  EXPECT_EQ(sent_as(column), (Cells{1, 0, 0, 0}));
  EXPECT_FAILS(stridepack_mpi_export_type(nullptr, &column), INVALID_ARGUMENT, "type is null");
}

TEST_F(CRing, MessagesArrive) {
  Type evens;
  parse("vector(2, 1, 2, int32)", evens);
  const Cells sent = {rank, -1, rank + 10};
  Cells got(3);
  stridepack_mpi_received received{};
  ASSERT_OK(stridepack_mpi_sendrecv(evens, 1, readable(sent), right, 5, int32, 3, writable(got),
                                    MPI_ANY_SOURCE, 5, ring, &received));
  EXPECT_EQ(got, (Cells{left, left + 10, 0}));
  EXPECT_EQ(std::tuple(received.source, received.tag, received.bytes, received.counts.items),
            std::tuple(left, 5, 8, 2));

  stridepack_mpi_request* request = nullptr;
  for (const auto start : {stridepack_mpi_isend, stridepack_mpi_isend_in_place}) {
    got = {0, 0, 0};
    ASSERT_OK(start(int32, 2, readable(sent), right, 6, ring, &request));
    ASSERT_OK(stridepack_mpi_probe(int32, left, 6, ring, &received));
    EXPECT_EQ(received.counts.items, 2);
    ASSERT_OK(stridepack_mpi_recv(evens, 1, writable(got), left, 6, ring, nullptr));
    ASSERT_OK(stridepack_mpi_request_wait(&request, nullptr));
    EXPECT_EQ(got, (Cells{left, 0, -1}));
    EXPECT_EQ(request, nullptr);
  }

  ASSERT_OK(stridepack_mpi_irecv(int32, 1, writable(got), right, 7, ring, &request));
  ASSERT_OK(stridepack_mpi_send(int32, 1, readable(sent), left, 7, ring));
  for (bool finished = false; !finished;)
    ASSERT_OK(stridepack_mpi_request_test(request, &finished));
  ASSERT_OK(stridepack_mpi_request_wait(&request, &received));
  EXPECT_EQ(std::pair(got[0], received.source), std::pair(right, right));

  ASSERT_OK(stridepack_mpi_irecv(int32, 1, writable(got), right, 8, ring, &request));
  stridepack_mpi_request_free(request);
  ASSERT_OK(stridepack_mpi_send(int32, 1, {nullptr, 4, 0, false}, MPI_PROC_NULL, 0, ring));
  EXPECT_FAILS(stridepack_mpi_send(int32, 4, readable(sent), right, 0, ring), OUT_OF_BOUNDS,
               "12 bytes");
  EXPECT_FAILS(stridepack_mpi_send(int32, 1, {nullptr, 0, 0, true}, right, 0, ring),
               INVALID_ARGUMENT, "is null");
}

TEST_F(CRing, FacesAreExchangedAndAccumulated) {
  Type second;
  parse("indexed_block(1, [1], int32)", second);
  stridepack_mpi_face send = {int32, 1, right, 0};
  const stridepack_mpi_face receive = {second, 1, left, 0};
  Exchange exchange;
  ASSERT_OK(stridepack_mpi_exchange_create(1, &send, 1, &receive, ring, exchange.out()));
  Cells cells = {rank + 1, 0};
  ASSERT_OK(stridepack_mpi_exchange_run(exchange, readable(cells), writable(cells)));
  EXPECT_EQ(cells, (Cells{rank + 1, left + 1}));
  ASSERT_OK(stridepack_mpi_exchange_accumulate(exchange, readable(cells), writable(cells),
                                               STRIDEPACK_REDUCTION_SUM));
  ASSERT_OK(stridepack_mpi_exchange_start_accumulation(exchange, readable(cells), writable(cells),
                                                       STRIDEPACK_REDUCTION_SUM));
  ASSERT_OK(stridepack_mpi_exchange_wait(exchange));
  ASSERT_OK(stridepack_mpi_exchange_start(exchange, readable(cells), writable(cells)));
  for (bool finished = false; !finished;)
    ASSERT_OK(stridepack_mpi_exchange_test(exchange, &finished));
  EXPECT_EQ(cells, (Cells{3 * (rank + 1), 3 * (left + 1)}));

  const stridepack_const_memory no_source{nullptr, 0, 0, true};
  const stridepack_memory no_destination{nullptr, 0, 0, true};
  EXPECT_FAILS(stridepack_mpi_exchange_run(exchange, no_source, writable(cells)), INVALID_ARGUMENT,
               "from.data is null");
  EXPECT_FAILS(stridepack_mpi_exchange_start(exchange, readable(cells), no_destination),
               INVALID_ARGUMENT, "to.data is null");
  EXPECT_FAILS(stridepack_mpi_exchange_accumulate(exchange, readable(cells), no_destination,
                                                  STRIDEPACK_REDUCTION_SUM),
               INVALID_ARGUMENT, "owners.data is null");

  if (rank == size - 1) send.type = nullptr;
  EXPECT_FAILS(stridepack_mpi_exchange_create(1, &send, 1, &receive, ring, exchange.out()),
               INVALID_ARGUMENT, "a face's type is null");
}

TEST_F(CRing, HalosTakeTheirOwnViewsOrOthers) {
  Cells first = {0, rank, 0};
  Cells wide = {0, 0, rank, -1};
  std::array<View, 2> views;
  view_all(first, views[0]);
  view_all(wide, views[1]);
  const int64_t widths[1][2] = {{2, 0}};
  const int axes[] = {0};
  const bool staggered[] = {true};
  std::array<stridepack_mpi_field, 2> fields = {
      {{views[0], nullptr, nullptr, nullptr}, {views[1], widths, axes, staggered}}};
  Halo halo;
  ASSERT_OK(stridepack_mpi_halo_create(ring, 2, fields.data(), 1, true, halo.out()));
  Cells second = {0, rank + 10, 0};
  view_all(second, views[0]);
  ASSERT_OK(stridepack_mpi_halo_exchange(halo, nullptr));
  EXPECT_EQ(first, (Cells{left, rank, right}));
  EXPECT_EQ(wide, (Cells{(left + size - 1) % size, left, rank, right}));

  std::array<stridepack_view*, 2> others = {views[0], views[1]};
  ASSERT_OK(stridepack_mpi_halo_start(halo, others.data()));
  view_all(second, views[0]);
  for (bool finished = false; !finished;) ASSERT_OK(stridepack_mpi_halo_test(halo, &finished));
  EXPECT_EQ(second, (Cells{left + 10, rank + 10, right + 10}));
  ASSERT_OK(stridepack_mpi_halo_accumulate(halo, nullptr, STRIDEPACK_REDUCTION_SUM));
  ASSERT_OK(stridepack_mpi_halo_start_accumulation(halo, nullptr, STRIDEPACK_REDUCTION_SUM));
  ASSERT_OK(stridepack_mpi_halo_wait(halo));
  EXPECT_EQ(first[1], 5 * rank);

  others = {views[0], nullptr};
  EXPECT_FAILS(stridepack_mpi_halo_exchange(halo, others.data()), INVALID_ARGUMENT,
               "one of views is null");
  fields[0].view = rank == 0 ? nullptr : views[0].handle;
  EXPECT_FAILS(stridepack_mpi_halo_create(ring, 1, fields.data(), 1, true, halo.out()),
               INVALID_ARGUMENT, "a field's view is null");
  EXPECT_FAILS(stridepack_mpi_halo_wait(nullptr), INVALID_ARGUMENT, "is null");
}

TEST_F(CRing, BlocksAreRedistributed) {
  Cells own = {rank};
  Cells all(size);
  Cells again(size);
  Cells expected(size);
  std::iota(expected.begin(), expected.end(), 0);
  View from;
  View to;
  view_all(own, from);
  view_all(all, to);
  const int64_t here = rank;
  const int64_t start = 0;
  Redistribution gather;
  ASSERT_OK(stridepack_mpi_redistribution_create(ring, from, &here, to, &start, 0, gather.out()));
  ASSERT_OK(stridepack_mpi_redistribution_run(gather, nullptr, nullptr));
  EXPECT_EQ(all, expected);
  view_all(again, to);
  ASSERT_OK(stridepack_mpi_redistribution_start(gather, nullptr, to));
  ASSERT_OK(stridepack_mpi_redistribution_wait(gather));
  bool finished = false;
  ASSERT_OK(stridepack_mpi_redistribution_test(gather, &finished));
  EXPECT_TRUE(finished);
  EXPECT_EQ(again, expected);
  EXPECT_FAILS(stridepack_mpi_redistribution_create(ring, from, rank == 0 ? nullptr : &here, to,
                                                    &start, 0, gather.out()),
               INVALID_ARGUMENT, "from_origin is null");
}

}  // namespace
