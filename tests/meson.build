subdir('benchmarks')

if get_option('tests').disabled()
  subdir_done()
endif
gtest_dep = dependency(
  'gtest',
  required: get_option('tests'),
  not_found_message: on_debian.format('libgtest-dev'),
  kwargs: system,
)
if not gtest_dep.found()
  subdir_done()
endif
gtest_main_dep = dependency('gtest_main', include_type: 'system')

subdir('support')

# For tests of the public API, which go through the library that users get.
test_dependencies = [gtest_dep, gtest_main_dep, support_dep, stridepack_dep, threads_dep]
# The time allows for sanitizers on one busy core.
gtest_options = {'protocol': 'gtest', 'timeout': 900}

subdir('datatype')
subdir('compiler')
subdir('kernels')
subdir('convertor')
subdir('stages')
subdir('casts')
subdir('tensor')
subdir('files')
subdir('fuzz')
subdir('limits')
subdir('c')
subdir('faults')
subdir('mpi')
subdir('cuda')
subdir('cli')
subdir('python')
subdir('install')
