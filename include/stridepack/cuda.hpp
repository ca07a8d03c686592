// Packing, unpacking and copying on a GPU, from libstridepack-cuda. It needs no CUDA header.
//
// Each call checks its arguments as its counterpart on the host does, then queues one kernel on
// `stream` and returns. The stream belongs to the current context. Both sides are memory of the
// current device, managed or pinned memory, or pageable memory if the device reaches that. Anything
// else throws `invalid_argument`. A missing driver or a failed CUDA call throws `cuda`. A call with
// nothing to move does not use CUDA.
//
// The memory must stay until the kernel has run. The datatype need not.
#pragma once

#include <cstdint>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"
#include "stridepack/dtype.hpp"
#include "stridepack/error.hpp"
#include "stridepack/memory.hpp"
#include "stridepack/view.hpp"

struct CUstream_st;

namespace stridepack::cuda {

/// `cudaStream_t`. Null is the legacy default stream, however the caller is compiled.
using Stream = CUstream_st*;

/// Whether there is a driver and a GPU.
STRIDEPACK_API bool available() noexcept;

/// Packs `count` items into the start of `packed`, and returns the bytes that it will write.
STRIDEPACK_API std::int64_t pack(const Datatype& type, std::int64_t count,
                                 const ConstMemory& memory, Bytes packed, Stream stream);

/// Unpacks `count` items from the start of `packed`, and returns the bytes that it will read. Gaps
/// are never written. Throws `limit` for a layout whose overlap can't be decided.
STRIDEPACK_API std::int64_t unpack(const Datatype& type, std::int64_t count, ConstBytes packed,
                                   const Memory& memory, Stream stream);

/// Fills `fragment`, or its start if the packed stream ends first, with the bytes from `position`.
/// Returns their number.
STRIDEPACK_API std::int64_t pack_fragment(const Datatype& type, std::int64_t count,
                                          const ConstMemory& memory, std::int64_t position,
                                          Bytes fragment, Stream stream);

/// The reverse. Fragments may come in any order, and on different streams.
STRIDEPACK_API std::int64_t unpack_fragment(const Datatype& type, std::int64_t count,
                                            std::int64_t position, ConstBytes fragment,
                                            const Memory& memory, Stream stream);

/// Copies between views whose elements are whole bytes. Their formats are equal, or else both are
/// real float types of 8 bits or more, stored plainly, and the result has the bits of the host's
/// cast. Throws `invalid_argument` for other formats, and `overlap` if the views share a byte.
/// No kernel reports back, so `Overflow::error` is refused unless every value is sure to fit.
STRIDEPACK_API void copy(const View& from, const View& to, Stream stream,
                         Overflow overflow = Overflow::saturate);

/// Frees the current device's copies of programs whose datatypes are gone, and that no kernel or
/// graph still needs. Each upload does this too.
STRIDEPACK_API void trim();

}  // namespace stridepack::cuda
