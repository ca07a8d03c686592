core_sources += files(
  'caster.cpp',
  'crc.cpp',
  'elementwise.cpp',
  'encodings.cpp',
  'format_cast.cpp',
  'moved_ranges.cpp',
  'pipeline.cpp',
  'reductions.cpp',
  'stream_cast.cpp',
  'typed_plan.cpp',
  'value_errors.cpp',
)
