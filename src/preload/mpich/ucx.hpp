// Standing in for the callbacks through which UCX has MPICH pack and unpack.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stridepack::mpi::preload {

/// UCX's `ucp_generic_dt_ops_t`, which is part of its stable interface.
struct GenericOps {
  void* (*start_pack)(void* context, const void* buffer, std::size_t count);
  void* (*start_unpack)(void* context, void* buffer, std::size_t count);
  std::size_t (*packed_size)(void* state);
  std::size_t (*pack)(void* state, std::size_t offset, void* to, std::size_t max_bytes);
  std::int8_t (*unpack)(void* state, std::size_t offset, const void* from, std::size_t bytes);
  void (*finish)(void* state);

  bool operator==(const GenericOps&) const = default;
};

/// MPICH's own. Its context starts with the handle of the type.
inline constinit GenericOps host_ops{};

/// They take the same context, and pass on to `host_ops` what they don't serve.
extern const GenericOps serving_ops;

}  // namespace stridepack::mpi::preload
