if not have_mpi
  subdir_done()
endif

mock_variables = {}
mocks = []
foreach variable, name : {'MOCK_CUDA': 'cuda', 'MOCK_HIP': 'amdhip64', 'MOCK_UNRELATED': 'unrelated'}
  mocks += shared_module(name, 'mock_gpu.cpp', include_directories: support_includes)
  mock_variables += {variable: mocks[-1].full_path()}
endforeach

transcript_sources = files(
  'transcript/access.cpp',
  'transcript/all_to_all_w.cpp',
  'transcript/collectives.cpp',
  'transcript/layouts.cpp',
  'transcript/main.cpp',
  'transcript/messages.cpp',
  'transcript/requests.cpp',
)
# The arguments of compare.sh.
transcript_runs = {
  'on 2 ranks': ['2'],
  'on 2 ranks with threads': ['2', 'in_pairs', 'threads', 'once'],
  'on 3 ranks over tcp': ['3', 'tcp', 'once'],
  'on 4 ranks': ['4', 'together', 'other_algorithms', 'once'],
}

foreach host : mpi_hosts
  if not host['served']
    continue
  endif
  suffix = host['suffix']
  mpi_test_support = mpi_test_supports[host['name']]
  preload = preload_libraries[host['name']]
  # The second has the tests that `./dev host` runs on other releases.
  preload_suites = ['mpi', 'preload-' + host['name']]

  spy = shared_library('spy' + suffix, 'spy.cpp', dependencies: [support_dep, host['headers_dep'], dl_dep])
  preload_test = executable(
    'preload_test' + suffix, 'preload_test.cpp',
    link_with: spy,
    dependencies: [mpi_test_support, dl_dep],
  )
  foreach name, filter : {'preload': 'Preload.*', 'gpu': 'Gpu.*'}
    test(
      name + suffix, preload_test,
      args: '--gtest_filter=' + filter,
      env: mpi_local_variables + mock_variables + {
        'LD_PRELOAD': asan_runtime + ' ' + preload.full_path(),
      },
      depends: [preload, mocks],
      kwargs: mpi_test_options + {'suite': preload_suites},
    )
  endforeach

  if host['name'] == 'openmpi' and cpp.has_header(
    'opal/datatype/opal_datatype_internal.h',
    dependencies: host['dep'],
  )
    test(
      'open_mpi_internals' + suffix,
      executable(
        'open_mpi_test', 'open_mpi_test.cpp',
        include_directories: internal_includes,
        dependencies: [mpi_test_support, cpp.find_library('open-pal', dirs: host['found']['libdir'])],
      ),
      env: mpi_local_variables + {'LD_PRELOAD': asan_runtime + ' ' + preload.full_path()},
      depends: preload,
      kwargs: mpi_test_options,
    )
  endif

  if not host['mpirun'].found()
    continue
  endif
  script_variables = without_leak_check + mock_variables + {
    'LIBRARY': preload.full_path(),
    'MPIRUN': host['mpirun'].full_path(),
    'HOST': host['name'],
    'ASAN_RUNTIME': asan_runtime,
  }
  transcript = executable(
    'transcript_program' + suffix, transcript_sources,
    # Each file would spend most of its time on the same headers.
    override_options: ['unity=on', 'unity_size=100'],
    dependencies: [mpi_test_support, dl_dep],
  )
  foreach name, run : transcript_runs
    test(
      'transcript ' + name + suffix, find_program('transcript/compare.sh'),
      args: [transcript, run],
      env: script_variables,
      depends: [preload, mocks],
      is_parallel: false,
      suite: preload_suites,
      timeout: 300,
    )
  endforeach

  loader = executable('loader' + suffix, 'loader.cpp', dependencies: dl_dep)
  column = executable('column' + suffix, 'column.cpp', dependencies: host['dep'])
  process_cases = {
    'exports_only_names_of_the_hosts': [],
    'loads_nothing_else_into_other_programs': [],
    'reports_on_each_rank_under_a_preloaded_launcher': column,
    'leaves_calls_before_init_and_after_finalize_to_the_host': column,
    'names_a_bad_instruction_set_and_leaves_all_to_the_host': column,
    'lets_a_profiler_see_every_call': [
      column,
      shared_module('profiler' + suffix, 'profiler.cpp', dependencies: host['dep']),
    ],
    'finds_a_privately_loaded_host': [
      loader,
      shared_module('column' + suffix, 'column.cpp', dependencies: host['dep']),
    ],
  }
  sender = executable('sender' + suffix, 'sender.cpp', dependencies: host['dep'])
  mock_host = shared_module(
    'mock_host' + suffix, 'mock_host.cpp',
    include_directories: internal_includes,
    dependencies: [host['headers_dep'], dl_dep],
  )
  process_cases += {
    'declines_untested_hosts': [sender, mock_host],
    'declines_a_host_that_fails_the_self_test': [sender, mock_host],
    'declines_without_its_module': sender,
    'reports_layouts_kernels_and_reasons': sender,
    'reports_why_nothing_was_served': sender,
  }
  if cli_enabled and suffix == ''
    process_cases += {'is_started_by_the_command': [sender, stridepack_command]}
  endif
  if suffix == ''
    stand_in = shared_library('stand_in', 'stand_in.cpp')
    process_cases += {
      'serves_the_transpose_example': transpose_example,
      'passes_calls_on_to_a_serial_stand_in': [
        executable('serial', 'serial.cpp', link_with: stand_in),
        loader,
        shared_module('serial', 'serial.cpp', link_with: stand_in),
      ],
    }
  endif
  halo_programs = []
  mpifort = host['mpifort']
  if mpifort.found() and find_program('gfortran', required: false).found()
    process_cases += {
      'serves_fortran': custom_target(
        input: 'column.f90',
        output: 'column_fortran' + suffix,
        command: [mpifort, '@INPUT@', '-o', '@OUTPUT@'],
        build_by_default: true,
      ),
    }
    foreach binding : ['77', '90', '2008']
      halo_programs += custom_target(
        input: 'halo.F90',
        output: 'halo_' + binding + suffix,
        command: [mpifort, '-DBINDING=' + binding, '@INPUT@', '-o', '@OUTPUT@'],
        build_by_default: true,
      )
    endforeach
    process_cases += {'serves_fortran_messages': halo_programs}
  endif
  foreach name, programs : process_cases
    test(
      name + suffix, find_program('processes.sh'),
      args: [name, programs],
      env: script_variables,
      depends: preload,
      suite: name.contains('fortran') ? 'mpi' : preload_suites,
      timeout: 300,
    )
  endforeach
endforeach
