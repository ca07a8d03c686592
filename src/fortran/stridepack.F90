! The Fortran interface. docs/fortran.md describes it.
!
! Arguments of any kind are type(*), and are checked at run time. Each procedure only calls its twin
! in C++. Programs can't call that themselves, since gfortran 12 would give it wrong descriptors for
! components that are reached through a pointer, an associate name or a polymorphic array.
#define FORWARD(name, twin, arguments, declarations) \
  subroutine name arguments; declarations; DECLARE_STAT; \
    character(*), intent(inout), optional :: errmsg; \
    interface; subroutine twin arguments bind(C); import; declarations; DECLARE_STAT; \
      WRITTEN, optional :: errmsg; \
    end subroutine; end interface; \
    call twin arguments; \
  end subroutine

#define ARRAYS a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16
#define READ type(*), dimension(..), intent(in)
#define WRITTEN type(*), dimension(..), intent(inout)
#define HALO type(stridepack_halo), intent(inout) :: halo
#define PLAN type(stridepack_redistribution), intent(inout) :: plan
#define DECLARE_STAT integer(c_int), intent(out), optional :: stat
#define DECLARE_PACK READ :: array; WRITTEN :: packed
#define DECLARE_UNPACK READ :: packed; WRITTEN :: array
#define DECLARE_HALO HALO; READ :: comm; READ, optional :: ARRAYS, width, corners, axes, staggered
#define DECLARE_STEP type(stridepack_halo), intent(in) :: halo; WRITTEN, optional :: ARRAYS
#define DECLARE_ACCUMULATE DECLARE_STEP; integer(c_int), intent(in), optional :: reduction
#define DECLARE_PLAN PLAN; READ :: comm, from, from_origin, to, to_origin; \
  READ, optional :: from_axes, to_axes
#define DECLARE_WAIT type(stridepack_redistribution), intent(in) :: plan; WRITTEN :: to
#define DECLARE_RUN DECLARE_WAIT; READ :: from

module stridepack
  use, intrinsic :: iso_c_binding, only: c_int, c_null_ptr, c_ptr
  implicit none (type, external)
  private :: c_int, c_null_ptr, c_ptr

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

  interface stridepack_create
    module procedure create_halo, create_plan
  end interface
  interface stridepack_start
    module procedure start_halo, start_plan
  end interface
  interface stridepack_wait
    module procedure wait_halo, wait_plan
  end interface
  interface stridepack_free
    module procedure free_halo, free_plan
  end interface
  private :: create_halo, create_plan, start_halo, start_plan, wait_halo, wait_plan
  private :: free_halo, free_plan

contains

  FORWARD(stridepack_pack, stridepack_f_pack, (array, packed, stat, errmsg), DECLARE_PACK)
  FORWARD(stridepack_unpack, stridepack_f_unpack, (packed, array, stat, errmsg), DECLARE_UNPACK)

  FORWARD(create_halo, stridepack_f_halo_create,
          (halo, comm, ARRAYS, width, corners, axes, staggered, stat, errmsg), DECLARE_HALO)
  FORWARD(stridepack_exchange, stridepack_f_halo_exchange,
          (halo, ARRAYS, stat, errmsg), DECLARE_STEP)
  FORWARD(stridepack_accumulate, stridepack_f_halo_accumulate,
          (halo, ARRAYS, reduction, stat, errmsg), DECLARE_ACCUMULATE)
  FORWARD(start_halo, stridepack_f_halo_start, (halo, ARRAYS, stat, errmsg), DECLARE_STEP)
  FORWARD(wait_halo, stridepack_f_halo_wait, (halo, ARRAYS, stat, errmsg), DECLARE_STEP)
  FORWARD(free_halo, stridepack_f_halo_free, (halo, stat, errmsg), HALO)

  FORWARD(create_plan, stridepack_f_redistribution_create,
          (plan, comm, from, from_origin, to, to_origin, from_axes, to_axes, stat, errmsg),
          DECLARE_PLAN)
  FORWARD(stridepack_redistribute, stridepack_f_redistribution_run,
          (plan, from, to, stat, errmsg), DECLARE_RUN)
  FORWARD(start_plan, stridepack_f_redistribution_start, (plan, from, to, stat, errmsg), DECLARE_RUN)
  FORWARD(wait_plan, stridepack_f_redistribution_wait, (plan, to, stat, errmsg), DECLARE_WAIT)
  FORWARD(free_plan, stridepack_f_redistribution_free, (plan, stat, errmsg), PLAN)
end module
