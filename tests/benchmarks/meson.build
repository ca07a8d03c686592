benchmarks = get_option('benchmarks').require(have_mpi, error_message: 'the benchmarks need MPI')
if benchmarks.disabled()
  subdir_done()
endif
benchmark_dep = dependency(
  'benchmark',
  required: benchmarks,
  not_found_message: on_debian.format('libbenchmark-dev'),
  kwargs: system,
)
if not benchmark_dep.found()
  subdir_done()
endif

local_variables = []
foreach variable, value : mpi_local_variables
  local_variables += '{"@0@", "@1@"}'.format(variable, value)
endforeach

# The hand loops get every advantage. stridepack itself is built for any processor.
harness_sources = files('message.cpp', 'race.cpp', 'workloads/grids.cpp', 'workloads/standard.cpp', 'workloads/tiny.cpp', 'workloads/varied.cpp')
harness_args = cpp.get_supported_arguments('-O3', '-march=native') + [
  '-DMPI_LOCAL_VARIABLES=' + ', '.join(local_variables),
  '-DCOMPILER="@0@ @1@"'.format(cpp.get_id(), cpp.version()),
]
harness_dep = declare_dependency(
  link_with: static_library(
    'harness', harness_sources,
    cpp_args: harness_args,
    dependencies: [benchmark_dep, mpi_dep],
  ),
  dependencies: [benchmark_dep, mpi_dep],
)

stridepack_bench = executable(
  'stridepack_bench',
  'copies.cpp', 'files.cpp', 'long_lists.cpp', 'moves.cpp', 'peak.cpp', 'stages.cpp',
  'stridepack_bench.cpp',
  dependencies: [harness_dep, isal_dep, stridepack_mpi_dep, threads_dep],
)
mpi_bench = executable('mpi_bench', 'mpi_bench.cpp', dependencies: [harness_dep, dl_dep])
benchmark_targets = [stridepack_bench, mpi_bench, libstridepack_preload]

if mpirun.found()
  pair_dep = declare_dependency(
    link_with: static_library(
      'pair', 'pair.cpp',
      cpp_args: '-DMPIRUN="@0@"'.format(mpirun.full_path()),
      dependencies: harness_dep,
    ),
    dependencies: harness_dep,
  )
  message_bench = executable(
    'message_bench', 'message_bench.cpp', 'peak.cpp',
    dependencies: [pair_dep, stridepack_mpi_dep],
  )
  exchange_bench = executable(
    'exchange_bench', 'exchange_bench.cpp',
    dependencies: [pair_dep, stridepack_mpi_dep],
  )
  preload_bench = executable('preload_bench', 'preload_bench.cpp', dependencies: [pair_dep, dl_dep])
  solver_bench = executable(
    'solver_bench', 'halos.cpp', 'migration.cpp', 'pencils.cpp', 'planner.cpp', 'solver_bench.cpp',
    include_directories: internal_includes,
    cpp_args: harness_args,
    dependencies: [pair_dep, stridepack_mpi_dep, fmt_dep],
  )
  benchmark_targets += [message_bench, exchange_bench, preload_bench, solver_bench]
  if have_fortran
    benchmark_targets += executable(
      'languages_bench', 'languages.cpp', 'languages.f90',
      dependencies: [pair_dep, stridepack_mpi_dep, stridepack_fortran_dep, fmt_dep],
      link_language: 'cpp',
    )
  endif
  test('benchmark solvers', solver_bench, args: '--check', is_parallel: false, timeout: 300)
  test(
    'benchmark messages under preload', preload_bench,
    args: ['--check', '--benchmark_filter=/standard/[^r]'],
    env: {'LD_PRELOAD': libstridepack_preload.full_path()},
    depends: libstridepack_preload,
    is_parallel: false,
    timeout: 300,
  )
  test('benchmark messages', message_bench, args: '--check', is_parallel: false, timeout: 300)
  test(
    'benchmark exchanges', exchange_bench,
    args: ['--check', '--benchmark_filter=/standard/[^r]'],
    is_parallel: false,
    timeout: 300,
  )
endif

foreach peer : get_option('benchmark_peers')
  if peer == mpi_package
    continue
  elif peer.startswith('/')
    lib = peer / 'lib'
    peer_dep = declare_dependency(
      compile_args: '-isystem' + peer / 'include',
      # A prefix may bring a newer C++ library than the compiler's, for its own use.
      link_args: ['-Wl,--allow-shlib-undefined,-rpath,' + lib],
      dependencies: cpp.find_library('mpi', dirs: lib),
    )
  else
    peer_dep = dependency(peer, method: 'pkg-config', include_type: 'system')
  endif
  benchmark_targets += executable(
    'mpi_bench_' + peer.underscorify(), 'mpi_bench.cpp', harness_sources,
    cpp_args: harness_args + without_mpi_cxx,
    dependencies: [benchmark_dep, dl_dep, peer_dep],
  )
endforeach
alias_target('benchmarks', benchmark_targets)

test('benchmark bytes', stridepack_bench, args: '--check', timeout: 300)
test(
  'benchmark bytes under preload', mpi_bench,
  args: '--check',
  env: {'LD_PRELOAD': libstridepack_preload.full_path()},
  depends: libstridepack_preload,
  timeout: 300,
)
test('benchmark tables', find_program('python3'), args: ['-B', files('tables_test.py')])
