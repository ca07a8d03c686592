// Random decompositions of a global array, with what each rank must end with, cell by cell.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "stridepack/field.hpp"
#include "support/random.hpp"

namespace stridepack::support {

/// Elements of up to 64 bits in random bytes, in a random order, with gaps and reversed axes.
class RandomArray {
 public:
  RandomArray(Random& random, Format format, const Shape& shape);

  [[nodiscard]] View view() { return {bytes, layout}; }
  /// The stored bits.
  [[nodiscard]] std::uint64_t get(const Shape& index) const;
  void set(const Shape& index, std::uint64_t value);

  Layout layout;
  std::vector<std::byte> bytes;

 private:
  [[nodiscard]] std::int64_t first_bit(const Shape& index) const;
};

/// One rank's part. The ranks of a job give the same seed.
struct RandomHalo {
  RandomHalo(std::uint64_t seed, int ranks, int rank);

  [[nodiscard]] std::vector<Field> fields();

  std::vector<int> grid;
  std::vector<int> periodic;
  HaloOptions options;
  bool accumulates = false;  ///< Whether the step goes backwards.
  std::vector<FieldOptions> field_options;
  std::vector<RandomArray> arrays;
  std::vector<RandomArray> expected;

  /// Whether all bytes are as expected, with the gaps.
  [[nodiscard]] bool is_right() const;
};

struct RandomRedistribution {
  RandomRedistribution(std::uint64_t seed, int ranks, int rank);

  struct Side {
    Shape origin;
    RandomArray array;
  };

  std::vector<Side> sides;  ///< What it has, and what it wants.
  std::vector<std::byte> expected;
  /// What all ranks must be told, if a source is out of place.
  std::string fault;
};

}  // namespace stridepack::support
