preload_exports = meson.current_source_dir() / 'exports.map'

libstridepack_preload = shared_library(
  'stridepack-preload',
  mpi_import_sources,
  'communicators.cpp',
  'devices.cpp',
  'lifetime.cpp',
  'pack.cpp',
  'report.cpp',
  'symbols.cpp',
  'types.cpp',
  cpp_args: '-DSTRIDEPACK_PRELOAD',
  dependencies: [core_dep, mpi_headers_dep, dl_dep],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: '-Wl,--version-script=' + preload_exports,
  link_depends: preload_exports,
  install: true,
)
