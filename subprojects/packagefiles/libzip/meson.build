# Without AES, and with no compression but deflate.
project('libzip', 'c', version: '1.11.3')
licenses = files('LICENSE')

settings = configuration_data({
  'CMAKE_PROJECT_NAME': 'libzip',
  'CMAKE_PROJECT_VERSION': meson.project_version(),
  'libzip_VERSION': meson.project_version(),
  'LIBZIP_TYPES_INCLUDE': '#include <inttypes.h>',
  'ZIP_STATIC': true,
  'SIZEOF_OFF_T': 8,
  'SIZEOF_SIZE_T': 8,
  'WORDS_BIGENDIAN': host_machine.endian() == 'big',
})
foreach name, place : {'MAJOR': 0, 'MINOR': 1, 'PATCH': 2}
  settings.set('libzip_VERSION_' + name, meson.project_version().split('.')[place])
endforeach
foreach bits : ['8', '16', '32', '64']
  settings.set(f'ZIP_INT@bits@_T', f'int@bits@_t')
  settings.set(f'ZIP_UINT@bits@_T', f'uint@bits@_t')
endforeach
foreach name : '''FCHMOD FILENO FSEEKO FTELLO LOCALTIME_R SNPRINTF STDBOOL_H STRCASECMP STRDUP
                  STRINGS_H STRTOLL STRTOULL UNISTD_H'''.split()
  settings.set('HAVE_' + name, true)
endforeach
configure_file(input: 'zipconf.h.in', output: 'zipconf.h', format: 'cmake', configuration: settings)
configure_file(input: 'config.h.in', output: 'config.h', format: 'cmake', configuration: settings)

# The tables of messages, from comments such as `#define ZIP_ER_OK 0 /* N No error */`.
kinds = {
  'L': 'ZIP_ET_LIBZIP', 'N': 'ZIP_ET_NONE', 'S': 'ZIP_ET_SYS', 'Z': 'ZIP_ET_ZLIB',
  'E': 'ZIP_DETAIL_ET_ENTRY', 'G': 'ZIP_DETAIL_ET_GLOBAL',
}
tables = {}
foreach table, header : {'errors': 'lib/zip.h', 'details': 'lib/zipint.h'}
  rows = []
  foreach line : import('fs').read(header).split('\n')
    if line.startswith('#define ZIP_ER_') and line.endswith('*/')
      comment = line.split('/* ')[1].substring(0, -2)
      rows += '[@0@] = {@1@, "@2@"}'.format(line.split()[1], kinds[comment[0]], comment.substring(2).strip())
    endif
  endforeach
  tables += {table: ',\n'.join(rows)}
endforeach
messages = configure_file(input: 'messages.c.in', output: 'messages.c', configuration: tables)

sources = run_command(
  'sh', '-c', 'cd "$0" && ls lib/*.c | grep -vE "bzip2|xz|zstd|crypto|aes|win32|uwp"',
  meson.current_source_dir(),
  check: true,
).stdout().split()
includes = include_directories('.', 'lib')
library = static_library(
  'zip', sources, messages,
  c_args: '-w',
  include_directories: includes,
  dependencies: dependency('zlib'),
  gnu_symbol_visibility: 'hidden',
  override_options: ['c_std=gnu11', 'unity=off'],
  pic: true,
)
meson.override_dependency('libzip', declare_dependency(include_directories: includes, link_with: library))
