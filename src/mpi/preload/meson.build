preload_exports = meson.current_source_dir() / 'exports.map'
preload_sources = files(
  'alltoallw.cpp',
  'communicators.cpp',
  'completion.cpp',
  'devices.cpp',
  'lifetime.cpp',
  'pack.cpp',
  'point_to_point.cpp',
  'report.cpp',
  'requests.cpp',
  'stage.cpp',
  'symbols.cpp',
  'transfer.cpp',
  'types.cpp',
  'watched.cpp',
)

preload_libraries = {}
foreach host : mpi_hosts
  preload_libraries += {
    host['name']: shared_library(
      'stridepack-preload' + host['suffix'], mpi_import_sources, preload_sources,
      cpp_args: '-DSTRIDEPACK_PRELOAD',
      dependencies: [core_dep, host['headers_dep'], dl_dep],
      gnu_symbol_visibility: 'inlineshidden',
      link_args: '-Wl,--version-script=' + preload_exports,
      link_depends: preload_exports,
      install: host['suffix'] == '',
    ),
  }
endforeach
libstridepack_preload = preload_libraries[mpi_library]
