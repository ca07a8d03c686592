// The files that a command line names, which may be standard streams and pipes.
#pragma once

#include <cstdint>
#include <string>

#include "files/input_file.hpp"

namespace stridepack::cli {

using detail::File;
using detail::FileName;
using detail::InputFile;

/// For reading. The path "-" is standard input.
File open_input(const std::string& path);

/// A nameless temporary file, with random access and the name of `source`, that holds its next
/// `most_bytes` or fewer.
File spool(File& source, std::int64_t most_bytes);

/// Whether `other` is the status of `file`, and that stores its bytes.
bool is_same_store(const File& file, const struct stat& other);

/// Whether `path` leads to the file or pipe that standard output writes to.
bool is_standard_output(const std::string& path);

}  // namespace stridepack::cli
