// Taking an MPI function over.
#pragma once

#include <atomic>
#include <cstddef>
#include <tuple>

#include "mpi/host.hpp"
#include "mpi/preload/symbols.hpp"
#include "stridepack/api.h"

namespace stridepack::mpi::preload {

template <class... Types>
std::tuple<Types...> parameters_of(int (*function)(Types...));

template <class Function, std::size_t index>
using Parameter = std::tuple_element_t<index, decltype(parameters_of(Function()))>;

}  // namespace stridepack::mpi::preload

// NOLINTBEGIN(bugprone-macro-parentheses): these are lists and names

#define STRIDEPACK_LIST_0(item, name)
#define STRIDEPACK_LIST_1(item, name) item(name, 0)
#define STRIDEPACK_LIST_2(item, name) STRIDEPACK_LIST_1(item, name), item(name, 1)
#define STRIDEPACK_LIST_3(item, name) STRIDEPACK_LIST_2(item, name), item(name, 2)
#define STRIDEPACK_LIST_4(item, name) STRIDEPACK_LIST_3(item, name), item(name, 3)
#define STRIDEPACK_LIST_5(item, name) STRIDEPACK_LIST_4(item, name), item(name, 4)
#define STRIDEPACK_LIST_6(item, name) STRIDEPACK_LIST_5(item, name), item(name, 5)
#define STRIDEPACK_LIST_7(item, name) STRIDEPACK_LIST_6(item, name), item(name, 6)
#define STRIDEPACK_LIST_8(item, name) STRIDEPACK_LIST_7(item, name), item(name, 7)
#define STRIDEPACK_LIST_9(item, name) STRIDEPACK_LIST_8(item, name), item(name, 8)
#define STRIDEPACK_LIST_10(item, name) STRIDEPACK_LIST_9(item, name), item(name, 9)
#define STRIDEPACK_LIST_11(item, name) STRIDEPACK_LIST_10(item, name), item(name, 10)
#define STRIDEPACK_LIST_12(item, name) STRIDEPACK_LIST_11(item, name), item(name, 11)
#define STRIDEPACK_PARAMETER(name, index) Parameter<decltype(&PMPI_##name), index> argument_##index
#define STRIDEPACK_ARGUMENT(name, index) argument_##index
#define STRIDEPACK_PARAMETERS(name, arity) STRIDEPACK_LIST_##arity(STRIDEPACK_PARAMETER, name)
#define STRIDEPACK_ARGUMENTS(name, arity) STRIDEPACK_LIST_##arity(STRIDEPACK_ARGUMENT, name)

/// Defines `MPI_name` and `PMPI_name`, which have `arity` parameters, to call `handler`. Open MPI's
/// Fortran bindings call the second directly. A profiling tool gets the first, as it would without
/// this library, and comes back through the second.
#define STRIDEPACK_INTERCEPT(name, arity, handler)                                                 \
  namespace {                                                                                      \
  constinit std::atomic<decltype(&PMPI_##name)> entry_##name =                                     \
      +[](STRIDEPACK_PARAMETERS(name, arity)) {                                                    \
        void* tool = tool_function("MPI_" #name, "PMPI_" #name);                                   \
        entry_##name = tool != nullptr ? reinterpret_cast<decltype(&PMPI_##name)>(tool) : handler; \
        return entry_##name.load()(STRIDEPACK_ARGUMENTS(name, arity));                             \
      };                                                                                           \
  }                                                                                                \
  extern "C" STRIDEPACK_API int MPI_##name(STRIDEPACK_PARAMETERS(name, arity)) {                   \
    return entry_##name.load()(STRIDEPACK_ARGUMENTS(name, arity));                                 \
  }                                                                                                \
  extern "C" STRIDEPACK_API int PMPI_##name(STRIDEPACK_PARAMETERS(name, arity)) {                  \
    return handler(STRIDEPACK_ARGUMENTS(name, arity));                                             \
  }

/// The same for a `wrapper` of several functions, whose first argument is the host's function.
#define STRIDEPACK_WRAP(name, arity, wrapper)                                 \
  namespace {                                                                 \
  int wrapped_##name(STRIDEPACK_PARAMETERS(name, arity)) {                    \
    return wrapper(STRIDEPACK_HOST(name), STRIDEPACK_ARGUMENTS(name, arity)); \
  }                                                                           \
  }                                                                           \
  STRIDEPACK_INTERCEPT(name, arity, wrapped_##name)

// NOLINTEND(bugprone-macro-parentheses)
