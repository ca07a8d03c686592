core_sources += files(
  'block_kernels.cpp',
  'convertor.cpp',
  'explain.cpp',
  'measure.cpp',
  'plan.cpp',
  'record_kernel.cpp',
  'route.cpp',
  'shuffle_kernel.cpp',
  'tile_kernel.cpp',
)
