if not have_mpi
  subdir_done()
endif

# The shim is what users preload. It finds the module for the program's MPI library beside itself.
module_exports = meson.current_source_dir() / 'exports.map'
module_sources = files(
  'devices.cpp', 'lifetime.cpp', 'pack.cpp', 'report.cpp', 'symbols.cpp', 'types.cpp',
)
seam_sources = {
  'openmpi': mpi_envelope_sources + files(
    'open_mpi/convertor.cpp',
    'open_mpi/descriptors.cpp',
    'open_mpi/seam.cpp',
  ),
  'mpich': mpi_import_sources + files('mpich/seam.cpp', 'mpich/ucx.cpp'),
}

# Both call into libraries without their headers, with integers in place of those libraries' types.
calls_by_abi = sanitized ? cpp.get_supported_arguments('-fno-sanitize=function') : []

preload_libraries = {}
foreach host : mpi_hosts
  module = shared_module(
    'stridepack-preload-for-' + host['name'], module_sources, seam_sources[host['name']],
    name_prefix: '',
    cpp_args: ['-DSTRIDEPACK_PRELOAD', calls_by_abi],
    dependencies: [core_dep, host['headers_dep'], dl_dep],
    gnu_symbol_visibility: 'inlineshidden',
    link_args: '-Wl,--version-script=' + module_exports,
    link_depends: module_exports,
    install: true,
  )
  preload_libraries += {
    host['name']: shared_library(
      'stridepack-preload' + host['suffix'], 'shim.cpp',
      cpp_args: calls_by_abi,
      include_directories: internal_includes,
      dependencies: dl_dep,
      gnu_symbol_visibility: 'inlineshidden',
      link_depends: module,
      install: host['suffix'] == '',
    ),
  }
endforeach
libstridepack_preload = preload_libraries[mpi_library]
