# A target of its own, so that only it is compiled again for a new version.
c_api = static_library(
  'stridepack-c', 'boundary.cpp', 'convertors.cpp', 'datatypes.cpp',
  cpp_args: '-DSTRIDEPACK_VERSION="@0@"'.format(meson.project_version()),
  kwargs: core_settings,
)
