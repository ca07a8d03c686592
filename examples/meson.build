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
