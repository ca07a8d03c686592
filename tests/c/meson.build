c_test = executable(
  'c_test', 'c_test.cpp', 'views_test.cpp',
  cpp_args: version_argument,
  dependencies: test_dependencies,
)
test('c', c_test, kwargs: gtest_options)
test('c example', fragments_example)

if not have_mpi or not mpirun.found()
  subdir_done()
endif
c_mpi_test = executable(
  'c_mpi_test', 'mpi_test.cpp',
  dependencies: [mpi_test_supports[mpi_library], stridepack_mpi_dep],
)
c_mpi_options = {'env': without_leak_check, 'suite': 'mpi', 'timeout': 300}
test('c on 3 ranks', mpirun, args: ['-n', '3', c_mpi_test, '--gtest_brief=1'], kwargs: c_mpi_options)
test('heat in c', same_on_any_ranks, args: [heat_moment, mpirun.full_path(), heat_c], kwargs: c_mpi_options)
