#include "stridepack/explain.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "compiler/reach.hpp"
#include "engine/plan.hpp"
#include "engine/sample.hpp"
#include "program/walk.hpp"

namespace stridepack {
namespace {

using namespace detail;
using std::int64_t;

/// Coverage visits this many blocks, or else samples as many bytes.
constexpr int64_t max_visits = int64_t{1} << 20;

std::string kernel_name(const BoundProgram& program, const Descriptor& d, int64_t units) {
  const Kernel* kernel = program.kernel(d);
  return kernel != nullptr ? kernel->name(units) : "";
}

void add_block(Coverage& coverage, int64_t offset, int64_t bytes) {
  for (int64_t at = offset - coverage.first_offset; bytes > 0;) {
    const int64_t in_cell = std::min(bytes, coverage.cell_bytes - at % coverage.cell_bytes);
    coverage.used_bytes[at / coverage.cell_bytes] += in_cell;
    at += in_cell;
    bytes -= in_cell;
  }
}

}  // namespace

std::vector<ExplainedDescriptor> explain(const Datatype& type, int64_t count) {
  const int64_t size = packed_size(type, count);
  if (size == 0) return {};
  const Plan& plan = Plan::of(type, count);
  const Program& program = plan.program();

  std::vector<ExplainedDescriptor> lines;
  int depth = 0;
  for (const Descriptor& d : program.descriptors) {
    Descriptor shown = d;
    if (lines.empty()) {
      // The root of a repeated plan goes on far past `count` items.
      shown.unit_bytes = std::min(d.unit_bytes, size);
      shown.units = size / shown.unit_bytes;
    }
    depth -= d.op == Op::end_loop ? 1 : 0;
    lines.push_back({depth, dump(program.view(), shown),
                     kernel_name(plan.for_pack(), d, shown.units),
                     kernel_name(plan.for_cached_unpack(), d, shown.units)});
    depth += d.op == Op::loop ? 1 : 0;
  }
  return lines;
}

int64_t mean_block_bytes(const Datatype& type, int64_t count) {
  const int64_t size = footprint(type, count).size;
  return size == 0 ? 0 : std::min(size, Plan::of(type, count).mean_block_bytes());
}

Coverage coverage(const Datatype& type, int64_t count, int max_cells) {
  require_positive(max_cells, "max_cells");
  const auto [size, data] = footprint(type, count);
  Coverage result;
  if (size == 0) return result;
  result.first_offset = data.low;
  result.span_bytes = length(data);
  result.cell_bytes = divide_up(result.span_bytes, max_cells);
  result.used_bytes.resize(divide_up(result.span_bytes, result.cell_bytes));

  const ProgramView program = Plan::of(type, count).program().view();
  int64_t visits = 0;
  result.exact = for_each_block(program, 0, size, [&](int64_t offset, int64_t bytes) {
    add_block(result, offset, bytes);
    return ++visits <= max_visits;
  });
  if (!result.exact) {
    std::ranges::fill(result.used_bytes, 0);
    for_each_sample(program, size, max_visits, [&](int64_t offset, Piece share) {
      result.used_bytes[(offset - result.first_offset) / result.cell_bytes] += share.length;
    });
  }
  return result;
}

}  // namespace stridepack
