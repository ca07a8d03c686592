core_sources += files(
  'calls.cpp',
  'expressions.cpp',
  'grammar.cpp',
  'lexer.cpp',
  'number.cpp',
  'printer.cpp',
  'statements.cpp',
  'values.cpp',
  'vocabulary.cpp',
)
