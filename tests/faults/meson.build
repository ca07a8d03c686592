faults_settings = {
  'include_directories': internal_includes,
  'dependencies': [test_dependencies, fmt_dep, dlpack_dep],
}

shortage_sources = files('shortage.cpp')
shortage_test = executable(
  'shortage_test', 'datatype_shortage_test.cpp', 'tensor_shortage_test.cpp', shortage_sources,
  kwargs: faults_settings,
)
# It saves a thousand files, each of which would wait for a disk.
test('shortage', shortage_test, env: {'TMPDIR': '/dev/shm'}, kwargs: gtest_options)

races_test = executable('races_test', 'races_test.cpp', kwargs: faults_settings)
test('races', races_test, suite: 'threads', kwargs: gtest_options)

# ThreadSanitizer is slow, so of the other tests it runs only those with "Thread" in their names.
if get_option('b_sanitize') == 'thread'
  threaded_test = executable(
    'threaded_test',
    '../transform/numbers.cpp', '../transform/stream_cast_test.cpp',
    '../convertor/scale_test.cpp',
    '../files/streaming_test.cpp', '../files/writing_test.cpp',
    '../kernels/families.cpp', '../kernels/kernels_test.cpp',
    '../transform/combinations_test.cpp', '../transform/trial.cpp',
    '../tensor/copy_test.cpp', '../tensor/large_test.cpp', '../tensor/model.cpp',
    dependencies: [core_dep, support_dep, gtest_main_dep],
    override_options: ['unity=off'],
  )
  test(
    'threaded', threaded_test,
    args: '--gtest_filter=*Thread*',
    suite: 'threads',
    kwargs: gtest_options,
  )
endif
