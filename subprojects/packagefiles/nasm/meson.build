# The assembler of ISA-L's code for x86-64. It runs during the build, and is no part of the result.
project('nasm', 'c', version: '2.16.03')

sources = run_command(
  'sh', '-c', 'cd "$0" && ls $1 | grep -v errfile',
  meson.current_source_dir(), 'asm/*.c common/*.c macros/*.c nasmlib/*.c output/*.c stdlib/*.c x86/*.c',
  check: true,
).stdout().split()
flags = ['-w', '-fwrapv', '-Dinline=inline', '-Drestrict=restrict']
foreach name : '''DECL_STRCASECMP DECL_STRNCASECMP DECL_STRNLEN DECL_STRSEP ENDIAN_H FCNTL_H INTTYPES_H
                  SNPRINTF STDBOOL_H STRCASECMP STRINGS_H STRNCASECMP STRNLEN STRSEP SYS_STAT_H
                  SYS_TYPES_H UNISTD_H VSNPRINTF'''.split()
  flags += '-DHAVE_' + name
endforeach
program = executable(
  'nasm', sources,
  c_args: flags,
  include_directories: ['asm', 'include', 'output', 'x86'],
  native: true,
  # It leaks, and optimising it would take longer than it runs.
  override_options: ['b_sanitize=none', 'c_std=gnu11', 'optimization=0', 'unity=off'],
)
meson.override_find_program('nasm', program)
