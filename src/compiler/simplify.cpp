#include <algorithm>
#include <array>

#include "compiler/part.hpp"
#include "compiler/passes.hpp"

namespace stridepack::detail {
namespace {

struct Pass {
  const char* name;
  bool (*rewrite)(Part&);
};

// Earlier passes get the first chance again after each rewrite. Strides are recovered before blocks
// merge, which could hide them, and a sequence is spliced only if it does not repeat as a whole.
constexpr std::array passes = {
    Pass{"drop_loops", drop_loops},
    Pass{"fold_loops", fold_loops},
    Pass{"coalesce_strides", coalesce_strides},
    Pass{"recover_strides", recover_strides},
    Pass{"merge_blocks", merge_blocks},
    Pass{"reroll", reroll},
    Pass{"splice_sequences", splice_sequences},
};

bool apply(const Pass& pass, Part& part) {
#ifdef NDEBUG
  return pass.rewrite(part);
#else
  const Part before = part;
  if (!pass.rewrite(part)) return false;
  verify_rewrite(pass.name, before, part);
  return true;
#endif
}

}  // namespace

Part simplify(Part part) {
  while (!part.simplified) {
    if (std::ranges::none_of(passes, [&](const Pass& pass) { return apply(pass, part); })) {
      part.simplified = true;
    }
  }
  require_descriptors(part.descriptors());
  return part;
}

}  // namespace stridepack::detail
