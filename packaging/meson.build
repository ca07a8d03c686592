# How other projects find the libraries: as a Meson subproject, by pkg-config, and from CMake.
meson.override_dependency('stridepack', stridepack_dep)

# Flags rather than packages, so that users of the shared library need none of their headers.
private_libraries = []
foreach library_name, dep : {'fmt': fmt_dep, 'hwy': highway_dep, 'isal': isal_dep}
  directory = dep.get_variable(pkgconfig: 'libdir', default_value: '')
  if directory != '' and not directory.startswith('/usr/lib')
    private_libraries += '-L' + directory
  endif
  private_libraries += '-l' + library_name
endforeach
private_libraries += ['-pthread', '-lstdc++', '-lm']

pkgconfig = import('pkgconfig')
only_static = get_option('default_library') == 'static'
pkgconfig.generate(
  name: 'stridepack',
  description: 'Packs, unpacks and copies data that is not contiguous',
  libraries: ['-L${libdir}', '-lstridepack'] + (only_static ? private_libraries : []),
  libraries_private: private_libraries,
)
same_core = 'stridepack = ' + meson.project_version()

if have_mpi
  meson.override_dependency('stridepack-mpi', stridepack_mpi_dep)
  pkgconfig.generate(
    name: 'stridepack-mpi',
    description: 'MPI datatypes and messages with stridepack',
    libraries: ['-L${libdir}', '-lstridepack-mpi'],
    requires: [same_core, mpi_package],
    extra_cflags: without_mpi_cxx,
  )
endif

if have_cuda
  meson.override_dependency('stridepack-cuda', stridepack_cuda_dep)
  pkgconfig.generate(
    name: 'stridepack-cuda',
    description: 'Packs, unpacks and copies GPU memory with stridepack',
    libraries: ['-L${libdir}', '-lstridepack-cuda'],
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
      'soversion': soversion,
      'libdir': get_option('prefix') / get_option('libdir'),
      'includedir': get_option('prefix') / get_option('includedir'),
      'private_libraries': ';'.join(private_libraries),
      'mpi_package': have_mpi ? mpi_package : '',
      'mpi_debian_package': 'lib@0@-dev'.format(mpi_library),
    },
    install_dir: get_option('libdir') / 'cmake' / 'stridepack',
  )
endforeach
