cli11_dep = dependency('CLI11', required: get_option('cli'), include_type: 'system')
cli_enabled = cli11_dep.found()
if not cli_enabled
  subdir_done()
endif

# Relative, so that the installed tree can be moved or staged.
bin_to_lib = get_option('prefix') / get_option('libdir')
if not get_option('bindir').startswith('/') and not get_option('libdir').startswith('/')
  bin_to_lib = '$ORIGIN'
  foreach _ : get_option('bindir').split('/')
    bin_to_lib = bin_to_lib / '..'
  endforeach
  bin_to_lib = bin_to_lib / get_option('libdir')
endif

stridepack_command = executable(
  'stridepack',
  files(
    'available_memory.cpp',
    'bench.cpp',
    'explain.cpp',
    'layout.cpp',
    'listing.cpp',
    'main.cpp',
    'mapping.cpp',
    'pack.cpp',
    'progress.cpp',
    'signals.cpp',
    'transfer.cpp',
    'unpack.cpp',
  ),
  cpp_args: '-DSTRIDEPACK_VERSION="@0@"'.format(meson.project_version()),
  include_directories: internal_includes,
  dependencies: [stridepack_dep, fmt_dep, cli11_dep, json_dep],
  install: true,
  install_rpath: bin_to_lib,
)
