// The tiled reader.
#pragma once

#include "files/byte_source.hpp"
#include "stridepack/view_copy.hpp"

namespace stridepack::detail {

/// As `copy`, from the elements of `source` that `stored` describes. There is at least
/// one, and neither side is checked.
void read_unchecked(const ByteSource& source, const Layout& stored, const View& to,
                    const CopyOptions& options = {});

}  // namespace stridepack::detail
