// Finding things in the objects that the process has loaded.
#pragma once

#include <string>
#include <vector>

namespace stridepack::mpi::preload {

/// The paths of the shared libraries, in the order of loading.
std::vector<std::string> loaded_libraries();

/// The definition of `name` that the program would reach without this library, even in a host
/// that was loaded privately. Ends the process if there is none.
void* host_function(const char* name) noexcept;

/// Null if the host has no such variable.
void* host_variable(const char* name) noexcept;

/// A profiling tool's `MPI_` function that this library hides, or null if there is only the host's.
void* tool_function(const char* name, const char* host_name) noexcept;

/// Prints the message and ends the process.
[[noreturn]] void stop(const std::string& message) noexcept;

}  // namespace stridepack::mpi::preload
