kernel_sources = files(
  'cast_narrow.cpp',
  'cast_wide.cpp',
  'channels.cpp',
  'list.cpp',
  'ragged.cpp',
  'record.cpp',
  'shuffle.cpp',
  'shuffle_plan.cpp',
  'strided.cpp',
  'swap.cpp',
  'target.cpp',
  'transpose.cpp',
)
