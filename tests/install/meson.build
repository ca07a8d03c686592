installed_targets = [libstridepack]
installed_libraries = ['libstridepack.so']
installed_command = ''
if have_mpi
  installed_targets += [libstridepack_mpi, libstridepack_preload]
  installed_libraries += ['libstridepack-mpi.so', 'libstridepack-preload.so']
endif
if have_cuda
  installed_targets += libstridepack_cuda
  installed_libraries += 'libstridepack-cuda.so'
endif
if cli_enabled
  installed_targets += stridepack_command
  installed_command = get_option('prefix') / get_option('bindir') / 'stridepack'
endif

user_compiler = cpp.cmd_array()
if get_option('b_sanitize') != 'none'
  user_compiler += '-fsanitize=' + get_option('b_sanitize')
endif

test(
  'install',
  find_program('install_test.sh'),
  args: user_compiler,
  env: {
    'BUILD_DIRECTORY': meson.project_build_root(),
    'INCLUDE_DIRECTORY': get_option('prefix') / get_option('includedir'),
    'LIBRARY_DIRECTORY': get_option('prefix') / get_option('libdir'),
    'LIBRARY_FILES': ' '.join(installed_libraries),
    'COMMAND': installed_command,
  },
  depends: installed_targets,
  timeout: 300,
)
