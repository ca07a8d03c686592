// The shapes of the two constructors that cut a piece out of a multi-dimensional array.
#pragma once

#include <cstdint>
#include <span>

#include "datatype/node.hpp"

namespace stridepack::detail {

struct ArrayPiece {
  Nest nest;
  std::int64_t array_bytes = 0;
};

ArrayPiece subarray_piece(const Integers& sizes, const Integers& subsizes, const Integers& starts,
                          Order order, const Datatype& type);

ArrayPiece darray_piece(std::int64_t nprocs, std::int64_t rank, const Integers& gsizes,
                        std::span<const Distribution> distributions, const Integers& dargs,
                        const Integers& psizes, Order order, const Datatype& type);

}  // namespace stridepack::detail
