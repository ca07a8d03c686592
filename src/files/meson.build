core_sources += files(
  'catalogue.cpp',
  'descr.cpp',
  'file.cpp',
  'foreign.cpp',
  'literal.cpp',
  'npy.cpp',
  'output.cpp',
  'read.cpp',
  'safetensors.cpp',
  'save.cpp',
  'tensor_file.cpp',
  'tiles.cpp',
)
