fuzz_dependencies = [support_dep, core_dep]
fuzz_targets = static_library(
  'fuzz-targets',
  'archives.cpp', 'check_refusal.cpp', 'check_type.cpp', 'constructors.cpp', 'entry.cpp',
  'notation.cpp', 'shard_index.cpp', 'tensor_files.cpp',
  cpp_args: without_fuzz_coverage,
  dependencies: fuzz_dependencies,
  override_options: ['optimization=1', 'unity=on', 'unity_size=1000'],
)
seeds_test = executable(
  'seeds_test', 'seeds_test.cpp',
  link_with: fuzz_targets,
  dependencies: [gtest_dep, gtest_main_dep, fuzz_dependencies],
)
test('fuzz seeds', seeds_test, kwargs: gtest_options)

# `./dev fuzz` builds it, in a tree where the library reports its coverage.
if cpp.get_id() == 'clang'
  executable(
    'fuzzer',
    link_whole: fuzz_targets,
    # libFuzzer would put libstdc++ before a shared ASan, which then refuses to start.
    link_args: ['-fsanitize=fuzzer', '-static-libsan'],
    link_language: 'cpp',
    dependencies: fuzz_dependencies,
    build_by_default: false,
  )
endif
