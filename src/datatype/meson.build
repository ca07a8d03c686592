core_sources += files(
  'arrays.cpp',
  'bounds.cpp',
  'constructors.cpp',
  'datatype.cpp',
  'grammar.cpp',
  'integers.cpp',
  'lexer.cpp',
  'parser.cpp',
  'predefined.cpp',
  'signature.cpp',
  'printer.cpp',
  'suggestions.cpp',
)
