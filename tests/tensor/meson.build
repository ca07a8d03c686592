tensor_test = executable(
  'tensor_test',
  'copy_test.cpp', 'dlpack_test.cpp', 'large_test.cpp', 'layout_test.cpp', 'model.cpp',
  include_directories: internal_includes,
  dependencies: [test_dependencies, fmt_dep, dlpack_dep],
)
test('tensor', tensor_test, kwargs: gtest_options)
