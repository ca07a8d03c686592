if not have_mpi
  subdir_done()
endif

# g++ links ASan as a library, which must be loaded before any other. clang links it into programs.
sanitized = get_option('b_sanitize').contains('address')
asan_runtime = ''
if sanitized and cpp.get_id() == 'gcc'
  asan_runtime = run_command(cpp.cmd_array(), '-print-file-name=libasan.so', check: true).stdout().strip()
endif
mpi_test_options = gtest_options + {'suite': 'mpi'}

mpi_test_support = declare_dependency(
  link_with: static_library(
    'mpi_test_support', 'host_types.cpp', 'main.cpp',
    dependencies: [gtest_dep, support_dep, fmt_dep, mpi_dep],
  ),
  dependencies: [gtest_dep, support_dep, fmt_dep, mpi_dep, threads_dep],
)

mpi_library_test = executable(
  'library_test', 'library_test.cpp',
  include_directories: internal_includes,
  link_with: mpi_objects,
  dependencies: [mpi_test_support, stridepack_dep],
)
test('library', mpi_library_test, env: mpi_local_variables, kwargs: mpi_test_options)

spy = shared_library('spy', 'spy.cpp', dependencies: [support_dep, mpi_headers_dep, dl_dep])
mock_variables = {}
mocks = []
foreach variable, name : {'MOCK_CUDA': 'cuda', 'MOCK_HIP': 'amdhip64', 'MOCK_UNRELATED': 'unrelated'}
  mocks += shared_module(name, 'mock_gpu.cpp', include_directories: support_includes)
  mock_variables += {variable: mocks[-1].full_path()}
endforeach
preload_test = executable(
  'preload_test', 'preload_test.cpp',
  link_with: spy,
  dependencies: [mpi_test_support, dl_dep],
)
foreach name, filter : {'preload': 'Preload.*', 'gpu': 'Gpu.*'}
  test(
    name, preload_test,
    args: '--gtest_filter=' + filter,
    env: mpi_local_variables + mock_variables + {
      'LD_PRELOAD': asan_runtime + ' ' + libstridepack_preload.full_path(),
    },
    depends: [libstridepack_preload, mocks],
    kwargs: mpi_test_options,
  )
endforeach

if not mpirun.found()
  subdir_done()
endif
# The hosts and their launchers leak, in plug-ins that are unloaded before a name could suppress it.
without_leak_check = mpi_local_variables + {'ASAN_OPTIONS': 'detect_leaks=0'}
test(
  'halo_exchange', mpirun,
  args: ['-n', '2', halo_exchange],
  env: without_leak_check,
  suite: 'mpi',
  timeout: 300,
)

messages_test = executable(
  'messages_test', 'ranks.cpp', 'stream_test.cpp', 'messages_test.cpp',
  dependencies: [mpi_test_support, stridepack_mpi_dep],
)
# The first lets Open MPI copy straight between processes, which can overrun a receive. The last two
# force the choice between packing first and giving MPI the datatype.
foreach name, run : {
  'messages on 2 ranks': [2, '*', {'OMPI_MCA_btl_vader_single_copy_mechanism': 'cma'}],
  'messages on 4 ranks': [4, 'Halos.*:*Wildcards:*Shift*:*Ring:*Mix*', {}],
  'messages all staged': [2, '-Streams.*:*Gibibytes', {'STRIDEPACK_LONG_BLOCK_BYTES': '1000000'}],
  'messages none staged': [2, '-Streams.*:*Gibibytes', {'STRIDEPACK_MAX_STAGED_BYTES': '0'}],
}
  test(
    name, mpirun,
    args: ['-n', run[0].to_string(), messages_test, '--gtest_brief=1', '--gtest_filter=' + run[1]],
    env: mpi_local_variables + run[2],
    is_parallel: false,
    kwargs: mpi_test_options,
  )
endforeach

# These preload the library into programs that have no sanitizer of their own.
if sanitized and asan_runtime == ''
  subdir_done()
endif
column = executable('column', 'column.cpp', dependencies: mpi_dep)
process_cases = {
  'exports_only_mpi_names': [],
  'loads_no_mpi_into_other_programs': [],
  'reports_on_each_rank_under_a_preloaded_launcher': column,
  'leaves_calls_before_init_and_after_finalize_to_the_host': column,
  'names_a_bad_instruction_set_and_leaves_all_to_the_host': column,
  'lets_a_profiler_see_every_call': [
    column,
    shared_module('profiler', 'profiler.cpp', dependencies: mpi_dep),
  ],
  'finds_a_privately_loaded_host': [
    executable('loader', 'loader.cpp', dependencies: dl_dep),
    shared_module('column', 'column.cpp', dependencies: mpi_dep),
  ],
}
mpifort = find_program(mpi_bin / 'mpif90.' + mpi_library, required: false)
if mpifort.found() and find_program('gfortran', required: false).found()
  process_cases += {
    'serves_fortran': custom_target(
      input: 'column.f90',
      output: 'column_fortran',
      command: [mpifort, '@INPUT@', '-o', '@OUTPUT@'],
      build_by_default: true,
    ),
  }
endif
foreach name, programs : process_cases
  test(
    name, find_program('processes.sh'),
    args: [name, programs],
    env: without_leak_check + {
      'LIBRARY': libstridepack_preload.full_path(),
      'MPIRUN': mpirun.full_path(),
      'ASAN_RUNTIME': asan_runtime,
    },
    depends: libstridepack_preload,
    suite: 'mpi',
    timeout: 300,
  )
endforeach
