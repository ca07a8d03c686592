files_test = executable(
  'files_test', 'formats_test.cpp', 'replacing_test.cpp', 'streaming_test.cpp', 'writing_test.cpp',
  'npz_test.cpp', 'rearranging_test.cpp', 'shards_test.cpp', 'sources_test.cpp',
  'crashing_test.cpp',
  dependencies: [core_dep, support_dep, gtest_main_dep],
)
test('files', files_test, kwargs: gtest_options)
