if not have_mpi
  subdir_done()
endif

mpi_test_options = gtest_options + {'suite': 'mpi'}
# The hosts and their launchers leak, in plug-ins that are unloaded before a name could suppress it.
without_leak_check = mpi_local_variables + {'ASAN_OPTIONS': 'detect_leaks=0'}

over_loopback = {'OMPI_MCA_btl': 'self,tcp', 'OMPI_MCA_btl_tcp_if_include': 'lo'}

# The first lets Open MPI copy straight between processes, which can overrun a receive. The staged
# runs force the choice between packing first and giving MPI the datatype.
message_runs = {
  'messages on 2 ranks': [2, '-Finalize*:BadSetting.*', {'OMPI_MCA_btl_vader_single_copy_mechanism': 'cma'}],
  'messages on 3 ranks': [3, 'Halos.*Ring*:Halos.*Graphs*:Messages.*Ring*:Grids.*:Files.*', {}],
  'messages on 4 ranks': [4, 'Halos.*:*Wildcards:*Shift*:*Ring:*Mix*:Files.*', {}],
  'exchanges on 8 ranks': [8, 'Halos.*Graphs*:Halos.*AnyOrder*:Halos.*OneHasLeft*:Grids.*Random*', {}],
  'exchanges over tcp': [3, 'Halos.*Graphs*:Halos.*OneHasLeft*:Grids.*Random*', over_loopback],
  'messages all staged': [2, 'Messages.*-*Gibibytes', {'STRIDEPACK_LONG_BLOCK_BYTES': '1000000'}],
  'messages none staged': [2, 'Messages.*-*Gibibytes', {'STRIDEPACK_MAX_STAGED_BYTES': '0'}],
  'messages with a bad setting': [1, 'BadSetting.*', {'STRIDEPACK_MAX_STAGED_BYTES': '1MB'}],
  'messages at finalize': [2, 'Finalize.*', {}],
  'exchange among callbacks': [2, 'FinalizeAmongCallbacks.*', {}],
  'exchange at finalize': [2, 'FinalizeWithinAStep.*', {}],
}

if mpirun.found()
  test(
    'halo_exchange', mpirun,
    args: ['-n', '2', halo_exchange],
    env: without_leak_check,
    suite: 'mpi',
    timeout: 300,
  )
endif

mpi_test_supports = {}
foreach host : mpi_hosts
  suffix = host['suffix']

  mpi_test_support = declare_dependency(
    link_with: static_library(
      'mpi_test_support' + suffix, 'host_types.cpp', 'main.cpp',
      # A program with a main of its own links only the other object.
      override_options: ['unity=off'],
      dependencies: [gtest_dep, support_dep, fmt_dep, host['dep']],
    ),
    dependencies: [gtest_dep, support_dep, fmt_dep, host['dep'], threads_dep],
  )
  mpi_test_supports += {host['name']: mpi_test_support}

  mpi_types_test = executable(
    'types_test' + suffix, 'types_test.cpp', shortage_sources,
    include_directories: internal_includes,
    link_with: host['objects'],
    dependencies: [mpi_test_support, stridepack_dep],
  )
  test('types' + suffix, mpi_types_test, env: mpi_local_variables, kwargs: mpi_test_options)

  if not host['mpirun'].found()
    continue
  endif
  test(
    'exported types on 5 ranks' + suffix, host['mpirun'],
    args: ['-n', '5', mpi_types_test, '--gtest_brief=1', '--gtest_filter=Collectives.*'],
    env: without_leak_check,
    is_parallel: false,
    kwargs: mpi_test_options,
  )
  messages_test = executable(
    'messages_test' + suffix, 'ranks.cpp', 'exchange_test.cpp', 'stream_test.cpp', 'messages_test.cpp',
    'files_test.cpp', 'grids_test.cpp', decomposition_sources, random_graph_sources,
    dependencies: [mpi_test_support, host['library_dep']],
  )
  foreach name, run : message_runs
    # Over TCP, MPICH's own MPI_Finalize sometimes waits for a peer that has stopped.
    if name.endswith('over tcp') and host['name'] == 'mpich'
      continue
    endif
    test(
      name + suffix, host['mpirun'],
      args: ['-n', run[0].to_string(), messages_test, '--gtest_brief=1', '--gtest_filter=' + run[1]],
      env: without_leak_check + run[2],
      is_parallel: false,
      kwargs: mpi_test_options,
    )
  endforeach
  # MPICH itself leaks only where requests are given up or objects outlive it.
  if sanitized and host['name'] == 'mpich'
    test(
      'messages leak nothing', host['mpirun'],
      args: ['-n', '2', messages_test, '--gtest_filter=-Finalize*:BadSetting.*:*Survive*:*Gibibytes*'],
      env: mpi_local_variables,
      is_parallel: false,
      kwargs: mpi_test_options,
    )
  endif
endforeach
