stages_test = executable(
  'stages_test',
  'combinations_test.cpp', 'copy_test.cpp', 'hooks_test.cpp', 'trial.cpp', 'values_test.cpp',
  dependencies: [test_dependencies, fmt_dep],
)
test('stages', stages_test, kwargs: gtest_options)

test('loopback transfer', loopback_transfer)
