// Encoding and reducing one element at a time, as sections 15.5.2 and 6.9 of MPI 4.1 define them.
// No pointer needs to be aligned.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "stridepack/datatype.hpp"
#include "stridepack/options.hpp"
#include "support/random.hpp"

namespace stridepack::support {

/// Bit by bit.
std::uint32_t crc32c(std::span<const std::byte> bytes);

std::int64_t encoded_size(Basic basic, Encoding encoding);
/// The value must fit.
void encode(Basic basic, Encoding encoding, const std::byte* native, std::byte* encoded);
void decode(Basic basic, Encoding encoding, const std::byte* encoded, std::byte* native);

bool is_integer(Basic basic);
bool takes_pairs(Reduction reduction);
/// For `minloc` and `maxloc`, whether it may be the value of a pair.
bool allows(Reduction reduction, Basic basic);

/// For a reduction that takes no pairs.
void reduce(Reduction reduction, Basic basic, const std::byte* incoming, std::byte* target);

struct Pair {
  const std::byte* value;
  const std::byte* index;
};

/// Whether `minloc` or `maxloc` takes the incoming pair.
bool replaces(Reduction reduction, Basic value, Basic index, Pair incoming, Pair target);

/// Clears what arithmetic leaves open: which NaN it gives, and the padding of a `long double`.
void normalise(Basic basic, std::byte* element);

/// A value that fits `encoding`, and whose reduction with another has one right result.
void fill_element(Random& random, Basic basic, Encoding encoding, Reduction reduction,
                  std::byte* element);
/// One of a few small numbers.
void fill_index(Random& random, Basic basic, std::byte* element);

}  // namespace stridepack::support
