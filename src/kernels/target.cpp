#define STRIDEPACK_WITH_AVX512
#include "kernels/target.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/fail.hpp"
#include "base/spelling.hpp"
#include "stridepack/instruction_set.hpp"

namespace stridepack {
namespace {

/// Zero until a target is chosen.
constinit std::atomic<std::int64_t> current_target = 0;

using detail::lower_case;

std::string target_name(std::int64_t target) {
  return target == HWY_AVX3_DL ? "avx512" : lower_case(hwy::TargetName(target));
}

/// Best first. The compiler's baseline always runs, though Highway 1.0.3 denies NEON to a
/// processor without AES, which no kernel uses.
std::vector<std::int64_t> usable_targets() {
  std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  if (targets.empty()) targets.push_back(HWY_STATIC_TARGET);
  return targets;
}

std::int64_t named_target(std::string_view name, const char* source) {
  for (const std::int64_t target : usable_targets()) {
    if (target_name(target) == lower_case(name)) return target;
  }
  detail::fail(ErrorCode::invalid_argument, "{} \"{}\" is not available here; choose from {}",
               source, name, fmt::to_string(fmt::join(instruction_sets(), ", ")));
}

}  // namespace

std::int64_t detail::chosen_target() {
  std::int64_t current = current_target.load();
  if (current != 0) return current;
  const char* name = std::getenv("STRIDEPACK_ISA");
  const std::int64_t initial = name != nullptr && *name != '\0'
                                   ? named_target(name, "STRIDEPACK_ISA: the instruction set")
                                   : usable_targets().front();
  return current_target.compare_exchange_strong(current, initial) ? initial : current;
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  std::ranges::transform(usable_targets(), std::back_inserter(names), target_name);
  return names;
}

std::string instruction_set() { return target_name(detail::chosen_target()); }

void use_instruction_set(std::string_view name) {
  current_target = named_target(name, "the instruction set");
}

}  // namespace stridepack
