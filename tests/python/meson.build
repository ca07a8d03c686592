if not python.found()
  subdir_done()
endif

python_variables = {'PYTHONPATH': meson.project_build_root() / 'src' / 'python'}
pytest = ['-B', '-m', 'pytest', '--quiet']
test(
  'python', python,
  args: [pytest, meson.current_source_dir(), '--ignore', files('mpi_test.py')],
  env: python_variables,
  depends: python_package,
  suite: 'python',
  kwargs: gtest_options,
)

if have_mpi and mpirun.found()
  test(
    'python with mpi4py', python,
    args: [pytest, files('mpi_test.py')],
    env: python_variables + mpi_local_variables + {'MPIRUN': mpirun.full_path()},
    depends: python_package,
    is_parallel: false,
    suite: 'python',
    kwargs: gtest_options,
  )
endif
