# Only the headers, and the detection of instruction sets.
project('highway', 'cpp', version: '1.3.0')
licenses = files('LICENSE', 'LICENSE-BSD3')

library = static_library(
  'hwy', 'hwy/abort.cc', 'hwy/targets.cc',
  cpp_args: '-w',
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['cpp_std=c++20', 'unity=off'],
  pic: true,
)
meson.override_dependency('libhwy', declare_dependency(include_directories: '.', link_with: library))
