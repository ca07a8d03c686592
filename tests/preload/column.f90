! Packs and unpacks a row of a matrix 5 times, then does the same with a type of another stride.
program column
  use mpi
  implicit none
  integer :: matrix(16), copy(16), packed(4), row, stride, round, i, position, status

  call MPI_Init(status)
  matrix = [(i, i = 1, 16)]
  do stride = 3, 4
    call MPI_Type_vector(4, 1, stride, MPI_INTEGER, row, status)
    call MPI_Type_commit(row, status)
    do round = 1, 5
      position = 0
      call MPI_Pack(matrix, 1, row, packed, 16, position, MPI_COMM_WORLD, status)
      if (any(packed /= matrix(1:1 + 3 * stride:stride)) .or. position /= 16) error stop 'pack'
      copy = 0
      position = 0
      call MPI_Unpack(packed, 16, position, copy, 1, row, MPI_COMM_WORLD, status)
      if (any(copy(1:1 + 3 * stride:stride) /= packed) .or. count(copy /= 0) /= 4) then
        error stop 'unpack'
      end if
    end do
    call MPI_Type_free(row, status)
  end do
  call MPI_Finalize(status)
end program column
