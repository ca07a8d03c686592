// Typemaps, expanded element by element as chapter 5 of MPI 4.1 defines them. Nothing here asks the
// library for more than the constructor and arguments of a type.
#pragma once

#include <cstdint>
#include <vector>

#include "stridepack/datatype.hpp"

namespace stridepack::support {

std::int64_t size_of(Basic basic);
std::int64_t alignment_of(Basic basic);

struct Typemap {
  struct Entry {
    Basic basic;
    std::int64_t displacement_bytes;

    bool operator==(const Entry&) const = default;
  };

  std::vector<Entry> entries;
  std::vector<std::int64_t> lb_markers;
  std::vector<std::int64_t> ub_markers;

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::int64_t alignment() const;
  [[nodiscard]] std::int64_t lb() const;
  [[nodiscard]] std::int64_t ub() const;
  [[nodiscard]] std::int64_t extent() const { return ub() - lb(); }
  [[nodiscard]] std::int64_t true_lb() const;
  [[nodiscard]] std::int64_t true_ub() const;
};

/// Takes time and memory in proportion to the elements and markers of `type`.
Typemap expand(const Datatype& type);

}  // namespace stridepack::support
