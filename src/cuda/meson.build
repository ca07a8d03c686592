# These need no toolkit. The tests link them with a mock of runtime.cpp and a simulated GPU.
cuda_host = static_library(
  'stridepack-cuda-host',
  'call.cpp',
  'copy.cpp',
  'device_program.cpp',
  'pack.cpp',
  'planner.cpp',
  'program_image.cpp',
  'tile_planner.cpp',
  'upload.cpp',
  include_directories: [public_includes, internal_includes],
  dependencies: fmt_dep,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  build_by_default: false,
)

have_cuda = add_languages('cuda', native: false, required: get_option('cuda'))
if have_cuda
  nvcc = meson.get_compiler('cuda')
  have_cuda = get_option('cuda').require(
    nvcc.version().version_compare('>=12.8') and get_option('default_library') != 'static',
    error_message: 'the CUDA back end needs nvcc 12.8 and the shared library',
  ).allowed()
endif
if not have_cuda
  subdir_done()
endif

# Meson's own dependency links the shared runtime, whose last error would be the caller's too.
cuda_toolkit = import('fs').parent(import('fs').parent(
  run_command('realpath', find_program(nvcc.cmd_array()[-1]).full_path(), check: true).stdout().strip(),
))
cudart_dep = declare_dependency(
  compile_args: ['-isystem', cuda_toolkit / 'include'],
  dependencies: [
    cpp.find_library('cudart_static', dirs: [cuda_toolkit / 'lib64', cuda_toolkit / 'lib']),
    cpp.find_library('rt'),
    dependency('dl'),
    threads_dep,
  ],
)

# The PTX is kept for GPUs between and after these.
cuda_targets = []
foreach architecture : get_option('gpu_architectures')
  cuda_targets += '-gencode=arch=compute_@0@,code=[sm_@0@,compute_@0@]'.format(architecture)
endforeach
cuda_options = ['cuda_std=c++20', 'warning_level=2', 'unity=off', 'b_sanitize=none']
# Older versions of Meson track no headers for CUDA, and would link kernels that misread their
# parameters. So what is compiled is a copy, which is made again when one of them changes.
cuda_source = custom_target(
  input: 'kernels.cu',
  output: 'kernels.cu',
  depfile: 'kernels.d',
  command: [
    'sh', '-c', 'from=$1 to=$2; shift 2; "$@" -MM -MT "$to" "$from" && cp "$from" "$to"', 'sh',
    '@INPUT@', '@OUTPUT@', nvcc.cmd_array()[-1], '-std=c++20', '-MF', '@DEPFILE@',
    '-I' + meson.project_source_root() / 'src', '-I' + meson.project_source_root() / 'include',
  ],
)
cuda_kernels = static_library(
  'stridepack-cuda-kernels', cuda_source,
  include_directories: [public_includes, internal_includes],
  cuda_args: cuda_targets + [
    '--expt-relaxed-constexpr',
    '--ftz=false',
    '-Xcompiler=-fvisibility=hidden',
    '-Xptxas=--warn-on-spills,--warn-on-local-memory-usage',
  ] + (get_option('werror') ? ['-Werror=all-warnings'] : []),
  override_options: cuda_options,
  pic: true,
)

# The shared core comes first, so the archive gives only internals, and those hold no state.
libstridepack_cuda = shared_library(
  'stridepack-cuda', 'runtime.cpp',
  include_directories: internal_includes,
  link_whole: [cuda_host, cuda_kernels],
  link_with: [libstridepack, core],
  dependencies: [stridepack_dep, fmt_dep, cudart_dep],
  # Datatypes and graphs hold its destructors, so it is never unloaded.
  link_args: [only_exports, '-Wl,--exclude-libs=libstridepack-core.a', '-Wl,-z,nodelete'],
  link_language: 'cpp',
  gnu_symbol_visibility: 'inlineshidden',
  install: true,
  install_rpath: '$ORIGIN',
  kwargs: shared_settings,
)
stridepack_cuda_dep = declare_dependency(link_with: libstridepack_cuda, dependencies: stridepack_dep)
