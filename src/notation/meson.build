core_sources += files(
  'grammar.cpp',
  'lexer.cpp',
  'parser.cpp',
  'printer.cpp',
  'synonyms.cpp',
)
