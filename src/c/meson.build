# A target of its own, so that only it is compiled again for a new version.
c_api = static_library(
  'stridepack-c', 'boundary.cpp', 'convertors.cpp', 'datatypes.cpp',
  cpp_args: version_argument,
  kwargs: core_settings,
)
