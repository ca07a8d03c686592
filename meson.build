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
# In a unity build one file's names would seem to be shadowed by another's, or to lie in a header.
if get_option('unity') == 'off'
  add_project_arguments('-Wshadow', language: ['c', 'cpp'])
elif cpp.get_id() == 'gcc'
  add_project_arguments('-Wno-subobject-linkage', language: 'cpp')
endif
add_project_arguments('-Wconversion', '-Wno-sign-conversion', language: ['c', 'cpp'])

# Python and the preload library's hosts are not built with ASan, so it has to be a shared library
# that they can load first. g++ links it that way by default.
sanitized = get_option('b_sanitize').contains('address')
asan_runtime = ''
asan_link_args = []
if sanitized
  asan_name = cpp.get_id() == 'gcc' ? 'libasan.so' : 'libclang_rt.asan-@0@.so'.format(host_machine.cpu())
  asan_runtime = run_command(cpp.cmd_array(), '-print-file-name=' + asan_name, check: true).stdout().strip()
  if cpp.get_id() == 'clang'
    asan_link_args = ['-shared-libasan', '-Wl,-rpath,' + import('fs').parent(asan_runtime)]
    # As in g++ 12. The search for a spare frame took two thirds of the time of the kernels' tests.
    add_project_arguments('-fsanitize-address-use-after-return=never', language: ['c', 'cpp'])
    add_project_link_arguments(asan_link_args, language: ['c', 'cpp'])
  endif
endif

# Before 1.0, each minor version has an ABI of its own.
version_parts = meson.project_version().split('.')
soversion = version_parts[0] == '0' ? '0.' + version_parts[1] : version_parts[0]
version_argument = '-DSTRIDEPACK_VERSION="@0@"'.format(meson.project_version())
exports_map = meson.current_source_dir() / 'packaging' / 'exports.map'
# A library's calls to its own functions need no indirection.
only_exports = ['-Wl,--version-script=' + exports_map, '-Wl,-Bsymbolic-functions']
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
