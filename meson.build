project(
  'stridepack', 'c', 'cpp',
  version: '0.2.0',
  meson_version: '>=1.0',
  default_options: [
    'c_std=c11', 'cpp_std=c++20', 'buildtype=release', 'b_ndebug=if-release', 'warning_level=3',
    'default_library=both',
  ],
)

cpp = meson.get_compiler('cpp')
add_project_arguments('-Wshadow', '-Wconversion', '-Wno-sign-conversion', language: ['c', 'cpp'])

# Before 1.0, each minor version has an ABI of its own.
version_parts = meson.project_version().split('.')
soversion = version_parts[0] == '0' ? '0.' + version_parts[1] : version_parts[0]
version_argument = '-DSTRIDEPACK_VERSION="@0@"'.format(meson.project_version())
exports_map = meson.current_source_dir() / 'packaging' / 'exports.map'
only_exports = '-Wl,--version-script=' + exports_map
shared_settings = {
  'version': meson.project_version(),
  'soversion': soversion,
  'link_depends': exports_map,
}
on_debian = 'On Debian, install pkg-config @0@'

public_includes = include_directories('include')
install_subdir('include/stridepack', install_dir: get_option('includedir'))

subdir('src')
subdir('packaging')
if not meson.is_subproject()
  subdir('examples')
  subdir('tests')
endif
