// A copy from one file to another, in boxes that pass through memory.
#pragma once

#include <functional>

#include "stridepack/stored_tensor.hpp"
#include "stridepack/view.hpp"

namespace stridepack::detail {

/// Is given a box of the destination, its elements, and its share of the threads.
using PutBox = std::function<void(const Layout& to, const View& from, int threads)>;

/// The same elements, such that reading them in the order of `to` takes few passes over their file.
StoredTensor in_order_of(const StoredTensor& source, const Layout& to);

/// `to` has the source's shape, which is not empty. With `in_order` it has no gaps, and the boxes
/// follow each other in it, on this thread. A `CastError` gets the index in the whole.
void stage_boxes(const StoredTensor& given, const Layout& to, bool in_order, int threads,
                 const Poll& poll, const PutBox& put);

}  // namespace stridepack::detail
