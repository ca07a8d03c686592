! Exchanges rows of a matrix with every call that the preload library serves, and checks them. It is
! built with -DBINDING=77 for mpif.h, 90 for the mpi module and 2008 for mpi_f08.
program halo
#if BINDING == 2008
  use mpi_f08
  implicit none
  type(MPI_Datatype) :: row, rows(4)
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: ring
  type(MPI_Status) :: status
#else
#if BINDING == 90
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: row, rows(4), requests(2), ring, status(MPI_STATUS_SIZE)
#endif
  integer, parameter :: n = 300
  integer :: mine(4 * n), ones(4) = 1, offsets(4) = [0, 4, 8, 12]
  integer, volatile :: theirs(4 * n)
  integer(MPI_ADDRESS_KIND) :: distances(2) = [0, 4]
  integer :: rank, ranks, left, right, round, i, elements, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  left = mod(rank + ranks - 1, ranks)
  right = mod(rank + 1, ranks)
  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, [left, right], ones, 2, [left, right], &
                                      ones, MPI_INFO_NULL, .false., ring, error)
  call MPI_Type_vector(n, 1, 4, MPI_INTEGER, row, error)
  call MPI_Type_commit(row, error)
  rows = row
  theirs = 0

  do round = 1, 4
    mine = [(cell(rank, i), i = 1, 4 * n)]

    if (mod(rank, 2) == 0) call MPI_Send(mine, 1, row, right, 0, ring, error)
    call MPI_Recv(theirs, 1, row, left, 0, ring, status, error)
    if (mod(rank, 2) == 1) call MPI_Send(mine, 1, row, right, 0, ring, error)
    call MPI_Get_elements(status, row, elements, error)
    if (elements /= n) error stop 'wrong count'
    call expect([left], [1])

    call MPI_Irecv(theirs, 1, row, right, 1, ring, requests(1), error)
    call MPI_Isend(mine, 1, row, left, 1, ring, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call expect([right], [1])

    call MPI_Sendrecv(mine, 1, row, right, 2, theirs, 1, row, left, 2, ring, status, error)
    call expect([left], [1])

    call MPI_Alltoallw(mine, ones, offsets, rows, theirs, ones, offsets, rows, ring, error)
    call expect([(i, i = 0, ranks - 1)], [(rank + 1, i = 1, ranks)])

    call MPI_Neighbor_alltoallw(mine, ones, distances, rows, theirs, ones, distances, rows, ring, &
                                error)
    call expect([left, right], [2, 1])
  end do
  call MPI_Type_free(row, error)
  call MPI_Finalize(error)

contains

  integer function cell(owner, place)
    integer, intent(in) :: owner, place
    cell = (round * 10 + owner) * 10000 + place
  end function cell

  ! Row j holds row sources(j) of rank owners(j), and the other rows are untouched. Clears them.
  subroutine expect(owners, sources)
    integer, intent(in) :: owners(:), sources(:)
    integer :: j, k, expected(4 * n)
    expected = 0
    do j = 1, size(owners)
      expected(j::4) = [(cell(owners(j), k), k = sources(j), 4 * n, 4)]
    end do
    if (any(theirs /= expected)) error stop 'wrong data'
    theirs = 0
  end subroutine expect
end program halo
