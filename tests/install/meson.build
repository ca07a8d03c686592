if get_option('b_sanitize') == 'none' and not meson.is_cross_build()
  test(
    'finding MPI', find_program('find_mpi_test.sh'),
    env: {'CC': ' '.join(meson.get_compiler('c').cmd_array()), 'CXX': ' '.join(cpp.cmd_array())},
    timeout: 300,
  )
endif

if get_option('default_library') != 'both'
  subdir_done()
endif

installed_targets = [libstridepack, libstridepack.get_static_lib()]
installed_libraries = ['libstridepack.so', 'libstridepack.a']
installed_command = ''
if have_mpi
  installed_targets += [libstridepack_mpi, libstridepack_mpi.get_static_lib()]
  installed_libraries += ['libstridepack-mpi.so', 'libstridepack-preload.so']
  foreach name, shim : preload_libraries
    installed_targets += shim
    installed_libraries += 'stridepack-preload-for-@0@.so'.format(name)
  endforeach
endif
if have_fortran
  installed_targets += fortran_module
  installed_libraries += 'libstridepack-fortran.so'
endif
if have_cuda
  installed_targets += libstridepack_cuda
  installed_libraries += 'libstridepack-cuda.so'
endif
if python.found()
  installed_targets += python_package
endif
if cli_enabled
  installed_targets += stridepack_command
  installed_command = get_option('prefix') / get_option('bindir') / 'stridepack'
endif

mpi_variables = {}
if have_mpi
  mpi_variables = mpi_local_variables + {
    'ASAN_RUNTIME': asan_runtime,
    'PRELOAD_SAYS': mpi_hosts[0]['served'] ? 'rank 0' : 'leaving all calls to MPI',
  }
endif
sanitizers = get_option('b_sanitize') == 'none' ? [] : ['-fsanitize=' + get_option('b_sanitize')] + asan_link_args

test(
  'install',
  find_program('install_test.sh'),
  env: mpi_variables + {
    'CC': ' '.join(meson.get_compiler('c').cmd_array() + sanitizers + get_option('c_link_args')),
    'CXX': ' '.join(cpp.cmd_array() + sanitizers + get_option('cpp_link_args')),
    # A Fortran compiler can't link the sanitizers of another.
    'MPIFC': have_fortran and have_mpi_fortran and sanitizers == [] ? mpi_hosts[0]['mpifort'].full_path() : '',
    'BUILD_DIRECTORY': meson.project_build_root(),
    'PREFIX': get_option('prefix'),
    'LIBRARY_DIRECTORY': get_option('prefix') / get_option('libdir'),
    'LIBRARY_FILES': ' '.join(installed_libraries),
    'COMMAND': installed_command,
    # The manual's commands know nothing of sanitizers, and need a host that the preload library serves.
    'MPIRUN': have_mpi and mpi_hosts[0]['served'] and mpirun.found() and sanitizers == [] ? mpirun.full_path() : '',
    'PYTHON': python.found() and sanitizers == [] ? python.full_path() : '',
    'PYTHONPATH': meson.project_build_root() / 'src' / 'python',
  },
  depends: installed_targets,
  timeout: 300,
)
