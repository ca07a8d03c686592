tensor_test = executable(
  'tensor_test',
  'copy_test.cpp', 'dlpack_test.cpp', 'large_test.cpp', 'layout_test.cpp', 'model.cpp',
  include_directories: internal_includes,
  dependencies: [test_dependencies, fmt_dep, dlpack_dep],
)
test('tensor', tensor_test, kwargs: gtest_options)

# These reach inside the core.
plan_test = executable(
  'plan_test', 'model.cpp', 'plan_test.cpp', 'transpose_test.cpp', '../faults/shortage.cpp',
  dependencies: [core_dep, support_dep, gtest_main_dep],
)
test('tensor plans', plan_test, kwargs: gtest_options)
