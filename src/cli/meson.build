if get_option('cli').allowed()
  cli11_dep = dependency(
    'CLI11',
    version: '>=2.1',
    required: get_option('cli'),
    allow_fallback: true,
    not_found_message: on_debian.format('libcli11-dev'),
    kwargs: system,
  )
endif
cli_enabled = get_option('cli').allowed() and cli11_dep.found()
if not cli_enabled
  subdir_done()
endif
libraries_used += {'cli11': cli11_dep}

stridepack_command = executable(
  'stridepack',
  files(
    'available_memory.cpp',
    'bench.cpp',
    'byte_size.cpp',
    'convert.cpp',
    'explain.cpp',
    'file.cpp',
    'layout.cpp',
    'listing.cpp',
    'main.cpp',
    'pack.cpp',
    'progress.cpp',
    'run.cpp',
    'signals.cpp',
    'transfer.cpp',
    'unpack.cpp',
  ),
  cpp_args: [
    version_argument,
    '-DSTRIDEPACK_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DSTRIDEPACK_LIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
    # With sanitizers, CLI11 takes far longer to optimise than to run.
    get_option('b_sanitize') == 'none' ? [] : '-O0',
  ],
  dependencies: [core_dep, cli11_dep],
  install: true,
  install_tag: 'bin',
)
