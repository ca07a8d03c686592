pipeline_test = executable(
  'pipeline_test',
  'combinations_test.cpp', 'hooks_test.cpp', 'trial.cpp', 'values_test.cpp',
  dependencies: [test_dependencies, fmt_dep],
)
test('pipeline', pipeline_test, kwargs: gtest_options)

casts_test = executable(
  'casts_test', 'caster_test.cpp', 'numbers.cpp', 'stream_cast_test.cpp',
  dependencies: [core_dep, support_dep, gtest_main_dep],
)
test('casts', casts_test, kwargs: gtest_options)

test('loopback transfer', loopback_transfer)
