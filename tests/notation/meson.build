notation_test = executable(
  'notation_test', 'notation_test.cpp', 'pasted_test.cpp',
  dependencies: test_dependencies,
)
test('notation', notation_test, kwargs: gtest_options)
