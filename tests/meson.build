gtest_dep = dependency('gtest', required: get_option('tests'), include_type: 'system')
if not gtest_dep.found()
  subdir_done()
endif
gtest_main_dep = dependency('gtest_main', include_type: 'system')

subdir('support')
subdir('datatype')
subdir('compiler')
subdir('kernels')
subdir('convertor')
subdir('mpi')
subdir('cli')
