! Runs on any number of ranks. The oracle is Fortran's own array arithmetic.
program fortran_test
  use, intrinsic :: iso_fortran_env
  use mpi_f08
  use stridepack
  implicit none

  type :: particle
    real(real64) :: x
    integer :: id
  end type
  type, extends(particle) :: ion
    integer(int64) :: charge
  end type
  type(MPI_Comm) :: ring
  integer :: rank, ranks, stat, failures = 0
  character(200) :: message

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.true., .true.], .false., ring)
  call MPI_Comm_rank(ring, rank)
  if (command_argument_count() > 0) call stridepack_pack([1, 2], rank)
  call sections_are_packed_in_array_element_order()
  call components_are_found_however_they_are_named()
  call bad_sections_are_refused()
  call halos_take_any_arrays()
  call each_array_has_its_own_options()
  call ghosts_are_accumulated()
  call steps_are_started_and_waited_for()
  call one_bad_argument_fails_on_every_rank()
  call blocks_are_redistributed()
  call MPI_Finalize()
  if (failures > 0) error stop 1

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (error_unit, '("rank ", i0, ": ", a)') rank, what
    failures = failures + 1
  end subroutine

  subroutine expect_error(status, words)
    integer, intent(in) :: status
    character(*), intent(in) :: words
    call expect(stat == status .and. index(message, words) > 0, words // " / " // trim(message))
    message = ""
  end subroutine

  !> The value of a cell of a periodic grid on which each rank has 3 by 4.
  elemental integer function cell(i, j)
    integer, intent(in) :: i, j
    cell = 1 + 10 * modulo(3 * rank + i - 1, 3 * ranks) + modulo(j - 1, 4)
  end function

  function cells(low, high)
    integer, intent(in) :: low(2), high(2)
    integer :: cells(low(1):high(1), low(2):high(2)), i, j
    cells = reshape([((cell(i, j), i = low(1), high(1)), j = low(2), high(2))], shape(cells))
  end function

  !> With ghosts of zero.
  function own(low, high)
    integer, intent(in) :: low(2), high(2)
    integer :: own(low(1):high(1), low(2):high(2))
    own = 0
    own(1:3, 1:4) = cells([1, 1], [3, 4])
  end function

  subroutine sections_are_packed_in_array_element_order()
    integer :: a(5, 6, 7), b(5, 6, 7), expected(5, 6, 7), packed(50), i
    integer(int8) :: bytes(64)
    real(real32) :: floats(4)
    type(particle) :: particles(4), others(2)
    character(3) :: words(2) = ["one", "two"]
    character(4) :: text

    a = reshape([(i, i = 1, size(a))], shape(a))
    packed = -1
    call stridepack_pack(a(5:1:-2, 2:5, ::2), packed, stat=stat)
    call expect(stat == 0 .and. all(packed == [a(5:1:-2, 2:5, ::2), -1, -1]), "pack")
    b = 0
    expected = 0
    expected(2:5, 3:, 1:3) = reshape(packed, [4, 4, 3])
    call stridepack_unpack(packed, b(2:5, 3:, 1:3))
    call expect(all(b == expected), "unpack")
    call stridepack_pack(a(3:2, :, :), packed(2:1))

    particles = [(particle(i / 2.0_real64, i), i = 1, 4)]
    call stridepack_pack(particles%x, floats)
    call expect(all(nint(2 * floats) == [1, 2, 3, 4]), "a component, cast")
    call stridepack_pack(particles(4:1:-2), bytes)
    call stridepack_unpack(bytes, others)
    call expect(all(others%id == [4, 2]), "a derived type")
    call stridepack_pack(words(:)(2:3), text)
    call expect(text == "newo", "substrings")
  end subroutine

  subroutine pack_polymorphic(particles, packed)
    class(particle), intent(in) :: particles(:)
    integer, intent(inout) :: packed(:)
    call stridepack_pack(particles%id, packed)
  end subroutine

  subroutine components_are_found_however_they_are_named()
    type(particle), target :: particles(4)
    type(ion) :: ions(3)
    integer, pointer :: ids(:)
    integer, allocatable :: empty(:, :)
    integer :: packed(3), i

    particles = [(particle(i, 10 * i), i = 1, 4)]
    ids => particles%id
    call stridepack_pack(ids(3:1:-1), packed)
    call expect(all(packed == [30, 20, 10]), "through a pointer")
    call stridepack_unpack([7, 8, 9], ids(2:4))
    associate (named => particles%id)
      call stridepack_pack(named(2:4), packed)
    end associate
    call expect(all(packed == [7, 8, 9]) .and. all(nint(particles%x) == [1, 2, 3, 4]), "by a name")
    ions = [(ion(0, i, -1), i = 1, 3)]
    call pack_polymorphic(ions, packed)
    call expect(all(packed == [1, 2, 3]), "of a polymorphic array")
    allocate(empty(3:1, 2))
    call stridepack_pack(empty, packed, stat=stat)
    call expect(stat == 0, "a range that runs backwards")
  end subroutine

  subroutine pack_assumed_size(a)
    integer :: a(2, *), packed(8)
    call stridepack_pack(a, packed, stat, message)
  end subroutine

  subroutine bad_sections_are_refused()
    integer :: a(8), small(2)
    integer, allocatable :: absent(:)
    character(5) :: short
    a = 1
    small = 0
    call stridepack_pack(a, small, stat, message)
    call expect_error(stridepack_error_out_of_bounds, "8 bytes")
    call expect(all(small == 0), "nothing is written")
    call stridepack_pack(small, a(::2), stat, message)
    call expect_error(stridepack_error_invalid_argument, "must be contiguous")
    allocate(absent(1))
    deallocate(absent)
    call stridepack_unpack(a, absent, stat, message)
    call expect_error(stridepack_error_invalid_argument, "array is not allocated")
    call pack_assumed_size(a)
    call expect_error(stridepack_error_invalid_argument, "assumed-size")
    call stridepack_pack([2_int64**40], a, stat, message)
    call expect_error(stridepack_error_value, "int32")
    call stridepack_pack([.true.], a, stat, short)
    call expect(stat == stridepack_error_invalid_argument .and. short == "packe", "a short errmsg")
  end subroutine

  subroutine halos_take_any_arrays()
    type(stridepack_halo) :: halo
    integer :: u(-1:5, -1:6, 6), whole(-1:5, -1:6), level
    type(particle) :: p(-1:5, -1:6), q(-1:5, -1:6)
    logical :: odd(-1:5, -1:6)

    whole = cells([-1, -1], [5, 6])
    q = particle(0, 0)
    call stridepack_create(halo, ring%MPI_VAL, u(:, :, 1), p, q%id, odd, width=2)
    do level = 1, size(u, 3)
      u = -1
      u(:, :, level) = own([-1, -1], [5, 6])
      p%id = u(:, :, level)
      q%id = u(:, :, level)
      q%x = level
      odd = btest(p%id, 0)
      call stridepack_exchange(halo, u(:, :, level), p, q%id, odd)
      call expect(all(u(:, :, level) == whole) .and. count(u == -1) == 5 * size(whole), "a level")
      call expect(all(p%id == whole) .and. all(odd .eqv. btest(whole, 0)), "other types")
      call expect(all(q%id == whole) .and. all(nint(q%x) == level), "one component")
    end do
    call stridepack_accumulate(halo, u(:, :, 1), p, q%id, odd, stat=stat, errmsg=message)
    call expect_error(stridepack_error_invalid_argument, "are accumulated")
    call stridepack_exchange(halo, u(:, :, 1), stat=stat)
    call expect(stat /= 0, "too few arrays")
    call stridepack_exchange(halo, u(:, :5, 1), p, q%id, odd, stat=stat)
    call expect(stat /= 0, "another shape")
    call stridepack_free(halo)
    call stridepack_free(halo)
    call stridepack_exchange(halo, u, stat=stat, errmsg=message)
    call expect_error(stridepack_error_invalid_argument, "stridepack_create")
  end subroutine

  subroutine each_array_has_its_own_options()
    type(stridepack_halo) :: halo
    integer :: v(2, -1:4, 1:5), line(0:4), w(0:5, 0:5), expected(0:5, 0:5)

    v(1, :, :) = own([-1, 1], [4, 5])
    v(2, :, :) = -v(1, :, :)
    line = [0, cell([1, 2, 3], 1), 0]
    call stridepack_create(halo, ring, v, line, axes=reshape([2, 3, 1, 0], [2, 2]), &
      width=reshape([2, 1, 0, 1, 1, 1, 0, 0], [2, 2, 2]))
    call stridepack_exchange(halo, v, line)
    call expect(all(v(2, :, :) == -cells([-1, 1], [4, 5])), "a leading axis")
    call expect(all(line == cell([0, 1, 2, 3, 4], 1)), "a missing axis")

    w = own([0, 0], [5, 5])
    expected = cells([0, 0], [5, 5])
    expected(::5, ::5) = 0
    call stridepack_create(halo, ring, w, width=[1_int64, 1_int64], staggered=1, corners=.false.)
    call stridepack_exchange(halo, w)
    call expect(all(w == expected), "staggered, without corners")
    call stridepack_free(halo)
  end subroutine

  subroutine ghosts_are_accumulated()
    type(stridepack_halo) :: halo
    integer :: u(0:4, 4)
    call stridepack_create(halo, ring, u, width=[1, 0])
    u = spread([100, 1, 2, 3, 10], 2, 4)
    call stridepack_accumulate(halo, u)
    call expect(all(u == spread([100, 11, 2, 103, 10], 2, 4)), "sums")
    call stridepack_accumulate(halo, u, reduction=stridepack_min)
    call expect(all(u == spread([100, 10, 2, 100, 10], 2, 4)), "minima")
    call stridepack_free(halo)
  end subroutine

  subroutine steps_are_started_and_waited_for()
    type(stridepack_halo) :: halo
    integer :: u(0:4, 0:5), other(0:4, 0:5)
    type(particle) :: p(0:4, 0:5)
    u = own([0, 0], [4, 5])
    call stridepack_create(halo, ring, u)
    call stridepack_start(halo, u)
    call stridepack_start(halo, u, stat=stat, errmsg=message)
    call expect_error(stridepack_error_invalid_argument, "not been waited for")
    other = u
    call stridepack_wait(halo, other)
    call expect(all(other == cells([0, 0], [4, 5])) .and. all(u(0, :) == 0), "a wait elsewhere")
    p%id = u
    call stridepack_create(halo, ring, p%id)
    call stridepack_start(halo, p%id)
    call stridepack_wait(halo, p%id)
    call expect(all(p%id == other), "start and wait on a component")
    call stridepack_free(halo)
  end subroutine

  subroutine one_bad_argument_fails_on_every_rank()
    type(stridepack_halo) :: halo
    type(stridepack_redistribution) :: plan
    integer :: u(5, 6), v(5, 6)
    logical :: last, flags(5, 6)
    last = rank == ranks - 1
    call stridepack_create(halo, ring, u, axes=[1, merge(3, 2, last)], stat=stat, errmsg=message)
    call expect_error(stridepack_error_invalid_argument, "axes holds 3")
    call stridepack_create(halo, ring, u, width=merge(-1, 1, last), stat=stat)
    call expect(stat == stridepack_error_invalid_argument, "a negative width")
    call stridepack_create(halo, ring, u, width=1.0, stat=stat, errmsg=message)
    call expect_error(stridepack_error_invalid_argument, "width must hold integers")
    call stridepack_create(halo, ring, u, corners=1, stat=stat, errmsg=message)
    call expect_error(stridepack_error_invalid_argument, "corners must be")
    call stridepack_create(halo, ring, flags(:, 1), stat=stat, errmsg=message)
    call expect_error(stridepack_error_invalid_argument, "needs axes")
    call stridepack_create(halo, u, u, stat=stat, errmsg=message)
    call expect_error(stridepack_error_invalid_argument, "comm must be")
    call stridepack_create(halo, MPI_COMM_WORLD, u, stat=stat, errmsg=message)
    call expect_error(stridepack_error_invalid_argument, "MPI_Cart_create")
    call stridepack_create(plan, ring, u, [1, 1], flags, [1, 1], stat=stat, errmsg=message)
    call expect_error(stridepack_error_mismatch, "differ in type")
    call stridepack_create(plan, ring, u, [1, 1], v, [1, 1], [1, 1], stat=stat, errmsg=message)
    call expect_error(stridepack_error_invalid_argument, "from_axes must hold each")
    call stridepack_create(plan, ring, u, [1], v, [1, 1], stat=stat, errmsg=message)
    call expect_error(stridepack_error_invalid_argument, "from_origin has 1 indices")
    call stridepack_create(plan, ring, u, [5 * rank + 1, 1], v, [1, merge(2, 1, last)], &
      stat=stat, errmsg=message)
    call expect_error(stridepack_error_out_of_bounds, "1, 7")
  end subroutine

  subroutine blocks_are_redistributed()
    type(stridepack_redistribution) :: plan
    integer :: had(3, 4), slab(2, 3, 1), pencil(ranks, 2, 3), column, i
    real(real32) :: wanted(3 * ranks, 1)
    type(particle) :: mine(1), everyones(ranks)

    had = cells([1, 1], [3, 4])
    column = 1 + mod(rank, 4)
    call stridepack_create(plan, ring, had, [3 * rank + 1, 1], wanted, [1, column])
    call stridepack_redistribute(plan, had, wanted)
    call expect(all(nint(wanted(:, 1)) == [(10 * i + column, i = 0, 3 * ranks - 1)]), "with a cast")

    slab = reshape([(i + 6 * rank, i = 1, 6)], shape(slab))
    call stridepack_create(plan, ring, slab, [1, 1, rank + 1], pencil, [1, 1, 1], to_axes=[3, 1, 2])
    call stridepack_redistribute(plan, slab, pencil)
    call expect(all(pencil == reshape([(i, i = 1, 6 * ranks)], shape(pencil), order=[2, 3, 1])), &
      "in another order")

    mine = particle(0, rank)
    call stridepack_create(plan, ring, mine, [rank + 1_int64], everyones, [1])
    call stridepack_start(plan, mine, everyones)
    call stridepack_wait(plan, everyones)
    call expect(all(everyones%id == [(i, i = 0, ranks - 1)]), "a gather of a derived type")
    call stridepack_free(plan)
  end subroutine
end program
