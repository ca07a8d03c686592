c_test = executable(
  'c_test', 'c_test.cpp',
  cpp_args: version_argument,
  dependencies: test_dependencies,
)
test('c', c_test, kwargs: gtest_options)
test('c example', fragments_example)
