have_mpi = false
if get_option('mpi').disabled()
  subdir_done()
endif

# What tools/find_mpi.py says of each family, as lists. The first is the one that is installed.
mpi_installations = []
mpi_families = []
# Debian's plain `mpi` is an alternative, so each library goes by its own name.
mpi_packages = {'openmpi': 'ompi-c', 'mpich': 'mpich'}
foreach wanted : [get_option('mpi_library')] + get_option('mpi_also_test')
  if wanted in mpi_families
    continue
  endif
  is_first = mpi_families.length() == 0
  arguments = (is_first ? [] : ['--also']) + (meson.is_cross_build() ? ['--cross'] : [])
  foreach name : wanted == 'auto' ? ['openmpi', 'mpich'] : [wanted]
    package = dependency(mpi_packages[name], method: 'pkg-config', required: false, kwargs: system)
    # Meson remembers a package whose file has since gone.
    libdir = package.found() ? package.get_variable('libdir', default_value: '') : ''
    if libdir != ''
      arguments += ['--package', name, package.get_variable('prefix'), libdir]
      break
    endif
  endforeach
  search = run_command(
    find_program('../../tools/find_mpi.py'), '--family', wanted, arguments,
    '--build', meson.global_build_root(), '--memory', meson.current_build_dir() / wanted + '.found',
    '--compiler', meson.get_compiler('c').cmd_array(), get_option('c_args'), get_option('c_link_args'),
    check: false,
  )
  if search.returncode() != 0
    reason = (search.stdout() + search.stderr()).strip()
    assert(is_first and get_option('mpi').auto() and search.returncode() == 1, reason)
    summary('none, since', reason, section: 'MPI')
    subdir_done()
  endif
  found = {}
  foreach line : search.stdout().strip().split('\n')
    entry = line.split('\t\t')
    found += {entry[0]: entry[1].split('\t')}
  endforeach
  if 'wrapper' in found
    package = declare_dependency(compile_args: found.get('compile', []), link_args: found['link'])
  endif
  mpi_installations += found + {'package': package}
  mpi_families += found['family']
  summary(found['family'][0], found.get('wrapper', 'from pkg-config'), section: 'MPI')
endforeach
have_mpi = true
mpi_library = mpi_families[0]
mpi_package = mpi_packages[mpi_library]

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
  'I_MPI_FABRICS': 'shm',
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

# Any host but the first is there for the tests, over the same core.
mpi_hosts = []
foreach found : mpi_installations
  name = found['family'][0]
  suffix = name == mpi_library ? '' : '-' + name
  dep = declare_dependency(compile_args: without_mpi_cxx, dependencies: found['package'])
  rpath = ':'.join(['$ORIGIN'] + found.get('rpath', []))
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
    install_rpath: rpath,
    kwargs: shared_settings,
  )
  mpi_hosts += {
    'name': name,
    'suffix': suffix,
    'dep': dep,
    'headers_dep': dep.partial_dependency(compile_args: true, includes: true),
    'found': found,
    'rpath': rpath,
    # The preload library declines MPICH's derivatives.
    'served': 'derivative' not in found,
    'mpirun': find_program(found.get('launcher', '/no launcher'), required: false),
    'mpifort': find_program(found.get('fortran', '/no Fortran wrapper'), required: false),
    'objects': objects,
    'library': lib,
    'library_dep': declare_dependency(link_with: lib, dependencies: [stridepack_dep, dep]),
  }
endforeach

mpi_dep = mpi_hosts[0]['dep']
mpirun = mpi_hosts[0]['mpirun']
libstridepack_mpi = mpi_hosts[0]['library']
stridepack_mpi_dep = mpi_hosts[0]['library_dep']
