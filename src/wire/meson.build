core_sources += files(
  'head.cpp',
  'pipe.cpp',
  'tiles.cpp',
)
