// The passes. Each makes one rewrite at the top of a part and says whether it did. None changes
// which bytes are packed, or their order, and each leaves the part's body simplified.
#pragma once

#include "compiler/part.hpp"

namespace stridepack::detail {

/// Removes a loop of one trip around one part, or directly inside another loop.
bool drop_loops(Part& part);
/// Turns a loop over one block into an elem.
bool fold_loops(Part& part);
/// Joins nested loops, or neighbours in a body, that keep to one stride.
bool coalesce_strides(Part& part);
/// Replaces a list, or a factor of it, by strides.
bool recover_strides(Part& part);
/// Joins blocks that touch, and settles between the list and ragged forms.
bool merge_blocks(Part& part);
/// Turns repetition within a body into loops.
bool reroll(Part& part);
/// Puts the parts of short sequences directly into the body that holds them.
bool splice_sequences(Part& part);

/// Throws `std::logic_error` if `pass` broke a rule of `Part` or changed the bytes at either end.
void verify_rewrite(const char* pass, const Part& before, const Part& after);

/// Rewrites a body by joining neighbours. `join(a, b)` returns false, or extends `a` over `b`.
template <class Join>
bool join_neighbours(Part& part, const Join& join) {
  if (!part.body || part.only_member() != nullptr) return false;
  std::vector<Part> joined;
  for (const Part& member : part.body->parts) {
    if (joined.empty() || !join(joined.back(), member)) joined.push_back(member);
  }
  if (joined.size() == part.body->parts.size()) return false;
  set_body(part, std::move(joined));
  return true;
}

}  // namespace stridepack::detail
