core_sources += files(
  'aliasing.cpp',
  'block_kernels.cpp',
  'bound_program.cpp',
  'direct_copy.cpp',
  'explain.cpp',
  'move.cpp',
  'permute_kernel.cpp',
  'plan.cpp',
  'record_kernel.cpp',
  'shuffle_kernel.cpp',
  'sparse_kernel.cpp',
  'tile_kernel.cpp',
)
