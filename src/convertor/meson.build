core_sources += files(
  'containers.cpp',
  'convertor.cpp',
  'copy.cpp',
  'sizes.cpp',
)
