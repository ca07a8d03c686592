test(
  'compiler',
  executable(
    'compiler_test', 'overlap_test.cpp', 'program_test.cpp',
    dependencies: [core_dep, support_dep, gtest_main_dep],
  ),
  protocol: 'gtest',
  timeout: 300,
)
