convertor_test = executable(
  'convertor_test',
  'convertor_test.cpp', 'copy_test.cpp', 'corners_test.cpp', 'pack_plan_test.cpp',
  'random_types_test.cpp', 'scale_test.cpp',
  dependencies: [test_dependencies, fmt_dep],
)
test('convertor', convertor_test, kwargs: gtest_options)
