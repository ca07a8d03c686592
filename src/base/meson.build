core_sources += files(
  'cache.cpp',
  'error.cpp',
  'spelling.cpp',
  'threads.cpp',
)
