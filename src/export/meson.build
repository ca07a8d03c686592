core_sources += files(
  'calls.cpp',
  'expansion.cpp',
  'quirks.cpp',
)
