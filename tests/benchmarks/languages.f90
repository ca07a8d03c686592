! The Fortran side of languages.cpp.
module languages
  use, intrinsic :: iso_c_binding
  use stridepack
  implicit none
  type(stridepack_halo) :: halo

contains

  subroutine fortran_plan(comm, n, fields, u) bind(C)
    integer(c_int), value :: comm, n, fields
    real(c_double), intent(in) :: u(n, n, n, fields)
    if (fields == 1) then
      call stridepack_create(halo, comm, u(:, :, :, 1))
    else
      call stridepack_create(halo, comm, u(:, :, :, 1), u(:, :, :, 2), u(:, :, :, 3))
    end if
  end subroutine

  subroutine fortran_step(n, fields, u) bind(C)
    integer(c_int), value :: n, fields
    real(c_double), intent(inout) :: u(n, n, n, fields)
    if (fields == 1) then
      call stridepack_exchange(halo, u(:, :, :, 1))
    else
      call stridepack_exchange(halo, u(:, :, :, 1), u(:, :, :, 2), u(:, :, :, 3))
    end if
  end subroutine

  subroutine fortran_free() bind(C)
    call stridepack_free(halo)
  end subroutine
end module
