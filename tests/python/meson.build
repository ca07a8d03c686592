if not python.found()
  subdir_done()
endif

python_variables = {'PYTHONPATH': meson.project_build_root() / 'src' / 'python'}
if sanitized
  # The interpreter itself leaks. Its own allocator would hide the bounds of small objects.
  python_variables += {
    'ASAN_RUNTIME': asan_runtime,
    'ASAN_OPTIONS': 'detect_leaks=0:allocator_may_return_null=1',
    'PYTHONMALLOC': 'malloc',
  }
endif
pytest = ['-B', '-m', 'pytest', '--quiet']
test(
  'python', python,
  args: [pytest, meson.current_source_dir(), '--ignore', files('mpi_test.py')],
  env: python_variables + (sanitized ? {'LD_PRELOAD': asan_runtime} : {}),
  depends: python_package,
  suite: 'python',
  kwargs: gtest_options,
)

foreach host : have_mpi ? mpi_hosts : []
  if not host['mpirun'].found()
    continue
  endif
  variables = environment(python_variables + mpi_local_variables + {
    'MPIRUN': host['mpirun'].full_path(),
    'MPI4PY_MPIABI': host['name'],
    'MPI_LIBDIR': host['found'].get('libdir', [''])[0],
  })
  # mpi4py's wheel loads the MPI library by its name alone.
  foreach folder : host['found'].get('rpath', [])
    variables.prepend('LD_LIBRARY_PATH', folder)
  endforeach
  test(
    'python with mpi4py' + host['suffix'], python,
    args: [pytest, files('mpi_test.py')],
    env: variables,
    depends: python_package,
    is_parallel: false,
    suite: 'python',
    kwargs: gtest_options,
  )
endforeach
