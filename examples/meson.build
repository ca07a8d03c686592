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
else
  run_target(
    'demo',
    command: ['echo', 'This MPI has no mpiexec. Try: srun -n 2', halo_exchange.full_path()],
    depends: halo_exchange,
  )
endif

transpose_example = executable(
  'transpose', 'transpose.cpp',
  dependencies: [stridepack_mpi_dep, fmt_dep],
)

heat_c = executable('heat_c', 'heat.c', dependencies: stridepack_mpi_dep)

if not have_fortran
  subdir_done()
endif
# Only the wrapper knows where MPI's Fortran modules are. They may be another compiler's.
fortran_flags = mpi_hosts[0]['found'].get('fortran_compile', [])
have_mpi_fortran = mpi_hosts[0]['mpifort'].found() and fortran.compiles(
  'use mpi_f08\nend',
  args: fortran_flags,
  name: 'use mpi_f08',
)
if not have_mpi_fortran
  subdir_done()
endif
mpi_fortran_dep = declare_dependency(
  compile_args: fortran_flags,
  link_args: mpi_hosts[0]['found']['fortran_link'],
)
# The C++ compiler links, since the sanitizers of the libraries are its own.
fortran_program = {
  'dependencies': [stridepack_fortran_dep, mpi_fortran_dep],
  'link_language': 'cpp',
  'link_args': '-lgfortran',
}
heat_fortran = executable('heat_fortran', 'heat.f90', kwargs: fortran_program)
