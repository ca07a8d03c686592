core_sources += files(
  'axes.cpp',
  'checks.cpp',
  'layout.cpp',
  'misfit.cpp',
  'slicing.cpp',
  'view.cpp',
)
