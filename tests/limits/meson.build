# A sanitizer cannot run in so little address space.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

limits_test = executable(
  'limits_test', 'limits_test.cpp',
  dependencies: [test_dependencies, fmt_dep],
)
test('limits', limits_test, kwargs: gtest_options)
