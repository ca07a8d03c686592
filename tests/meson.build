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
# GoogleTest's macros take longer to optimise than to run. The oracle and the library are optimised.
gtest_dep = declare_dependency(
  compile_args: get_option('b_sanitize') == 'none' ? '-O1' : '-O0',
  dependencies: gtest_dep,
)
gtest_main_dep = declare_dependency(dependencies: [gtest_dep, dependency('gtest_main', kwargs: system)])

subdir('support')

# For tests of the public API, which go through the library that users get.
test_dependencies = [gtest_dep, gtest_main_dep, support_dep, stridepack_dep, threads_dep]
# The time allows for sanitizers on one busy core.
gtest_options = {'protocol': 'gtest', 'timeout': 900}
same_on_any_ranks = find_program('support/same_on_any_ranks.sh')
# What the heat examples print, as NumPy works it out.
heat_moment = 'moment 6850596.7531'

subdir('datatype')
subdir('notation')
subdir('export')
subdir('compiler')
subdir('kernels')
subdir('transform')
subdir('convertor')
subdir('picture')
subdir('tensor')
subdir('files')
subdir('exchange')
subdir('fuzz')
subdir('limits')
subdir('faults')
subdir('mpi')
subdir('preload')
subdir('c')
subdir('fortran')
subdir('cuda')
subdir('cli')
subdir('python')
subdir('install')
