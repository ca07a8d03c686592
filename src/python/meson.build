python = import('python').find_installation(
  get_option('python_interpreter'),
  modules: 'nanobind',
  pure: false,
  required: get_option('python'),
)
if not python.found()
  subdir_done()
endif

python_dep = python.dependency(include_type: 'system', required: false)
assert(
  cpp.has_header('Python.h', dependencies: python_dep),
  'The headers of Python are missing. On Debian, install python3-dev.',
)
nanobind_root = run_command(
  python, '-c', 'import nanobind; print(nanobind.__path__[0])',
  check: true,
).stdout().strip()
nanobind_headers = declare_dependency(
  compile_args: ['-isystem' + nanobind_root / 'include'] + (
    # The module then tells Python that it needs no GIL.
    '@0@'.format(python.get_variable('Py_GIL_DISABLED', 0)) == '1' ? ['-DNB_FREE_THREADED'] : []
  ),
  dependencies: python_dep,
)
nanobind = static_library(
  'nanobind', 'nanobind.cpp',
  cpp_args: [
    '-isystem' + nanobind_root / 'src',
    '-isystem' + nanobind_root / 'ext/robin_map/include',
    '-fno-strict-aliasing',
  ],
  dependencies: nanobind_headers,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

binding_sources = files(
  'arguments.cpp',
  'borrowing.cpp',
  'bytes.cpp',
  'convertors.cpp',
  'copies.cpp',
  'datatypes.cpp',
  'dlpack.cpp',
  'files.cpp',
  'formats.cpp',
  'messages/exchanges.cpp',
  'messages/host.cpp',
  'messages/mailbox.cpp',
  'messages/network.cpp',
  'messages/operation.cpp',
  'messages/progress.cpp',
  'messages/receive.cpp',
  'messages/requests.cpp',
  'messages/send.cpp',
  'module.cpp',
  'mpi.cpp',
  'saves.cpp',
  'shortcuts.cpp',
  'views.cpp',
)
subdir('stridepack')
