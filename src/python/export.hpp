// Datatypes that the core spells, and that the package makes through mpi4py.
#pragma once

#include <nanobind/stl/function.h>

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "export/calls.hpp"
#include "python/binding.hpp"

namespace stridepack::python {

/// Takes the name of a constructor or a predefined type, and the rest of an `MpiCall`.
using MakeType = std::function<int(std::string_view, const std::vector<int>&,
                                   const std::vector<std::int64_t>&, const std::vector<int>&)>;

struct Exporter {
  /// The last type that it makes is the counterpart.
  void operator()(const Datatype& type) const {
    detail::MpiHost mpi = detail::identify_mpi_host(library_version);
    mpi.max_count = max_count;
    detail::export_by_calls(type, mpi, [&](const detail::MpiCall& call) {
      return make(call.basic ? name(*call.basic) : name(call.constructor), call.counts, call.bytes,
                  call.types);
    });
  }

  std::string library_version;
  int max_count;
  MakeType make;
};

}  // namespace stridepack::python
