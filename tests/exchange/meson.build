random_graph_sources = files('random_graph.cpp')
executor_test = executable(
  'executor_test', 'executor_test.cpp', 'thread_network.cpp', random_graph_sources,
  include_directories: internal_includes,
  dependencies: test_dependencies,
)
test('executor', executor_test, suite: 'threads', kwargs: gtest_options)
