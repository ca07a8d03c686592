project('fmt', 'cpp', version: '11.1.1')
licenses = files('LICENSE')

includes = include_directories('include')
library = static_library(
  'fmt', 'src/format.cc',
  cpp_args: '-w',
  include_directories: includes,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['cpp_std=c++20', 'unity=off'],
  pic: true,
)
meson.override_dependency('fmt', declare_dependency(include_directories: includes, link_with: library))
