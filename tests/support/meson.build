support_includes = include_directories('..')
# A fuzzer should spend its time on the library's branches, not on those of the oracles.
without_fuzz_coverage = cpp.get_supported_arguments('-fno-sanitize=fuzzer-no-link')
support = static_library(
  'support',
  'crash_note.cpp',
  'elements.cpp',
  'guarded_buffer.cpp',
  'moves.cpp',
  'oracle.cpp',
  'random.cpp',
  'random_type.cpp',
  'scratch_directory.cpp',
  'stream.cpp',
  'trials.cpp',
  'typemap.cpp',
  include_directories: [public_includes, support_includes],
  cpp_args: without_fuzz_coverage,
  dependencies: fmt_dep,
  # Plain MPI tests link only the objects that need no stridepack.
  override_options: ['unity=off'],
)
# It uses only the public API. A test links it beside stridepack_dep or core_dep.
support_dep = declare_dependency(
  include_directories: [public_includes, support_includes],
  link_with: support,
)
