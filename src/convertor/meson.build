core_sources += files(
  'containers.cpp',
  'convertor.cpp',
  'copy.cpp',
  'pack_plan.cpp',
  'sizes.cpp',
)
