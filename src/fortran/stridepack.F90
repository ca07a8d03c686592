! The Fortran interface. docs/fortran.md describes it.
!
! Every procedure binds straight to C. A Fortran procedure in between would make the compiler copy
! sections such as particles%x. So arguments of any kind are type(*), and are checked at run time.
#define ARRAYS a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16
#define DECLARE_STATUS integer(c_int), intent(out), optional :: stat; \
  character(*, c_char), intent(inout), optional :: errmsg
#define DECLARE_STEP type(stridepack_halo), intent(in) :: halo; \
  type(*), dimension(..), intent(inout), optional :: ARRAYS; DECLARE_STATUS

module stridepack
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_null_ptr, c_ptr
  implicit none (type, external)
  private :: c_char, c_int, c_null_ptr, c_ptr

  ! The values of `stat`, which are the statuses of the C API.
  enum, bind(C)
    enumerator :: stridepack_ok = 0, stridepack_error_invalid_argument, stridepack_error_overflow
    enumerator :: stridepack_error_limit, stridepack_error_out_of_bounds, stridepack_error_overlap
    enumerator :: stridepack_error_mismatch, stridepack_error_value
    enumerator :: stridepack_error_mpi = 9, stridepack_error_out_of_memory = 100
  end enum

  enum, bind(C)
    enumerator :: stridepack_sum = 1, stridepack_product, stridepack_min, stridepack_max
  end enum

  type, bind(C) :: stridepack_halo
    type(c_ptr), private :: handle = c_null_ptr
  end type

  type, bind(C) :: stridepack_redistribution
    type(c_ptr), private :: handle = c_null_ptr
  end type

  interface
    subroutine stridepack_pack(array, packed, stat, errmsg) bind(C, name="stridepack_f_pack")
      import
      type(*), dimension(..), intent(in) :: array
      type(*), dimension(..), intent(inout) :: packed
      DECLARE_STATUS
    end subroutine

    subroutine stridepack_unpack(packed, array, stat, errmsg) bind(C, name="stridepack_f_unpack")
      import
      type(*), dimension(..), intent(in) :: packed
      type(*), dimension(..), intent(inout) :: array
      DECLARE_STATUS
    end subroutine

    subroutine stridepack_exchange(halo, ARRAYS, stat, errmsg) &
        bind(C, name="stridepack_f_halo_exchange")
      import
      DECLARE_STEP
    end subroutine

    subroutine stridepack_accumulate(halo, ARRAYS, reduction, stat, errmsg) &
        bind(C, name="stridepack_f_halo_accumulate")
      import
      DECLARE_STEP
      integer(c_int), intent(in), optional :: reduction
    end subroutine

    subroutine stridepack_redistribute(plan, from, to, stat, errmsg) &
        bind(C, name="stridepack_f_redistribution_run")
      import
      type(stridepack_redistribution), intent(in) :: plan
      type(*), dimension(..), intent(in) :: from
      type(*), dimension(..), intent(inout) :: to
      DECLARE_STATUS
    end subroutine
  end interface

  interface stridepack_create
    subroutine stridepack_f_halo_create(halo, comm, ARRAYS, width, corners, axes, staggered, &
        stat, errmsg) bind(C)
      import
      type(stridepack_halo), intent(inout) :: halo
      type(*), dimension(..), intent(in) :: comm
      type(*), dimension(..), intent(in), optional :: ARRAYS, width, corners, axes, staggered
      DECLARE_STATUS
    end subroutine

    subroutine stridepack_f_redistribution_create(plan, comm, from, from_origin, to, to_origin, &
        from_axes, to_axes, stat, errmsg) bind(C)
      import
      type(stridepack_redistribution), intent(inout) :: plan
      type(*), dimension(..), intent(in) :: comm, from, from_origin, to, to_origin
      type(*), dimension(..), intent(in), optional :: from_axes, to_axes
      DECLARE_STATUS
    end subroutine
  end interface

  ! `wait` takes the arrays again, so that the compiler knows that they change.
  interface stridepack_start
    subroutine stridepack_f_halo_start(halo, ARRAYS, stat, errmsg) bind(C)
      import
      DECLARE_STEP
    end subroutine

    subroutine stridepack_f_redistribution_start(plan, from, to, stat, errmsg) bind(C)
      import
      type(stridepack_redistribution), intent(in) :: plan
      type(*), dimension(..), intent(in) :: from
      type(*), dimension(..), intent(inout) :: to
      DECLARE_STATUS
    end subroutine
  end interface

  interface stridepack_wait
    subroutine stridepack_f_halo_wait(halo, ARRAYS, stat, errmsg) bind(C)
      import
      DECLARE_STEP
    end subroutine

    subroutine stridepack_f_redistribution_wait(plan, to, stat, errmsg) bind(C)
      import
      type(stridepack_redistribution), intent(in) :: plan
      type(*), dimension(..), intent(inout) :: to
      DECLARE_STATUS
    end subroutine
  end interface

  interface stridepack_free
    subroutine stridepack_f_halo_free(halo, stat, errmsg) bind(C)
      import
      type(stridepack_halo), intent(inout) :: halo
      DECLARE_STATUS
    end subroutine

    subroutine stridepack_f_redistribution_free(plan, stat, errmsg) bind(C)
      import
      type(stridepack_redistribution), intent(inout) :: plan
      DECLARE_STATUS
    end subroutine
  end interface
end module
