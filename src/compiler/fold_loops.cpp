#include "compiler/passes.hpp"

namespace stridepack::detail {

bool fold_loops(Part& part) {
  const Part* member = part.only_member();
  if (member == nullptr || !member->is_block()) return false;
  if (part.form() == Form::ragged && part.stride_bytes != part.unit_bytes) return false;
  part.basic = member->basic;
  part.body = nullptr;
  return true;
}

}  // namespace stridepack::detail
