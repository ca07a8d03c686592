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

/// For the core, within `interruptibly`.
template <class Call>
void call_back(const Call& call) {
  struct DropsGil {
    ~DropsGil() { drop_gil(); }
  } const drops;
  take_gil();
  call();
}

/// Runs `job(poll)` without the GIL, so that Ctrl-C can stop it.
template <class Job>
void interruptibly(const Job& job) {
  over_network(false, [&] { job([] { call_back(check_signals); }); });
}

}  // namespace stridepack::python
