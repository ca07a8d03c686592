// The parts of Open MPI's private structs that are read, as 4.1 and 5.0 lay them out without
// debugging. Few installations have the headers, so tests compare these with them where they exist.
#pragma once

#include <sys/uio.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace stridepack::mpi::preload::opal {

struct Class {
  const char* name;
  const Class* parent;
  void (*construct)(void*);
  void (*destruct)(void*);
  int initialized;
  int depth;
  void* constructors;
  void* destructors;
  std::size_t object_bytes;
};

struct Object {
  const Class* type;
  std::int32_t references;
};

/// An elem is `count` blocks of `blocklen` elements. A loop is followed by its body and its end.
struct Descriptor {
  static constexpr std::uint16_t loop = 0;
  static constexpr std::uint16_t end_loop = 1;

  [[nodiscard]] bool is_elem() const { return type > end_loop; }

  // For a loop:
  [[nodiscard]] std::span<const Descriptor> body() const { return {this + 1, count - 1}; }
  [[nodiscard]] std::int64_t trips() const {
    return std::bit_cast<std::array<std::uint32_t, 2>>(blocklen)[0];
  }
  [[nodiscard]] std::int64_t trip_stride_bytes() const { return displacement_bytes; }

  /// From this one to the next in the same body.
  [[nodiscard]] std::size_t length() const { return type == loop ? count + std::size_t{1} : 1; }

  std::uint16_t flags;
  std::uint16_t type;
  std::uint32_t count;
  std::int64_t blocklen;
  std::int64_t stride_bytes;
  std::int64_t displacement_bytes;
};

struct Description {
  [[nodiscard]] std::span<const Descriptor> descriptors() const { return {first, used}; }

  std::size_t capacity;
  std::size_t used;
  const Descriptor* first;
};

/// An `MPI_Datatype` points to one.
struct Type {
  /// An item is one block.
  static constexpr std::uint16_t contiguous = 0x10;
  /// So are any number of items.
  static constexpr std::uint16_t no_gaps = 0x20;

  Object object;
  std::uint16_t flags;
  std::uint16_t id;
  std::uint32_t elements_used;
  std::int64_t size;
  std::int64_t true_lb;
  std::int64_t true_ub;
  std::int64_t lb;
  std::int64_t ub;
  std::size_t elements;
  std::uint32_t alignment;
  std::uint32_t loops;
  std::array<char, 64> name;
  Description as_built;
  Description optimised;
  void* element_counts;
};

struct Convertor;
using Advance = std::int32_t(Convertor*, iovec* fragments, std::uint32_t* count,
                             std::size_t* bytes);

struct Convertor {
  static constexpr std::uint32_t receives = 0x20000;
  static constexpr std::uint32_t sends = 0x40000;
  static constexpr std::uint32_t homogeneous = 0x80000;
  /// The data is one block, so `advance` is never called.
  static constexpr std::uint32_t no_op = 0x100000;
  static constexpr std::uint32_t with_checksum = 0x200000;
  static constexpr std::uint32_t accelerator = 0x400000 | 0x10000000;
  static constexpr std::uint32_t completed = 0x8000000;
  /// Without and with support for accelerators, whose fields come last.
  static constexpr std::array<std::size_t, 2> sizes = {264, 280};

  Object object;
  std::uint32_t remote_architecture;
  std::uint32_t flags;
  std::int64_t size;
  std::int64_t remote_size;
  const Type* type;
  const Description* description;
  std::int64_t count;
  std::uint32_t stack_size;
  void* buffer;
  void* stack;
  Advance* advance;
  void* master;
  std::uint32_t stack_position;
  std::size_t partial_bytes;
  std::int64_t position;
};

}  // namespace stridepack::mpi::preload::opal
