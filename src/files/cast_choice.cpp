#include "files/cast_choice.hpp"

#include <fmt/ranges.h>

#include "base/fail.hpp"
#include "datatype/dtypes.hpp"
#include "files/messages.hpp"

namespace stridepack::detail {

std::vector<std::string> names_to_cast(const std::vector<std::pair<std::string, Dtype>>& tensors,
                                       Dtype wanted, std::string_view by_name) {
  constexpr std::size_t most_shown = 5;
  const NumberKind kind = facts(wanted).kind;
  const bool exact = kind < NumberKind::real;
  std::vector<std::string> names;
  std::vector<std::string> quantized;
  bool changes = false;
  for (const auto& [tensor, dtype] : tensors) {
    // A checkpoint holds positions and counters beside its weights, and a float would round them.
    if (!exact && (facts(dtype).kind < NumberKind::real || facts(dtype).kind > kind)) continue;
    names.push_back(tensor);
    changes = changes || dtype != wanted;
    if (!exact && bits(dtype) <= 8) {
      quantized.push_back(fmt::format("{} ({})", excerpt(tensor), name(dtype)));
    }
  }
  if (quantized.empty() || !changes) return names;
  if (const std::size_t count = quantized.size(); count > most_shown) {
    quantized.resize(most_shown);
    quantized.back() += fmt::format(" and {} more", count - most_shown);
  }
  fail(ErrorCode::invalid_argument,
       "one dtype is ambiguous among quantized tensors, since it would also cast their codes and "
       "round their scales: {}; give dtypes by name, as in {}",
       fmt::join(quantized, ", "), by_name);
}

}  // namespace stridepack::detail
