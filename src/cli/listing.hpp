// What `explain` shows of a tensor file.
#pragma once

#include <string>

namespace stridepack::cli {

/// Whether an argument that may be a layout is meant as a file. Valid notation never is.
bool names_tensor_file(const std::string& argument);

void list_tensors(const std::string& path, bool json);

}  // namespace stridepack::cli
