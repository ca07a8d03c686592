test('c', executable('c_test', 'c_test.cpp', dependencies: test_dependencies), kwargs: gtest_options)
test('c example', fragments_example)
