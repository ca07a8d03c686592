// Taking an MPI function over.
#pragma once

#include "mpi/host.hpp"
#include "mpi/preload/symbols.hpp"
#include "stridepack/api.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own

/// Defines `MPI_name` and `PMPI_name` to call `handler`. Open MPI's Fortran bindings call the
/// second directly. A profiling tool gets the first, as it would without this library, and comes
/// back through the second.
#define STRIDEPACK_INTERCEPT(name, handler, parameters, arguments)                   \
  extern "C" STRIDEPACK_API int PMPI_##name parameters { return handler arguments; } \
  extern "C" STRIDEPACK_API int MPI_##name parameters {                              \
    static const auto tool = reinterpret_cast<decltype(&PMPI_##name)>(               \
        ::stridepack::mpi::preload::tool_function("MPI_" #name, "PMPI_" #name));     \
    return tool != nullptr ? tool arguments : handler arguments;                     \
  }

// NOLINTEND(bugprone-macro-parentheses)
