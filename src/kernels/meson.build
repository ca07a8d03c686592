kernel_sources = files(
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
