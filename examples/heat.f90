! Heat spreads over a plate whose edges are kept cold. Any number of ranks gives the same result.
!
!   mpirun -n 4 heat_fortran
program heat
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use stridepack
  implicit none

  integer, parameter :: global(2) = [47, 61], steps = 200
  type(MPI_Comm) :: cart
  type(stridepack_halo) :: halo
  type(stridepack_redistribution) :: gather
  real(real64), allocatable :: u(:, :, :), plate(:, :)
  integer :: ranks, rank, grid(2), place(2), first(2), last(2), i, j, step, now

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  grid = 0
  call MPI_Dims_create(ranks, 2, grid)
  call MPI_Cart_create(MPI_COMM_WORLD, 2, grid, [.false., .false.], .false., cart)
  call MPI_Comm_rank(cart, rank)
  call MPI_Cart_coords(cart, rank, 2, place)

  ! Two time levels, by global indices and with one ghost on each side.
  first = global * place / grid + 1
  last = global * (place + 1) / grid
  allocate(u(first(1) - 1:last(1) + 1, first(2) - 1:last(2) + 1, 0:1), source=0.0_real64)
  do concurrent (j = first(2):last(2), i = first(1):last(1))
    u(i, j, 0) = mod((i - 1) * (j - 1), 7)
  end do

  call stridepack_create(halo, cart, u(:, :, 0), width=1, corners=.false.)
  now = 0
  do step = 1, steps
    call stridepack_exchange(halo, u(:, :, now))
    do concurrent (j = first(2):last(2), i = first(1):last(1))
      u(i, j, 1 - now) = (4 * u(i, j, now) + (u(i - 1, j, now) + u(i + 1, j, now)) &
        + (u(i, j - 1, now) + u(i, j + 1, now))) / 8
    end do
    now = 1 - now
  end do
  call stridepack_free(halo)

  allocate(plate(global(1), merge(global(2), 0, rank == 0)))
  associate (inner => u(first(1):last(1), first(2):last(2), now))
    call stridepack_create(gather, cart, inner, first, plate, [1, 1])
    call stridepack_redistribute(gather, inner, plate)
  end associate
  call stridepack_free(gather)
  if (rank == 0) print '("moment ", g0.17)', sum([(i, i = 1, size(plate))] * pack(plate, .true.))

  call MPI_Comm_free(cart)
  call MPI_Finalize()
end program
