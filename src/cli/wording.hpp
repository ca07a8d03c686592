// Phrases that the reports share.
#pragma once

#include "base/wording.hpp"

namespace stridepack::cli {

using detail::counted;

}  // namespace stridepack::cli
