# Debian's plain `mpi` and `mpirun` are alternatives, so each library goes by its own names.
mpi_packages = {'openmpi': 'ompi-c', 'mpich': 'mpich'}
mpi_library = get_option('mpi_library')
mpi_package = mpi_packages[mpi_library]
have_mpi = get_option('mpi').allowed() and dependency(
  mpi_package,
  method: 'pkg-config',
  required: get_option('mpi'),
  not_found_message: on_debian.format('lib@0@-dev'.format(mpi_library)),
).found()
if not have_mpi
  subdir_done()
endif
dl_dep = dependency('dl')
without_mpi_cxx = ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX']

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

# The preload library has its own copies of these, which look the host up at run time.
mpi_envelope_sources = files('host.cpp', 'types/contents.cpp', 'types/type.cpp')
mpi_import_sources = mpi_envelope_sources + files(
  'types/combiners.cpp',
  'types/import.cpp',
  'types/misplaced_blocks.cpp',
  'types/predefined.cpp',
)

mpi_sources = mpi_import_sources + files(
  'exchange/exchange.cpp',
  'exchange/files.cpp',
  'exchange/handle.cpp',
  'exchange/host_network.cpp',
  'exchange/view_exchanges.cpp',
  'messages/messages.cpp',
  'messages/operation.cpp',
  'messages/payload.cpp',
  'stream/record.cpp',
  'stream/stream.cpp',
  'types/cache.cpp',
  'types/export.cpp',
)

# The first host is the one that is installed. Any other is there for the tests, over the same core.
mpi_hosts = []
foreach name : [mpi_library] + get_option('mpi_also_test')
  if mpi_hosts.length() > 0 and name == mpi_library
    continue
  endif
  suffix = name == mpi_library ? '' : '-' + name
  package = dependency(
    mpi_packages[name],
    method: 'pkg-config',
    not_found_message: on_debian.format('lib@0@-dev'.format(name)),
    kwargs: system,
  )
  dep = declare_dependency(compile_args: without_mpi_cxx, dependencies: package)
  bin = package.get_variable(pkgconfig: 'prefix') / 'bin'
  objects = static_library(
    'stridepack-mpi-objects' + suffix, mpi_sources, suffix == '' ? c_mpi_sources : [],
    include_directories: [public_includes, internal_includes],
    dependencies: [fmt_dep, dep],
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
  )
  lib = library(
    'stridepack-mpi' + suffix,
    link_whole: objects,
    dependencies: [stridepack_dep, fmt_dep, dep],
    link_args: only_exports,
    install: suffix == '',
    install_rpath: '$ORIGIN',
    kwargs: shared_settings,
  )
  mpi_hosts += {
    'name': name,
    'suffix': suffix,
    'dep': dep,
    'headers_dep': dep.partial_dependency(compile_args: true, includes: true),
    'bin': bin,
    'mpirun': find_program(bin / 'mpirun.' + name, bin / 'mpirun', 'mpirun', required: false),
    'objects': objects,
    'library': lib,
    'library_dep': declare_dependency(link_with: lib, dependencies: [stridepack_dep, dep]),
  }
endforeach

mpi_dep = mpi_hosts[0]['dep']
mpirun = mpi_hosts[0]['mpirun']
libstridepack_mpi = mpi_hosts[0]['library']
stridepack_mpi_dep = mpi_hosts[0]['library_dep']
