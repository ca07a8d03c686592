# Debian's plain `mpi` and `mpirun` are alternatives, so each library goes by its own names.
mpi_library = get_option('mpi_library')
mpi_package = mpi_library == 'openmpi' ? 'ompi-c' : 'mpich'
host_mpi_dep = dependency(
  mpi_package,
  method: 'pkg-config',
  required: get_option('mpi'),
  include_type: 'system',
)
have_mpi = host_mpi_dep.found()
if not have_mpi
  subdir_done()
endif

mpi_dep = declare_dependency(
  compile_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'],
  dependencies: host_mpi_dep,
)
mpi_headers_dep = mpi_dep.partial_dependency(compile_args: true, includes: true)
dl_dep = dependency('dl')

mpi_bin = host_mpi_dep.get_variable(pkgconfig: 'prefix') / 'bin'
mpirun = find_program(mpi_bin / 'mpirun.' + mpi_library, mpi_bin / 'mpirun', 'mpirun', required: false)

# For the demo and the tests: any user, any number of cores, and no network but loopback.
mpi_local_variables = {
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
  'PRTE_MCA_rmaps_default_mapping_policy': ':oversubscribe',
  'OMPI_MCA_pml': 'ob1',
  'OMPI_MCA_btl': '^tcp,openib,ofi,uct',
  'OMPI_MCA_btl_vader_single_copy_mechanism': 'none',
  'OMPI_MCA_oob_tcp_if_include': 'lo',
  'OMPI_MCA_ess_singleton_isolated': '1',
  'OMPI_MCA_plm_rsh_agent': '',
  'HYDRA_IFACE': 'lo',
  'UCX_TLS': 'self,sm',
  'FI_PROVIDER': 'shm',
}

mpi_import_sources = files(
  'combiners.cpp',
  'contents.cpp',
  'host.cpp',
  'import.cpp',
  'predefined.cpp',
  'quirks.cpp',
  'type.cpp',
)

mpi_message_sources = files(
  'agreement.cpp',
  'exchange.cpp',
  'messages.cpp',
  'operation.cpp',
  'payload.cpp',
  'stream.cpp',
  'stream_record.cpp',
  'type_cache.cpp',
)

mpi_objects = static_library(
  'stridepack-mpi-objects', mpi_import_sources, mpi_message_sources, 'export.cpp',
  include_directories: [public_includes, internal_includes],
  dependencies: [fmt_dep, mpi_dep],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
libstridepack_mpi = library(
  'stridepack-mpi',
  link_whole: mpi_objects,
  dependencies: [stridepack_dep, fmt_dep, mpi_dep],
  version: meson.project_version(),
  install: true,
)
stridepack_mpi_dep = declare_dependency(
  link_with: libstridepack_mpi,
  dependencies: [stridepack_dep, mpi_dep],
)

subdir('preload')
