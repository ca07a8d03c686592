// Packing and unpacking, at once or in fragments.
//
// Everything here checks sizes and layouts before it writes a byte. It throws `invalid_argument`
// for a negative count, `overflow` if `count` items do not fit in 64 bits, `limit` if the program
// would be too long, `out_of_bounds` if a buffer is too small, and `overlap` if a destination
// overlaps itself or the packed bytes lie within the true bounds of checked memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "stridepack/api.hpp"
#include "stridepack/datatype.hpp"
#include "stridepack/memory.hpp"

namespace stridepack {

/// The most descriptors that a program may have.
inline constexpr std::int64_t max_descriptors = std::int64_t{1} << 24;

struct Options {
  /// The most threads that one call may use. Small moves stay on the calling thread.
  int threads = 1;
};

/// The bytes that `count` items take in the packed stream.
STRIDEPACK_API std::int64_t packed_size(const Datatype& type, std::int64_t count = 1);

/// What the start of a packed stream holds.
struct Counts {
  std::int64_t items = 0;     ///< Whole items.
  std::int64_t elements = 0;  ///< Whole predefined elements, in whole items and after them.
  bool ends_on_item = true;
  bool ends_on_element = true;

  bool operator==(const Counts&) const = default;
};

/// What a message of `bytes` holds, as `MPI_Get_count` and `MPI_Get_elements` tell.
STRIDEPACK_API Counts counts(const Datatype& type, std::int64_t bytes);

/// Packs `count` items into the start of `packed`, and returns the bytes written.
STRIDEPACK_API std::int64_t pack(const Datatype& type, std::int64_t count,
                                 const ConstMemory& memory, Bytes packed,
                                 const Options& options = {});
inline std::int64_t pack(const Datatype& type, const ConstMemory& memory, Bytes packed,
                         const Options& options = {}) {
  return pack(type, 1, memory, packed, options);
}

/// Unpacks `count` items from the start of `packed`, and returns the bytes read. Gaps in `memory`
/// are never written. A message that may be short needs an `Unpacker`.
STRIDEPACK_API std::int64_t unpack(const Datatype& type, std::int64_t count, ConstBytes packed,
                                   const Memory& memory, const Options& options = {});
inline std::int64_t unpack(const Datatype& type, ConstBytes packed, const Memory& memory,
                           const Options& options = {}) {
  return unpack(type, 1, packed, memory, options);
}

namespace detail {

class Route;

/// A move of `count` items that has passed its checks.
struct Job {
  const Route* route = nullptr;  ///< Null if there is nothing to move.
  std::uintptr_t origin = 0;
  std::int64_t size = 0;
  std::int64_t low = 0;  ///< The true bounds of all items.
  std::int64_t high = 0;
  bool checked = false;
  int threads = 1;
};

}  // namespace detail

/// A position in the packed stream of `count` items. It keeps its datatype alive, but not the
/// memory. A copy goes on independently. One convertor serves one thread at a time.
class STRIDEPACK_API Convertor {
 public:
  /// The length of the whole stream, in bytes.
  [[nodiscard]] std::int64_t size() const noexcept { return job_.size; }
  [[nodiscard]] std::int64_t position() const noexcept { return position_; }
  [[nodiscard]] bool done() const noexcept { return position_ == job_.size; }
  /// What the stream holds before `position()`.
  [[nodiscard]] Counts counts() const { return stridepack::counts(type_, position_); }

  /// Goes to any byte from 0 to `size()`.
  void seek(std::int64_t position);

 protected:
  Convertor(Datatype type, const detail::Job& job) noexcept : type_(std::move(type)), job_(job) {}

  std::size_t advance(std::byte* fragment, std::int64_t capacity);

 private:
  Datatype type_;
  detail::Job job_;
  std::int64_t position_ = 0;
};

class STRIDEPACK_API Packer : public Convertor {
 public:
  Packer(const Datatype& type, std::int64_t count, const ConstMemory& memory,
         const Options& options = {});

  /// Fills `fragment`, or its start if the stream ends first. Returns the bytes written.
  std::size_t pack(Bytes fragment) { return advance(fragment.data(), fragment.size()); }
};

class STRIDEPACK_API Unpacker : public Convertor {
 public:
  Unpacker(const Datatype& type, std::int64_t count, const Memory& memory,
           const Options& options = {});

  /// Consumes `fragment`, or its start if the stream ends first. Returns the bytes read.
  std::size_t unpack(ConstBytes fragment) {
    return advance(const_cast<std::byte*>(fragment.data()), fragment.size());
  }
};

}  // namespace stridepack
