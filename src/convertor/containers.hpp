// Whether a typed array holds the elements that a datatype says, for moves that look at values.
//
// Scalars are compared by name, a complex number being two of them. Bytes agree with anything: in
// an array they are "uint8", and in a datatype `byte` or `char`. Each check throws
// `invalid_argument`, and takes options that a convertor has accepted for the type.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "stridepack/datatype.hpp"
#include "stridepack/options.hpp"

namespace stridepack::detail {

/// Whether a move has a cast, an encoding or a reduction. No other is checked.
bool looks_at_values(const Datatype& type, const Options& options);

/// The name by which the scalars of a dtype are compared.
std::string_view scalar_name(Dtype dtype);

/// Adjacent scalars within each element of an array.
struct ScalarRun {
  std::string name;
  bool swapped = false;
  std::int64_t offset_bytes = 0;
  std::int64_t size_bytes = 0;
};

/// What each element of an array holds.
class Contents {
 public:
  explicit Contents(const Format& format);
  /// `element_bytes` is at most 2^31.
  Contents(std::int64_t element_bytes, std::vector<ScalarRun> runs);

  /// The array is the memory of `count` items.
  void require_memory(const Datatype& type, std::int64_t count, std::int64_t origin_bytes,
                      const Options& options) const;
  /// The array holds the packed stream from `begin` to before `end`.
  void require_stream(const Datatype& type, std::int64_t begin, std::int64_t end,
                      const Options& options) const;

 private:
  std::int64_t element_bytes_;
  std::vector<ScalarRun> runs_;  ///< Sorted, and joined where they touch. Empty for mere bytes.
};

/// The memory is a container of `scalar_name`. A type of mixed elements uses it as mere storage.
void require_container(std::string_view scalar_name, const Datatype& type, const Options& options);

}  // namespace stridepack::detail
