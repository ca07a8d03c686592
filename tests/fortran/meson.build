if not have_fortran or not have_mpi_fortran or not mpirun.found()
  subdir_done()
endif

fortran_test = executable('fortran_test', 'fortran_test.f90', kwargs: fortran_program)
fortran_test_options = {'env': without_leak_check, 'suite': 'mpi', 'timeout': 300}
foreach ranks : ['1', '3', '4']
  test('fortran on ' + ranks, mpirun, args: ['-n', ranks, fortran_test], kwargs: fortran_test_options)
endforeach
test(
  'fortran stops without stat', find_program('sh'),
  args: ['-c', 'out=$("$0" stop 2>&1) || echo "$out" | grep "^stridepack: .* bytes"', fortran_test],
  kwargs: fortran_test_options,
)
test(
  'heat in fortran', same_on_any_ranks,
  args: [heat_moment, mpirun.full_path(), heat_fortran],
  kwargs: fortran_test_options,
)
