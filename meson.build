project(
  'stridepack', 'c', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: [
    'c_std=c11', 'cpp_std=c++20', 'buildtype=release', 'b_ndebug=if-release', 'warning_level=3',
  ],
)

cpp = meson.get_compiler('cpp')
add_project_arguments('-Wshadow', '-Wconversion', '-Wno-sign-conversion', language: ['c', 'cpp'])

public_includes = include_directories('include')
install_subdir('include/stridepack', install_dir: get_option('includedir'))

subdir('src')
subdir('examples')
subdir('tests')
