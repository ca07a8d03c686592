// Packing and unpacking, at once or in fragments.
//
// Everything here checks sizes and layouts before it writes a byte. It throws `invalid_argument`
// for a negative count, `overflow` if `count` items do not fit in 64 bits, `limit` if the program
// would be too long, `out_of_bounds` if a buffer is too small, and `overlap` if a destination
// overlaps itself or the packed bytes lie within the true bounds of checked memory. Only a `value`
// error, or an exception from a hook, can leave a destination partly written.
#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"
#include "stridepack/memory.hpp"
#include "stridepack/options.hpp"

namespace stridepack {

/// The most descriptors that a program may have.
inline constexpr std::int64_t max_descriptors = std::int64_t{1} << 24;

/// The bytes that `count` items take in the packed stream.
STRIDEPACK_API std::int64_t packed_size(const Datatype& type, std::int64_t count = 1,
                                        Encoding encoding = Encoding::native);
/// With the encoding and the cast of `options`.
STRIDEPACK_API std::int64_t packed_size(const Datatype& type, std::int64_t count,
                                        const Options& options);

/// What the start of a packed stream holds.
struct Counts {
  std::int64_t items = 0;     ///< Whole items.
  std::int64_t elements = 0;  ///< Whole predefined elements, in whole items and after them.
  bool ends_on_item = true;
  bool ends_on_element = true;

  bool operator==(const Counts&) const = default;
};

/// What a message of `bytes` holds, as `MPI_Get_count` and `MPI_Get_elements` tell.
STRIDEPACK_API Counts counts(const Datatype& type, std::int64_t bytes,
                             Encoding encoding = Encoding::native);
STRIDEPACK_API Counts counts(const Datatype& type, std::int64_t bytes, const Options& options);

/// Packs `count` items into the start of `packed`, and returns the bytes written. A CRC needs a
/// `Packer`, from which it can be read.
STRIDEPACK_API std::int64_t pack(const Datatype& type, std::int64_t count,
                                 const ConstMemory& memory, Bytes packed,
                                 const Options& options = {});
inline std::int64_t pack(const Datatype& type, const ConstMemory& memory, Bytes packed,
                         const Options& options = {}) {
  return pack(type, 1, memory, packed, options);
}

/// Unpacks `count` items from the start of `packed`, and returns the bytes read. Gaps in `memory`
/// are never written. A message that may be short, or a CRC, needs an `Unpacker`.
STRIDEPACK_API std::int64_t unpack(const Datatype& type, std::int64_t count, ConstBytes packed,
                                   const Memory& memory, const Options& options = {});
inline std::int64_t unpack(const Datatype& type, ConstBytes packed, const Memory& memory,
                           const Options& options = {}) {
  return unpack(type, 1, packed, memory, options);
}

namespace detail {

class BoundProgram;
class Pipeline;

/// A move of `count` items that has passed its checks.
struct TypedBuffer {
  const BoundProgram* program = nullptr;  ///< Null if there is nothing to move.
  std::uintptr_t origin = 0;
  std::int64_t size = 0;
  std::int64_t low = 0;  ///< The true bounds of all items.
  std::int64_t high = 0;
  bool checked = false;
  int threads = 1;
};

/// Owns the state of the stages, if there are any. Copying it copies the state.
class STRIDEPACK_API PipelineHandle {
 public:
  PipelineHandle() = default;
  explicit PipelineHandle(Pipeline&& pipeline);
  PipelineHandle(const PipelineHandle& other);
  PipelineHandle(PipelineHandle&&) noexcept = default;
  PipelineHandle& operator=(PipelineHandle other) noexcept {
    pipeline_.swap(other.pipeline_);
    return *this;
  }
  ~PipelineHandle() = default;

  [[nodiscard]] Pipeline* get() const noexcept { return pipeline_.get(); }

 private:
  struct Delete {
    STRIDEPACK_API void operator()(Pipeline* pipeline) const noexcept;
  };
  std::unique_ptr<Pipeline, Delete> pipeline_;
};

}  // namespace detail

/// A position in the packed stream of `count` items. It keeps its datatype alive, but not the
/// memory. A copy goes on independently. One convertor serves one thread at a time.
class STRIDEPACK_API Convertor {
 public:
  Convertor(const Convertor&) = default;
  Convertor(Convertor&&) noexcept = default;
  /// Changes nothing if it throws.
  Convertor& operator=(const Convertor& other) { return *this = Convertor(other); }
  Convertor& operator=(Convertor&&) noexcept = default;
  ~Convertor() = default;

  /// The length of the whole stream, in bytes.
  [[nodiscard]] std::int64_t size() const noexcept { return size_; }
  [[nodiscard]] std::int64_t position() const noexcept { return position_; }
  [[nodiscard]] bool done() const noexcept { return position_ == size_; }
  /// What the stream holds before `position()`.
  [[nodiscard]] Counts counts() const;

  /// Goes to any byte from 0 to `size()`. An element that is split between fragments is written to
  /// memory once all of it has arrived, if it has to be decoded, cast or reduced.
  void seek(std::int64_t position);

  /// Starts a new message over the same memory.
  void restart() noexcept;

  /// The CRC-32C of the bytes moved so far. Throws `invalid_argument` unless `Options::checksum`
  /// asked for it and those bytes are the start of the stream, without holes.
  [[nodiscard]] std::uint32_t checksum() const;

  /// Moves nothing, but fills the start of `batch` with the memory of the next bytes of the stream,
  /// at most `max_bytes`, and advances past them. Runs that touch are joined. Returns the filled
  /// part. Throws `invalid_argument` with a checksum, an encoding, a cast or a reduction.
  std::span<iovec> segments(std::span<iovec> batch, std::int64_t max_bytes = INT64_MAX);

 protected:
  Convertor(const Datatype& type, std::int64_t count, const ConstMemory& memory,
            const Options& options, bool packs);

  std::size_t advance(std::byte* fragment, std::int64_t capacity);

 private:
  Datatype type_;
  detail::TypedBuffer buffer_;
  detail::PipelineHandle pipeline_;
  std::int64_t size_;
  std::int64_t position_ = 0;
};

class STRIDEPACK_API Packer : public Convertor {
 public:
  Packer(const Datatype& type, std::int64_t count, const ConstMemory& memory,
         const Options& options = {})
      : Convertor(type, count, memory, options, true) {}
  Packer(const Datatype&, std::int64_t, detail::TemporaryMemory, const Options& = {}) = delete;

  /// Fills `fragment`, or its start if the stream ends first. Returns the bytes written.
  std::size_t pack(Bytes fragment) { return advance(fragment.data(), fragment.size()); }
};

class STRIDEPACK_API Unpacker : public Convertor {
 public:
  Unpacker(const Datatype& type, std::int64_t count, const Memory& memory,
           const Options& options = {})
      : Convertor(type, count, memory, options, false) {}

  /// Consumes `fragment`, or its start if the stream ends first. Returns the bytes read.
  std::size_t unpack(ConstBytes fragment) {
    return advance(const_cast<std::byte*>(fragment.data()), fragment.size());
  }
};

}  // namespace stridepack
