if not cli_enabled
  subdir_done()
endif

cli_test = executable(
  'cli_test',
  'available_memory_test.cpp', 'cli_test.cpp', 'convert_test.cpp', 'run_test.cpp', 'shell.cpp',
  'transfer_test.cpp', '../../src/base/spelling.cpp', '../../src/cli/available_memory.cpp',
  '../../src/cli/byte_size.cpp',
  include_directories: internal_includes,
  cpp_args: [
    '-DCOMMAND_DIRECTORY="@0@"'.format(meson.project_build_root() / 'src' / 'cli'),
    '-DMANUAL_PAGE="@0@"'.format(meson.project_source_root() / 'docs' / 'command-line.md'),
  ],
  dependencies: [test_dependencies, fmt_dep, json_dep],
)
test('cli', cli_test, depends: stridepack_command, kwargs: gtest_options)
