# A target of its own, so that only it is compiled again for a new version.
c_api = static_library(
  'stridepack-c', 'boundary.cpp', 'convertors.cpp', 'datatypes.cpp', 'views.cpp',
  cpp_args: version_argument,
  kwargs: core_settings,
)

# Part of libstridepack-mpi.
c_mpi_sources = files('mpi/collective.cpp', 'mpi/exchanges.cpp', 'mpi/messages.cpp', 'mpi/types.cpp')
