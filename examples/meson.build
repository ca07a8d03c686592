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
