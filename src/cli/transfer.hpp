// What pack and unpack have in common.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "commands.hpp"
#include "file.hpp"
#include "files/mapped_memory.hpp"
#include "kernels/direction.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::cli {

using detail::Direction;
using detail::Mapping;

/// A layout placed in a memory file.
class Transfer {
 public:
  /// Refuses a layout that starts before the file does.
  explicit Transfer(const TransferArguments& arguments);

  [[nodiscard]] const Datatype& type() const { return type_; }
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] std::int64_t packed_bytes() const { return packed_bytes_; }
  /// The shortest memory file that holds the layout.
  [[nodiscard]] std::int64_t memory_bytes() const { return memory_bytes_; }

  void require_fits(const File& memory) const;

  /// Whether the move could end in a `value` error. Call once a convertor has taken the options.
  [[nodiscard]] bool may_refuse_values(Direction direction) const;

  using Visit = std::function<void(std::span<std::byte>)>;

  /// Calls `move` with a buffer for each fragment of the convertor's stream in turn. Small
  /// fragments come in batches, each of which goes to `fill` before and to `drain` after.
  void for_each_fragment(std::string_view activity, const Convertor& convertor,
                         const Mapping& memory, const Visit& move, const Visit& fill = nullptr,
                         const Visit& drain = nullptr) const;

  /// If it was asked for. It goes to standard error where standard output has the data.
  void print_checksum(const Convertor& finished, bool data_on_standard_output) const;

 private:
  Datatype type_;
  Options options_;
  std::int64_t fragment_bytes_;
  std::int64_t packed_bytes_;
  std::int64_t memory_bytes_ = 0;
};

}  // namespace stridepack::cli
