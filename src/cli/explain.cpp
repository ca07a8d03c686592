#include "stridepack/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "base/wording.hpp"
#include "commands.hpp"
#include "json_report.hpp"
#include "layout.hpp"
#include "listing.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/instruction_set.hpp"
#include "stridepack/notation.hpp"
#include "stridepack/picture.hpp"

namespace stridepack::cli {
namespace {

constexpr int cells_per_row = 64;
constexpr int picture_rows = 4;
constexpr std::size_t longest_layout = 400;
/// A longer program shows only its first and last lines.
constexpr std::size_t head_lines = 32;
constexpr std::size_t tail_lines = 8;

struct Report {
  std::string layout;
  /// One item's numbers, under their names in the JSON.
  std::vector<std::pair<const char*, std::int64_t>> item;
  std::int64_t count;
  std::int64_t packed_size;
  std::string instruction_set;
  std::vector<ExplainedDescriptor> program;
  Coverage coverage;
};

Report make_report(const Datatype& type, std::int64_t count) {
  return {.layout = to_string(type),
          .item = {{"size", type.size()},
                   {"elements", type.elements()},
                   {"alignment", type.alignment()},
                   {"lb", type.lb()},
                   {"ub", type.ub()},
                   {"extent", type.extent()},
                   {"true_lb", type.true_lb()},
                   {"true_ub", type.true_ub()},
                   {"true_extent", type.true_extent()}},
          .count = count,
          .packed_size = packed_size(type, count),
          .instruction_set = instruction_set(),
          .program = explain(type, count),
          .coverage = coverage(type, count, cells_per_row * picture_rows)};
}

std::string indented(const ExplainedDescriptor& descriptor) {
  return std::string(2 * static_cast<std::size_t>(descriptor.depth), ' ') + descriptor.text;
}

std::string kernels(const ExplainedDescriptor& descriptor) {
  if (descriptor.pack_kernel == descriptor.unpack_kernel) return descriptor.pack_kernel;
  return fmt::format("pack: {}; unpack: {}", descriptor.pack_kernel, descriptor.unpack_kernel);
}

void print_program(std::span<const ExplainedDescriptor> program) {
  std::vector<std::pair<std::string, std::string>> lines;
  const auto add = [&](std::span<const ExplainedDescriptor> part) {
    for (const auto& descriptor : part)
      lines.emplace_back(indented(descriptor), kernels(descriptor));
  };
  if (program.size() > head_lines + tail_lines + 1) {
    add(program.first(head_lines));
    lines.emplace_back(
        fmt::format("... {} more, which --json lists", program.size() - head_lines - tail_lines),
        "");
    add(program.last(tail_lines));
  } else {
    add(program);
  }

  std::size_t width = 0;
  for (const auto& [text, kernel] : lines)
    width = std::max(width, kernel.empty() ? 0 : text.size());
  for (const auto& [text, kernel] : lines) {
    if (kernel.empty()) {
      fmt::print("  {}\n", text);
    } else {
      fmt::print("  {:{}}  [{}]\n", text, width, kernel);
    }
  }
}

char cell_symbol(const Coverage& coverage, std::int64_t cell) {
  const std::int64_t used = coverage.used_bytes[cell];
  const std::int64_t room =
      std::min(coverage.cell_bytes, coverage.span_bytes - (cell * coverage.cell_bytes));
  if (used == 0) return '.';
  // An estimate of a full cell is a few percent off, either way.
  const std::int64_t slack = coverage.exact ? 0 : room / 16;
  if (used < room - slack) return '+';
  return used - slack > room ? '!' : '#';
}

void print_picture(const Coverage& coverage) {
  const std::int64_t end = coverage.first_offset + coverage.span_bytes;
  fmt::print("\nbytes used from offset {} to {}, {} a cell{}\n", coverage.first_offset, end,
             detail::counted(coverage.cell_bytes, "byte"), coverage.exact ? "" : " (estimated)");
  const std::size_t width =
      std::max(fmt::formatted_size("{}", coverage.first_offset), fmt::formatted_size("{}", end));
  const std::int64_t cells = std::ssize(coverage.used_bytes);
  for (std::int64_t first = 0; first < cells; first += cells_per_row) {
    std::string row;
    for (std::int64_t cell = first; cell < std::min(cells, first + cells_per_row); ++cell) {
      row += cell_symbol(coverage, cell);
    }
    fmt::print("  {:>{}}  {}\n", coverage.first_offset + (first * coverage.cell_bytes), width, row);
  }
  fmt::print("  # used   + partly used   . unused   ! used more than once\n");
}

void print_text(const Report& report) {
  fmt::print("{:.{}}{}\n\none item\n", report.layout, longest_layout,
             report.layout.size() > longest_layout ? " ..." : "");
  for (const auto& [name, value] : report.item) fmt::print("  {:<12} {}\n", name, value);
  fmt::print("\nprogram for {}: {} packed, {}, instruction set {}\n",
             detail::counted(report.count, "item"), detail::counted(report.packed_size, "byte"),
             detail::counted(std::ssize(report.program), "descriptor"), report.instruction_set);
  print_program(report.program);
  if (report.packed_size != 0) print_picture(report.coverage);
}

void print_json(const Report& report) {
  JsonReport json;
  json.add("layout", report.layout);
  for (const auto& [name, value] : report.item) json.add(name, value);
  json.add("count", report.count);
  json.add("packed_size", report.packed_size);
  json.add("instruction_set", report.instruction_set);
  json.add("coverage", {{"first_offset", report.coverage.first_offset},
                        {"span_bytes", report.coverage.span_bytes},
                        {"cell_bytes", report.coverage.cell_bytes},
                        {"exact", report.coverage.exact},
                        {"used_bytes", report.coverage.used_bytes}});
  json.add("descriptors", report.program.size());
  json.add_list("program", report.program, [](const ExplainedDescriptor& descriptor) {
    return Json{{"depth", descriptor.depth},
                {"text", descriptor.text},
                {"pack_kernel", descriptor.pack_kernel},
                {"unpack_kernel", descriptor.unpack_kernel}};
  });
  JsonReport::finish();
}

}  // namespace

void run_explain(const ExplainArguments& arguments) {
  if (names_tensor_file(arguments.layout)) {
    if (arguments.count != 1 || arguments.svg) {
      throw std::runtime_error(fmt::format("{} is for a layout, not a tensor file{}",
                                           arguments.svg ? "--svg" : "--count",
                                           layout_file_hint(arguments.layout)));
    }
    return list_tensors(arguments.layout, arguments.json);
  }
  const std::string& text = arguments.layout;
  const bool may_be_path = text.find_first_of("(#=;\n") == std::string::npos;
  const Datatype type =
      read_layout(text, may_be_path ? "\nThere is no file or folder of that name either" : "");
  if (std::error_code missing; !text.starts_with('@') && std::filesystem::exists(text, missing)) {
    fmt::print(stderr, "stridepack: {0} is read as a layout. For the file or folder, write ./{0}\n",
               text);
  }
  if (arguments.svg) return fmt::print("{}", to_svg(type, arguments.count));
  const Report report = make_report(type, arguments.count);
  if (arguments.json) {
    print_json(report);
  } else {
    print_text(report);
  }
}

}  // namespace stridepack::cli
