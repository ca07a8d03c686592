// The header of a .npy file: a magic string, a version, a length, and a Python dict.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "files/catalogue.hpp"

namespace stridepack::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
/// They hold the length of any header, and every valid header is longer.
inline constexpr std::int64_t npy_prefix_bytes = 12;
inline constexpr std::int64_t max_npy_header_bytes = std::int64_t{4} << 20;

inline bool starts_as_npy(std::string_view start) { return start.starts_with(npy_magic); }
/// The bytes before the data. Throws unless they all lie in the file.
std::int64_t npy_header_size(std::string_view start, std::int64_t file_bytes);
Catalogue parse_npy(std::string_view header);

/// The place of the array in the file. An element without a dtype is an axis of bytes.
Layout npy_layout(const CatalogueEntry& entry);

/// Calls `visit` with the path and the place of each field that has a dtype.
void for_each_field(const CatalogueEntry& entry,
                    const std::function<void(const std::vector<std::string>&, Layout)>& visit);

/// `descr` is a valid literal in ASCII.
std::string npy_header(std::string_view descr, const Shape& shape, Order order);

}  // namespace stridepack::detail
