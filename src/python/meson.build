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

abi_args = []
abi_settings = {}
if '@0@'.format(python.get_variable('Py_GIL_DISABLED', 0)) == '1'
  # The module then tells Python that it needs no GIL.
  abi_args = ['-DNB_FREE_THREADED']
elif meson.version().version_compare('>=1.3')
  if python.language_version().version_compare('>=3.12') and get_option('python.allow_limited_api')
    abi_args = ['-DPy_LIMITED_API=0x030c0000']
    abi_settings = {'limited_api': '3.12'}
  endif
endif
nanobind_headers = declare_dependency(
  compile_args: ['-isystem' + nanobind_root / 'include'] + abi_args,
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

extension_exports = meson.current_source_dir() / 'exports.map'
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
subdir('licenses')
alias_target('wheel', python_package, cli_enabled ? stridepack_command : [])
