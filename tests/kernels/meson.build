kernels_test = executable(
  'kernels_test', 'families.cpp', 'kernels_test.cpp',
  dependencies: test_dependencies,
)
test('kernels', kernels_test, kwargs: gtest_options)
