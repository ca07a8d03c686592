picture_test = executable(
  'picture_test', 'picture_test.cpp',
  dependencies: [core_dep, support_dep, gtest_main_dep],
)
test('picture', picture_test, kwargs: gtest_options)
