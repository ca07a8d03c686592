// The choice of vector instructions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stridepack/api.h"

namespace stridepack {

/// The instruction sets that have kernels and that this processor runs, best first.
STRIDEPACK_API std::vector<std::string> instruction_sets();

/// The one in use: the best, unless the environment variable STRIDEPACK_ISA or
/// `use_instruction_set` names another. Throws `invalid_argument`, as packing then does, if the
/// variable names one that is not among `instruction_sets()`.
STRIDEPACK_API std::string instruction_set();

/// Chooses the kernels of datatypes that have not been used yet. Letter case is free.
STRIDEPACK_API void use_instruction_set(std::string_view name);

}  // namespace stridepack
