# Only what libzip calls.
project('zlib', 'c', version: '1.3.1')
licenses = files('LICENSE')

library = static_library(
  'z',
  'adler32.c', 'crc32.c', 'deflate.c', 'inffast.c', 'inflate.c', 'inftrees.c', 'trees.c', 'zutil.c',
  c_args: '-w',
  gnu_symbol_visibility: 'hidden',
  override_options: ['c_std=gnu11', 'unity=off'],
  pic: true,
)
meson.override_dependency('zlib', declare_dependency(include_directories: '.', link_with: library))
