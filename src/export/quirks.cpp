#include "export/quirks.hpp"

#include <algorithm>
#include <unordered_map>
#include <variant>

namespace stridepack::detail {
namespace {

using std::int64_t;

/// All of a derived type's own distances, ORed, so that a power of two divides each of them if it
/// divides the result.
int64_t distance_bits(const Node& node) {
  int64_t bits = node.extent;
  if (const auto* nest = std::get_if<Nest>(&node.shape)) {
    for (const Level& level : nest->levels) {
      bits |= level.displacement_bytes | level.stride_bytes | level.step_bytes;
    }
    return bits;
  }
  const auto& blocks = std::get<Blocks>(node.shape);
  for (int64_t block = 0; block < blocks.count(); ++block) {
    if (holds_data(blocks, block)) bits |= blocks.displacement_bytes(block);
  }
  return bits;
}

class ElementSearch {
 public:
  explicit ElementSearch(bool open_mpi) : open_mpi_(open_mpi) {}

  /// Returns the size of the largest complex number in `type`, or 0.
  int64_t visit(const Datatype& type) {
    if (type.constructor() == Constructor::predefined) return visit_element(type);
    if (type.size() == 0) return 0;
    if (const auto seen = seen_.find(&type.node()); seen != seen_.end()) return seen->second;
    int64_t complex_size = 0;
    for (const Datatype& part : children(type.node().shape)) {
      complex_size = std::max(complex_size, visit(part));
    }
    if (open_mpi_) {
      const int64_t distances = distance_bits(type.node());
      found.off_grid_complex |= complex_size != 0 && distances % complex_size != 0;
      found.unaligned |= distances % type.alignment() != 0;
    }
    return seen_[&type.node()] = complex_size;
  }

  ElementQuirks found;

 private:
  int64_t visit_element(const Datatype& type) {
    const Basic basic = type.basic();
    found.wide_reals = found.wide_reals || basic == Basic::long_double ||
                       basic == Basic::long_double_complex || basic == Basic::float128;
    // Only complex numbers are less aligned than they are long.
    return type.size() > type.alignment() ? type.size() : 0;
  }

  bool open_mpi_;
  std::unordered_map<const Node*, int64_t> seen_;
};

}  // namespace

MpiHost identify_mpi_host(std::string_view library_version) {
  const bool open_mpi = library_version.find("Open MPI") != std::string_view::npos;
  constexpr std::string_view mpich = "MPICH Version:";
  const std::size_t number = library_version.find_first_not_of(" \t", mpich.size());
  const bool mpich_5 = library_version.starts_with(mpich) && number != std::string_view::npos &&
                       library_version.substr(number).starts_with("5.");
  return {.open_mpi = open_mpi,
          .rounds_strides = open_mpi && !library_version.starts_with("Open MPI v4."),
          .reads_size_in_handle = !open_mpi && !mpich_5,
          .confuses_stride_units = library_version.starts_with("Intel(R) MPI")};
}

ElementQuirks element_quirks(const Datatype& type, bool open_mpi) {
  ElementSearch search(open_mpi);
  search.visit(type);
  return search.found;
}

}  // namespace stridepack::detail
