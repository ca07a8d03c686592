export_test = executable(
  'export_test', 'calls_test.cpp',
  dependencies: [core_dep, support_dep, gtest_main_dep],
)
test('export', export_test, kwargs: gtest_options)
