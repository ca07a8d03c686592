loopback_transfer = executable(
  'loopback_transfer', 'loopback_transfer.cpp',
  dependencies: [stridepack_dep, fmt_dep, threads_dep],
)

fragments_example = executable('fragments', 'fragments.c', dependencies: stridepack_dep)

if not have_mpi
  subdir_done()
endif

halo_exchange = executable(
  'halo_exchange', 'halo_exchange.cpp',
  dependencies: [stridepack_mpi_dep, fmt_dep],
)
if mpirun.found()
  run_target('demo', command: [mpirun, '-n', '2', halo_exchange], env: mpi_local_variables)
endif

transpose_example = executable(
  'transpose', 'transpose.cpp',
  dependencies: [stridepack_mpi_dep, fmt_dep],
)

heat_c = executable('heat_c', 'heat.c', dependencies: stridepack_mpi_dep)

if not have_fortran
  subdir_done()
endif
# Only the wrapper knows where Debian keeps MPI's Fortran modules.
fortran_wrapper = find_program(
  mpi_hosts[0]['bin'] / 'mpif90.' + mpi_library, mpi_hosts[0]['bin'] / 'mpif90',
  required: false,
)
mpi_fortran_dep = dependency('', required: false)
if not fortran_wrapper.found()
  subdir_done()
endif
mpi_fortran_flags = {'compile_args': [], 'link_args': []}
foreach word : run_command(fortran_wrapper, '-show', check: true).stdout().split()
  kind = {'-I': 'compile_args', '-L': 'link_args', '-l': 'link_args'}.get(word.substring(0, 2), '')
  if kind != ''
    mpi_fortran_flags += {kind: mpi_fortran_flags[kind] + word}
  endif
endforeach
mpi_fortran_dep = declare_dependency(kwargs: mpi_fortran_flags)
# The C++ compiler links, since the sanitizers of the libraries are its own.
fortran_program = {
  'dependencies': [stridepack_fortran_dep, mpi_fortran_dep],
  'link_language': 'cpp',
  'link_args': '-lgfortran',
}
heat_fortran = executable('heat_fortran', 'heat.f90', kwargs: fortran_program)
