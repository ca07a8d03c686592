#include "export/expansion.hpp"

#include <cstdint>
#include <unordered_map>
#include <variant>

#include "base/fail.hpp"
#include "datatype/node.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack::detail {
namespace {

class CopyCounter {
 public:
  double count(const Datatype& type) {
    if (type.size() == 0) return 0;
    if (type.constructor() == Constructor::predefined) return 1;
    if (const auto found = counts_.find(&type.node()); found != counts_.end()) return found->second;
    double copies = 0;
    if (const auto* nest = std::get_if<Nest>(&type.node().shape)) {
      copies = count(nest->type);
      for (const Level& level : nest->levels) {
        if (level.tail != 0) copies *= 2;
        if (level.stride_bytes == -1 || level.step_bytes == -1) copies *= 3;
      }
    } else {
      const auto& blocks = std::get<Blocks>(type.node().shape);
      listed += static_cast<double>(blocks.count());
      for (std::int64_t block = 0; block < blocks.count(); ++block) {
        if (blocks.blocklen(block) != 0) copies += count(blocks.type(block));
      }
    }
    all_copies += copies;
    return counts_[&type.node()] = copies;
  }

  double listed = 0;
  double all_copies = 0;

 private:
  std::unordered_map<const Node*, double> counts_;
};

}  // namespace

void require_affordable_expansion(const Datatype& type) {
  constexpr double copies_per_listed_block = 16;
  CopyCounter counter;
  counter.count(type);
  if (counter.all_copies > max_descriptors + copies_per_listed_block * counter.listed) {
    fail(ErrorCode::limit, "the MPI library would expand the type's {} blocks to {:.3g}",
         counter.listed, counter.all_copies);
  }
}

}  // namespace stridepack::detail
