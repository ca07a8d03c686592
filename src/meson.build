# What the system lacks, or has too old, is built from its wrap in subprojects/.
system = {'include_type': 'system'}
fmt_dep = dependency(
  'fmt',
  version: '>=9',
  not_found_message: on_debian.format('libfmt-dev'),
  kwargs: system,
)
highway_dep = dependency(
  'libhwy',
  version: '>=1.0.3',
  not_found_message: on_debian.format('libhwy-dev'),
  kwargs: system,
)
isal_dep = dependency(
  'libisal',
  version: '>=2.30',
  not_found_message: on_debian.format('libisal-dev'),
  kwargs: system,
)
zip_dep = dependency(
  'libzip',
  version: '>=1.7',
  not_found_message: on_debian.format('libzip-dev'),
  kwargs: system,
)
json_dep = dependency(
  'nlohmann_json',
  version: '>=3.11',
  not_found_message: on_debian.format('nlohmann-json3-dev'),
  kwargs: system,
)
# utfcpp has no pkg-config file. The flags of {fmt} find it in a prefix that the two share.
beside_fmt = fmt_dep.type_name() == 'internal' ? [] : fmt_dep
if get_option('wrap_mode') != 'forcefallback' and cpp.has_header('utf8.h', dependencies: beside_fmt)
  utf8_dep = dependency('', required: false)
else
  utf8_dep = dependency('utf8cpp', not_found_message: on_debian.format('libutfcpp-dev'), kwargs: system)
endif
# By the names of their wraps.
libraries_used = {
  'fmt': fmt_dep,
  'highway': highway_dep,
  'isa-l': isal_dep,
  'libzip': zip_dep,
  'nlohmann_json': json_dep,
  'utfcpp': utf8_dep,
}
if zip_dep.type_name() == 'internal'
  libraries_used += {'zlib': dependency('zlib')}
endif
dlpack_dep = declare_dependency(
  include_directories: include_directories('../third_party', is_system: true),
)
threads_dep = dependency('threads')

internal_includes = include_directories('.')
core_dependencies = [fmt_dep, highway_dep, isal_dep, zip_dep, json_dep, utf8_dep, threads_dep]
core_sources = []
subdir('base')
subdir('datatype')
subdir('notation')
subdir('export')
subdir('compiler')
subdir('kernels')
subdir('engine')
subdir('transform')
subdir('convertor')
subdir('picture')
subdir('tensor')
subdir('files')
subdir('exchange')
subdir('wire')

core_settings = {
  'include_directories': [public_includes, internal_includes],
  'dependencies': core_dependencies,
  'gnu_symbol_visibility': 'inlineshidden',
  'pic': true,
}
# So that the speed of a short loop does not depend on where the linker puts it.
kernel_args = ['-falign-loops=64']
if sanitized and cpp.get_id() == 'clang'
  # ASan's checks in line, in every unrolled loop, would add over half to the time to compile.
  kernel_args = ['-fsanitize-address-outline-instrumentation']
endif
# Each of these includes itself once per instruction set, so they can't join a unity build.
kernels = static_library(
  'stridepack-kernels', kernel_sources,
  cpp_args: kernel_args,
  override_options: ['unity=off'],
  kwargs: core_settings,
)
core = static_library(
  'stridepack-core', core_sources,
  # Fused multiply-adds would round complex products differently from one processor to the next.
  cpp_args: '-ffp-contract=off',
  link_whole: kernels,
  kwargs: core_settings + {'dependencies': [core_dependencies, dlpack_dep]},
)
subdir('c')
libstridepack = library(
  'stridepack',
  link_whole: [core, c_api],
  dependencies: core_dependencies,
  link_args: only_exports,
  install: true,
  kwargs: shared_settings,
)

# What users get: the public headers and the installed library.
stridepack_dep = declare_dependency(include_directories: public_includes, link_with: libstridepack)
# The core linked statically, with its internal headers.
core_dep = declare_dependency(
  include_directories: [public_includes, internal_includes],
  link_with: core,
  dependencies: core_dependencies,
)

subdir('mpi')
subdir('preload')
subdir('fortran')
subdir('cuda')
subdir('cli')
subdir('python')
