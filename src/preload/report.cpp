#include "preload/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/wording.hpp"
#include "preload/seam.hpp"
#include "stridepack/explain.hpp"
#include "stridepack/notation.hpp"

namespace stridepack::mpi::preload {
namespace {

using detail::counted;
using detail::Direction;
using std::int64_t;

constinit std::size_t printed_layouts = 10;
/// Later ones share a line.
constexpr std::size_t max_layouts = 10'000;
constexpr std::size_t max_notation_length = 200;

/// In the order of `Outcome`.
constexpr std::array reasons = {
    "",
    "the type was not used enough to repay compiling it",
    "MPI is as fast on blocks this long or this few",
    "it was the first MPI_Pack or MPI_Unpack with that communicator or with MPI_BOTTOM",
    "MPI lists the blocks itself, for one-sided or file access",
    "MPI converts the data, for an accelerator or another kind of machine",
    "MPI reads the type otherwise than the standard",
    "the type holds reals of more than 8 bytes",
    "the type holds complex numbers off the grid of their size",
    "the type holds predefined pairs",
    "a fragment ends inside an element",
    "the type is past a limit",
    "the destination overlaps itself",
    "a buffer may be GPU memory",
    "there was no memory to compile the type",
};
static_assert(reasons.size() == static_cast<std::size_t>(Outcome::out_of_memory) + 1);

struct Total {
  int64_t calls = 0;
  int64_t bytes = 0;
};

}  // namespace

struct ReportLine {
  std::string notation;
  bool contiguous = false;
  std::array<Total, reasons.size()> totals{};
  std::array<std::string, 2> kernels{};  ///< By direction, once it has been served.

  [[nodiscard]] int64_t bytes() const {
    int64_t sum = 0;
    for (const Total& total : totals) sum += total.bytes;
    return sum;
  }
};

namespace {

struct Report {
  std::mutex mutex;
  /// By the hash of the whole notation.
  std::map<std::size_t, ReportLine> lines;
};

/// Never destroyed, since a static object's destructor may finalize MPI.
Report& report() {
  static auto* const instance = new Report();
  return *instance;
}

ReportLine& line_for(const Datatype* type) {
  std::string notation = type != nullptr ? to_string(*type) : "types that could not be read";
  std::ranges::replace(notation, '\n', ' ');
  const std::scoped_lock lock(report().mutex);
  auto& lines = report().lines;
  if (lines.size() >= max_layouts && !lines.contains(std::hash<std::string>()(notation))) {
    notation = "all further layouts";
  }
  ReportLine& line = lines[std::hash<std::string>()(notation)];
  line.contiguous = type != nullptr && type->size() == type->true_extent() &&
                    type->size() == type->extent() && mean_block_bytes(*type) == type->size();
  line.notation = notation.size() <= max_notation_length
                      ? notation
                      : notation.substr(0, max_notation_length / 2) + " ... " +
                            notation.substr(notation.size() - max_notation_length / 2);
  return line;
}

/// Those of the outermost descriptors that have one.
std::string kernels_of(const Datatype& type, Direction direction, int64_t count) {
  std::vector<std::string> names;
  int covered_depth = INT_MAX;
  for (const ExplainedDescriptor& d : explain(type, count)) {
    if (d.depth > covered_depth) continue;
    const std::string& name = direction == Direction::pack ? d.pack_kernel : d.unpack_kernel;
    covered_depth = name.empty() ? INT_MAX : d.depth;
    if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return fmt::format("'{}'", fmt::join(names, "', '"));
}

std::string fate(const ReportLine& line, std::size_t outcome) {
  if (outcome != 0) return fmt::format("left to MPI: {}", reasons[outcome]);
  const auto& [packing, unpacking] = line.kernels;
  if (packing.empty() || unpacking.empty() || packing == unpacking) {
    return "served by " + std::max(packing, unpacking);
  }
  return fmt::format("served by {} to pack and {} to unpack", packing, unpacking);
}

std::string summary(const std::vector<const ReportLine*>& lines) {
  std::array<int64_t, reasons.size()> bytes{};
  int64_t all_bytes = 0;
  for (const ReportLine* line : lines) {
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] += line->totals[i].bytes;
    all_bytes += line->bytes();
  }
  if (bytes[0] != 0) {
    return fmt::format("served {} of the {} bytes that lay in layouts with gaps", bytes[0],
                       all_bytes);
  }
  return fmt::format("nothing was served: {}",
                     all_bytes == 0 ? why_unseen(saw_contiguous)
                                    : reasons[std::ranges::max_element(bytes) - bytes.begin()]);
}

}  // namespace

void start_report() noexcept {
  const char* value = std::getenv("STRIDEPACK_REPORT");
  reporting = value != nullptr && *value != '\0' && std::string_view(value) != "0";
  if (reporting && std::string_view(value) == "all") printed_layouts = SIZE_MAX;
}

void add_to_report(const Datatype* type, std::atomic<ReportLine*>& line,
                   const Moved& moved) noexcept try {
  if (line == nullptr) line = &line_for(type);
  const std::scoped_lock lock(report().mutex);
  ReportLine& layout = *line;
  if (layout.contiguous) return record_contiguous();
  Total& total = layout.totals[static_cast<std::size_t>(moved.outcome)];
  total.calls += moved.position == 0 ? 1 : 0;
  total.bytes += moved.bytes;
  std::string& kernels = layout.kernels[static_cast<int>(moved.direction)];
  if (moved.outcome == Outcome::served && kernels.empty()) {
    kernels = kernels_of(*type, moved.direction, moved.count);
  }
} catch (...) {  // NOLINT(bugprone-empty-catch): the message matters more than its line
}

void print_report(int rank) noexcept try {
  if (!reporting) return;
  const std::scoped_lock lock(report().mutex);
  std::vector<const ReportLine*> lines;
  for (const auto& [hash, line] : report().lines) {
    if (line.bytes() != 0) lines.push_back(&line);
  }
  std::ranges::sort(lines, std::greater(), &ReportLine::bytes);
  const std::string prefix = fmt::format("stridepack: rank {}:", rank);
  std::string text = fmt::format("{} {}\n", prefix, summary(lines));
  for (const ReportLine* line : std::span(lines).first(std::min(lines.size(), printed_layouts))) {
    text += fmt::format("{} {}\n", prefix, line->notation);
    for (std::size_t outcome = 0; outcome < reasons.size(); ++outcome) {
      const auto [calls, bytes] = line->totals[outcome];
      if (bytes == 0) continue;
      text += fmt::format("{}   {}, {} {}\n", prefix, counted(calls, "call"),
                          counted(bytes, "byte"), fate(*line, outcome));
    }
  }
  if (lines.size() > printed_layouts) {
    text += fmt::format("{} and {}\n", prefix,
                        counted(lines.size() - printed_layouts, "smaller layout"));
  }
  std::fputs(text.c_str(), stderr);
} catch (...) {
  std::fputs("stridepack: no memory for the report\n", stderr);
}

}  // namespace stridepack::mpi::preload
