// What the bindings of reading and saving share.
#pragma once

#include <filesystem>
#include <string>

#include "python/messages/network.hpp"
#include "python/tensor.hpp"
#include "stridepack/stored_tensor.hpp"

namespace stridepack::python {

using Stored = Tensor<StoredTensor>;

inline std::filesystem::path path_of(const nb::bytes& encoded) {
  return std::string(encoded.c_str(), encoded.size());
}

/// Runs `job(poll)` without the GIL, so that Ctrl-C can stop it.
template <class Job>
void interruptibly(const Job& job) {
  over_network(false, [&] { job([] { call_back(check_signals); }); });
}

}  // namespace stridepack::python
