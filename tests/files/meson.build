files_test = executable(
  'files_test', 'formats_test.cpp', 'replacing_test.cpp', 'streaming_test.cpp',
  dependencies: [core_dep, support_dep, gtest_main_dep],
  # Quicker to build, and free of g++ 12's false -Wrestrict for sums of strings.
  override_options: ['optimization=1'],
)
test('files', files_test, kwargs: gtest_options)
