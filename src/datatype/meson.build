core_sources += files(
  'arrays.cpp',
  'bounds.cpp',
  'constructors.cpp',
  'datatype.cpp',
  'dtypes.cpp',
  'integers.cpp',
  'predefined.cpp',
  'signature.cpp',
)
