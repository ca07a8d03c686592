datatype_test = executable(
  'datatype_test', 'native_test.cpp', 'typemap_test.cpp',
  dependencies: test_dependencies,
)
test('datatype', datatype_test, kwargs: gtest_options)
