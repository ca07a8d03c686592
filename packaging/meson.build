# How other projects find the libraries: as a Meson subproject, by pkg-config, and from CMake.
meson.override_dependency('stridepack', stridepack_dep)

# Flags rather than packages, so that users of the shared library need none of their headers.
private_libraries = []
foreach wrap, library_name : {'fmt': 'fmt', 'highway': 'hwy', 'isa-l': 'isal', 'libzip': 'zip', 'zlib': 'z'}
  # What was built from a wrap is inside the static library.
  if wrap not in libraries_used or libraries_used[wrap].type_name() == 'internal'
    continue
  endif
  directory = libraries_used[wrap].get_variable(pkgconfig: 'libdir', default_value: '')
  if directory != '' and not directory.startswith('/usr/lib')
    private_libraries += '-L' + directory
  endif
  private_libraries += '-l' + library_name
endforeach
private_libraries += ['-pthread', '-lstdc++', '-lm']

pkgconfig = import('pkgconfig')
only_static = get_option('default_library') == 'static'
# Given a library rather than its flags, Meson would list those packages. So two variables say where
# things are, once installed and in the build directory.
built = meson.project_build_root() / 'src'
pkgconfig.generate(
  name: 'stridepack',
  description: 'Packs, unpacks and copies data that is not contiguous',
  libraries: ['-L${linkdir}', '-lstridepack'] + (only_static ? private_libraries : []),
  libraries_private: private_libraries,
  extra_cflags: '-I${headerdir}',
  variables: {'linkdir': '${libdir}', 'headerdir': '${includedir}'},
  uninstalled_variables: {'linkdir': built, 'headerdir': meson.project_source_root() / 'include'},
)
same_core = 'stridepack = ' + meson.project_version()

# An MPI library that its wrapper described may have no package, so its flags are given instead.
mpi_found = have_mpi ? mpi_hosts[0]['found'] : {}
mpi_requires = have_mpi and 'wrapper' not in mpi_found ? [mpi_package] : []
if have_mpi
  meson.override_dependency('stridepack-mpi', stridepack_mpi_dep)
  pkgconfig.generate(
    name: 'stridepack-mpi',
    description: 'MPI datatypes and messages with stridepack',
    libraries: ['-L${linkdir}', '-lstridepack-mpi', mpi_found.get('link_by_name', [])],
    variables: {'linkdir': '${libdir}'},
    uninstalled_variables: {'linkdir': built / 'mpi'},
    requires: [same_core, mpi_requires],
    extra_cflags: [without_mpi_cxx, mpi_found.get('compile', [])],
  )
endif

if have_fortran
  meson.override_dependency('stridepack-fortran', stridepack_fortran_dep)
  pkgconfig.generate(
    name: 'stridepack-fortran',
    description: 'Array sections, halos and redistributions with stridepack, from Fortran',
    libraries: ['-L${linkdir}', '-lstridepack-fortran'],
    extra_cflags: '-I${moduledir}',
    variables: {'linkdir': '${libdir}', 'moduledir': '${libdir}' / fortran_module_directory},
    uninstalled_variables: {'linkdir': built / 'fortran', 'moduledir': built / 'fortran'},
    requires: 'stridepack-mpi = ' + meson.project_version(),
  )
endif

if have_cuda
  meson.override_dependency('stridepack-cuda', stridepack_cuda_dep)
  pkgconfig.generate(
    name: 'stridepack-cuda',
    description: 'Packs, unpacks and copies GPU memory with stridepack',
    libraries: ['-L${linkdir}', '-lstridepack-cuda'],
    variables: {'linkdir': '${libdir}'},
    uninstalled_variables: {'linkdir': built / 'cuda'},
    requires: same_core,
  )
endif

foreach file : ['stridepackConfig.cmake', 'stridepackConfigVersion.cmake']
  configure_file(
    input: file + '.in',
    output: file,
    format: 'cmake@',
    configuration: {
      'version': meson.project_version(),
      'major': version_parts[0],
      'soversion': soversion,
      'libdir': get_option('prefix') / get_option('libdir'),
      'includedir': get_option('prefix') / get_option('includedir'),
      'private_libraries': ';'.join(private_libraries),
      'mpi_package': ''.join(mpi_requires),
      'mpi_debian_package': have_mpi ? 'lib@0@-dev'.format(mpi_library) : '',
      'mpi_compile': ';'.join(mpi_found.get('compile', [])),
      'mpi_link': ';'.join(mpi_found.get('link', [])),
    },
    install_dir: get_option('libdir') / 'cmake' / 'stridepack',
  )
endforeach
