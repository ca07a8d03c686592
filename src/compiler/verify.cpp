// The rules that parts and programs keep. Breaking one is a fault in the compiler.
#include <fmt/format.h>

#include <stdexcept>

#include "compiler/compiler.hpp"
#include "compiler/passes.hpp"
#include "datatype/predefined.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

void require(bool holds, const char* subject, const char* rule) {
  if (!holds) throw std::logic_error(fmt::format("{}: {}", subject, rule));
}

/// The offset of the last byte that a part packs.
int64_t last_byte(const Part& part) {
  const int64_t entry = part.offsets ? part.offsets->size() - 1 : 0;
  const int64_t unit = part.offsets
                           ? (*part.offsets)[entry] + (part.length(entry) - 1) * part.stride_bytes
                           : (part.units - 1) * part.stride_bytes;
  return part.displacement_bytes +
         (unit + (part.body ? last_byte(part.body->parts.back()) : part.unit_bytes - 1));
}

void verify_table(const Program& program, const Descriptor& d) {
  const ProgramView view = program.view();
  const int64_t size = d.form == Form::ragged ? 2 * d.entries + 1 : d.entries;
  const int64_t available = d.wide ? std::ssize(program.wide) : std::ssize(program.narrow);
  require(d.entries > 0 && d.table >= 0 && d.table + size <= available, "table", "out of range");
  require(view.entry(d, 0) == 0, "table", "the first offset is not 0");
  if (d.form == Form::list) {
    require(d.entries == d.units, "list", "entries and units differ");
    return;
  }
  require(d.op == Op::loop || d.stride_bytes == d.unit_bytes, "ragged elem", "units don't touch");
  require(view.run_start(d, 0) == 0 && view.run_start(d, d.entries) == d.units, "ragged table",
          "the runs don't cover the units");
  for (int64_t run = 0; run < d.entries; ++run) {
    require(view.run_start(d, run) < view.run_start(d, run + 1), "ragged table", "an empty run");
  }
}

void verify_descriptor(const Program& program, const Descriptor& d, const Descriptor* limit) {
  require(d.op != Op::end_loop && d.length >= 1 && d.length <= limit - &d, "descriptor",
          "it runs past its body");
  require(d.units > 0 && d.unit_bytes > 0, "descriptor", "it is empty");
  if (d.form != Form::strided) verify_table(program, d);
  if (d.op == Op::elem) {
    require(d.length == 1 && d.unit_bytes % facts(d.basic).size == 0, "elem", "a broken element");
    return;
  }
  require(d.length > 2 && d.end_loop()->op == Op::end_loop, "loop", "it has no body or no end");
  require(d.body()->displacement_bytes == 0, "loop", "a trip doesn't start at its origin");
  int64_t position = 0;
  int64_t index = 0;
  for (const Descriptor* member = d.body(); member != d.end_loop(); member = member->next()) {
    verify_descriptor(program, *member, d.end_loop());
    require(member->before_bytes == position, "member", "wrong count of bytes before it");
    require(index < d.members() && &program.view().member(d, index) == member, "end_loop",
            "wrong table of members");
    position += member->bytes();
    ++index;
  }
  require(position == d.unit_bytes && index == d.members(), "loop", "it differs from its body");
}

}  // namespace

void verify_rewrite(const char* pass, const Part& before, const Part& after) {
  require(after.bytes() == before.bytes(), pass, "the size changed");
  require(after.displacement_bytes == before.displacement_bytes, pass, "the first byte moved");
  require(last_byte(after) == last_byte(before), pass, "the last byte moved");
  if (after.offsets) {
    int64_t units = 0;
    for (int64_t i = 0; i < after.offsets->size(); ++i) units += after.length(i);
    require(units == after.units && (*after.offsets)[0] == 0, pass, "the list is inconsistent");
  }
  if (!after.body) return;
  for (const Part& member : after.body->parts) {
    require(member.simplified && !member.empty(), pass, "the body is not simplified");
  }
}

void verify(const Program& program) {
  if (program.descriptors.empty()) return;
  const Descriptor& root = program.descriptors.front();
  require(root.length == std::ssize(program.descriptors), "root", "it doesn't cover the program");
  verify_descriptor(program, root, root.next());
}

}  // namespace stridepack::detail
