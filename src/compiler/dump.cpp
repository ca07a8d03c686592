// Descriptors as text.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

#include "compiler/compiler.hpp"
#include "datatype/predefined.hpp"

namespace stridepack::detail {
namespace {

constexpr std::int64_t max_entries_shown = 6;

/// "4 x int32"
std::string elements(const Descriptor& d, std::int64_t units) {
  return fmt::format("{} x {}", units * d.unit_bytes / facts(d.basic).size, name(d.basic));
}

/// The offsets, each with the size of its run if ragged.
std::string listed_offsets(const ProgramView& program, const Descriptor& d) {
  std::vector<std::string> shown;
  for (std::int64_t i = 0; i < std::min(d.entries, max_entries_shown); ++i) {
    shown.push_back(fmt::to_string(program.entry(d, i)));
    if (d.form != Form::ragged) continue;
    const std::int64_t units = program.run_start(d, i + 1) - program.run_start(d, i);
    shown.back() += ": " + (d.op == Op::elem ? elements(d, units) : fmt::format("{} trips", units));
  }
  if (d.entries > max_entries_shown) shown.emplace_back("...");
  return fmt::format("{} [{}]", d.wide ? "64-bit list" : "list", fmt::join(shown, ", "));
}

std::string repetition(const ProgramView& program, const Descriptor& d) {
  const bool elem = d.op == Op::elem;
  if (d.form == Form::ragged) {
    return elem ? fmt::format("{} blocks, {}", d.entries, listed_offsets(program, d))
                : fmt::format("{} trips in {} runs, stride {}, {}", d.units, d.entries,
                              d.stride_bytes, listed_offsets(program, d));
  }
  if (d.units == 1) return elem ? elements(d, 1) : "once";
  return fmt::format(
      "{} {}, {}", d.units, elem ? "blocks of " + elements(d, 1) : "trips",
      d.form == Form::list ? listed_offsets(program, d) : fmt::format("stride {}", d.stride_bytes));
}

}  // namespace

std::string dump(const ProgramView& program, const Descriptor& d) {
  if (d.op == Op::end_loop) return "end";
  return fmt::format("{} at {}: {}", d.op == Op::elem ? "elem" : "loop", d.displacement_bytes,
                     repetition(program, d));
}

}  // namespace stridepack::detail
