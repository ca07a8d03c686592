// Taking an MPI function over.
#pragma once

#include <atomic>

#include "mpi/host.hpp"
#include "mpi/preload/symbols.hpp"
#include "stridepack/api.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own

/// Defines `MPI_name` and `PMPI_name` to call `handler`. Open MPI's Fortran bindings call the
/// second directly. A profiling tool gets the first, as it would without this library, and comes
/// back through the second.
#define STRIDEPACK_INTERCEPT(name, handler, parameters, arguments)                              \
  namespace {                                                                                   \
  constinit std::atomic<decltype(&PMPI_##name)> entry_##name = +[] parameters {                 \
    void* tool = tool_function("MPI_" #name, "PMPI_" #name);                                    \
    entry_##name = tool != nullptr ? reinterpret_cast<decltype(&PMPI_##name)>(tool) : handler;  \
    return entry_##name.load() arguments;                                                       \
  };                                                                                            \
  }                                                                                             \
  extern "C" STRIDEPACK_API int MPI_##name parameters { return entry_##name.load() arguments; } \
  extern "C" STRIDEPACK_API int PMPI_##name parameters { return handler arguments; }

// NOLINTEND(bugprone-macro-parentheses)
