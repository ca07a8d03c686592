core_sources += files(
  'axes.cpp',
  'checks.cpp',
  'dlpack.cpp',
  'layout.cpp',
  'misfit.cpp',
  'port.cpp',
  'slicing.cpp',
  'storage.cpp',
  'tiled_copy.cpp',
  'tiling.cpp',
  'view.cpp',
  'view_copy.cpp',
)
