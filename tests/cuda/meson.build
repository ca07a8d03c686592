# These take far longer to compile than to run, and most of that is headers.
quick_to_compile = ['unity=on', 'unity_size=1000']

gpu_cases = static_library(
  'gpu-cases', 'datatype_cases.cpp', 'view_cases.cpp',
  dependencies: [gtest_dep, support_dep],
  override_options: quick_to_compile,
)

cuda_simulated_test = executable(
  'cuda_simulated_test',
  'calls_test.cpp', 'grid_test.cpp', 'mock_runtime.cpp', 'simulated_rig.cpp', 'simulator.cpp',
  link_whole: gpu_cases,
  link_with: cuda_host,
  cpp_args: '-O1',  # The simulated grid is slow without, under sanitizers too.
  dependencies: [gtest_dep, gtest_main_dep, support_dep, core_dep],
  override_options: quick_to_compile,
)
test('cuda simulated', cuda_simulated_test, kwargs: gtest_options)

if not have_cuda
  subdir_done()
endif

cuda_gpu_test = executable(
  'cuda_gpu_test', 'gpu_rig.cpp', 'gpu_test.cpp',
  link_whole: gpu_cases,
  dependencies: test_dependencies + [stridepack_cuda_dep, cudart_dep],
  link_language: 'cpp',
  override_options: quick_to_compile,
)
test('cuda on a GPU', cuda_gpu_test, kwargs: gtest_options)

# The benchmark is built only on request.
plain_kernels = static_library(
  'plain-kernels', 'bench/plain_kernels.cu',
  include_directories: [public_includes, support_includes],
  cuda_args: cuda_targets,
  override_options: cuda_options,
  build_by_default: false,
)
cuda_bench = executable(
  'cuda_bench', 'bench/main.cpp', 'bench/workloads.cpp',
  link_with: plain_kernels,
  dependencies: [support_dep, stridepack_cuda_dep, cudart_dep, fmt_dep],
  link_language: 'cpp',
  override_options: ['optimization=1'],
  build_by_default: false,
)
alias_target('gpu-programs', cuda_gpu_test, cuda_bench)
