have_fortran = get_option('fortran').require(
  have_mpi and get_option('default_library') != 'static',
  error_message: 'the Fortran library needs the shared MPI library',
).allowed() and add_languages('fortran', native: false, required: get_option('fortran'))
if have_fortran
  fortran = meson.get_compiler('fortran')
  have_fortran = get_option('fortran').require(
    fortran.get_id() == 'gcc' and fortran.version().version_compare('>=12'),
    error_message: 'the Fortran library needs gfortran 12 or later',
  ).allowed()
endif
if not have_fortran
  subdir_done()
endif

# The layout of an array's descriptor is the Fortran compiler's, whichever compiles the C++.
descriptor_headers = run_command(fortran.cmd_array(), '-print-file-name=include', check: true).stdout().strip()

libstridepack_fortran = shared_library(
  'stridepack-fortran', 'stridepack.F90', 'arguments.cpp', 'halo.cpp', 'pack.cpp', 'redistribution.cpp',
  include_directories: internal_includes,
  cpp_args: ['-idirafter' + import('fs').parent(descriptor_headers), '-fvisibility=hidden'],
  fortran_args: '-ffree-line-length-none',
  dependencies: [stridepack_mpi_dep, fmt_dep],
  link_args: only_exports,
  link_language: 'cpp',
  install: true,
  install_rpath: mpi_hosts[0]['rpath'],
  kwargs: shared_settings,
)
stridepack_fortran_dep = declare_dependency(link_with: libstridepack_fortran)

# Not among the headers, since pkg-config drops /usr/include, where gfortran does not look.
fortran_module_directory = 'fortran' / 'stridepack'
fortran_module = custom_target(
  output: 'stridepack.mod',
  command: ['cp', libstridepack_fortran.full_path() + '.p' / 'stridepack.mod', '@OUTPUT@'],
  depends: libstridepack_fortran,
  install: true,
  install_dir: get_option('libdir') / fortran_module_directory,
)
