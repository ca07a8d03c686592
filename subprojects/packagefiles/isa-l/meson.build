# Only deflate and the CRCs.
project('isa-l', 'c', version: '2.31.1')
licenses = files('LICENSE')
subdir('isa-l')
add_project_arguments('-w', language: 'c')

cpu = host_machine.cpu_family()
portable = '''crc/crc*_base.c igzip/adler32_base.c igzip/encode_df.c igzip/flatten_ll.c igzip/huff*.c
              igzip/igzip.c igzip/igzip_base.c igzip/igzip_icf_*.c igzip/igzip_inflate.c '''
specific = {
  'x86_64': 'crc/*.asm igzip/adler*.asm igzip/encode*.asm igzip/igzip*.asm igzip/proc*.asm igzip/rfc*.asm',
  'aarch64': 'crc/aarch64/*.[cS] igzip/aarch64/*.[cS] igzip/proc_heap_base.c',
}.get(cpu, 'crc/*_aliases.c igzip/*_aliases.c igzip/proc_heap_base.c')
only_included = '_common|(compare_types|stateless|histogram)[.]asm'
names = run_command(
  'sh', '-c', 'cd "$0" && ls $1 | grep -vE "$2"',
  meson.current_source_dir(), portable + specific, only_included,
  check: true,
).stdout().split()

folders = ['include', 'crc', 'igzip']
if cpu == 'x86_64'
  # Level 10 has the code for AVX-512.
  flags = ['-felf64', '-DAS_FEATURE_LEVEL=10', '-DHAVE_AS_KNOWS_AVX512']
  foreach folder : folders
    flags += '-I@0@/@1@/'.format(meson.current_source_dir(), folder)
  endforeach
  assembler = generator(
    find_program('nasm', version: ['>=2.14', '<3'], native: true),
    arguments: flags + ['@INPUT@', '-o', '@OUTPUT@'],
    output: '@BASENAME@.o',
  )
endif
sources = []
arm_sources = []
foreach name : names
  if name.endswith('.S')
    arm_sources += name
  else
    sources += name.endswith('.asm') ? assembler.process(name) : name
  endif
endforeach

settings = {
  'include_directories': folders,
  'gnu_symbol_visibility': 'hidden',
  'override_options': ['c_std=gnu11', 'unity=off'],
  'pic': true,
}
arm_code = []
if cpu == 'aarch64'
  arm_code = static_library('arm', arm_sources, c_args: ['-D__ASSEMBLY__', '-Wa,--noexecstack'], kwargs: settings)
endif
library = static_library('isal', sources, c_args: '-D' + cpu, link_whole: arm_code, kwargs: settings)
meson.override_dependency('libisal', declare_dependency(include_directories: '.', link_with: library))
