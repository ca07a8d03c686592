casts_test = executable(
  'casts_test', 'caster_test.cpp', 'numbers.cpp', 'stream_cast_test.cpp',
  dependencies: [core_dep, support_dep, gtest_main_dep],
)
test('casts', casts_test, kwargs: gtest_options)
