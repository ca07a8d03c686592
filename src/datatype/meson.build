core_sources += files(
  'arrays.cpp',
  'bounds.cpp',
  'constructors.cpp',
  'datatype.cpp',
  'integers.cpp',
  'predefined.cpp',
)
