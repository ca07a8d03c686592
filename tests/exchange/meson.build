random_graph_sources = files('random_graph.cpp')
executor_test = executable(
  'executor_test', 'executor_test.cpp', 'thread_network.cpp', random_graph_sources,
  include_directories: internal_includes,
  dependencies: test_dependencies,
)
decomposition_sources = files('decompositions.cpp')
geometry_test = executable(
  'geometry_test', 'geometry_test.cpp', 'thread_network.cpp', decomposition_sources,
  include_directories: internal_includes,
  dependencies: [test_dependencies, fmt_dep],
)
test('geometry', geometry_test, kwargs: gtest_options)
test('executor', executor_test, suite: 'threads', kwargs: gtest_options)
