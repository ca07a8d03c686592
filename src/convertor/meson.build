core_sources += files(
  'block_kernels.cpp',
  'convertor.cpp',
  'explain.cpp',
  'measure.cpp',
  'plan.cpp',
  'record_kernels.cpp',
  'route.cpp',
  'tile_kernel.cpp',
)
