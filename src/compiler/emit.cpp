// Writing a simplified part out as descriptors and tables.
#include <map>
#include <utility>
#include <vector>

#include "compiler/compiler.hpp"
#include "compiler/part.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

template <class Entry>
int64_t append_table(std::vector<Entry>& table, const Part& part) {
  const auto first = std::ssize(table);
  const Integers& offsets = *part.offsets;
  const int64_t entries = offsets.size();
  table.resize(first + (part.lengths ? 2 * entries + 1 : entries));
  Entry* const out = table.data() + first;
  for (int64_t i = 0; i < entries; ++i) out[i] = static_cast<Entry>(offsets[i]);
  if (part.lengths) {
    Entry* const starts = out + entries;
    for (int64_t i = 0; i < entries; ++i) {
      starts[i + 1] = starts[i] + static_cast<Entry>(part.length(i));
    }
  }
  return first;
}

/// A list or a body that appears many times gets one table.
class Emitter {
 public:
  explicit Emitter(Program& program) : program_(program) {}

  void add(const Part& part, int64_t before_bytes) {
    Descriptor d{.op = part.body ? Op::loop : Op::elem,
                 .form = part.form(),
                 .basic = part.basic,
                 .length = static_cast<std::int32_t>(part.descriptors()),
                 .displacement_bytes = part.displacement_bytes,
                 .units = part.units,
                 .unit_bytes = part.unit_bytes,
                 .stride_bytes = part.stride_bytes,
                 .before_bytes = before_bytes};
    if (part.offsets) add_table(d, part);
    program_.descriptors.push_back(d);
    if (!part.body) return;

    int64_t position = 0;
    for (const Part& member : part.body->parts) {
      add(member, position);
      position += member.bytes();
    }
    program_.descriptors.push_back({.op = Op::end_loop,
                                    .before_bytes = position,
                                    .entries = std::ssize(part.body->parts),
                                    .table = member_table(*part.body)});
  }

 private:
  void add_table(Descriptor& d, const Part& part) {
    d.wide = !part.offsets->narrow() || part.units > INT32_MAX;
    d.entries = part.offsets->size();
    const auto [place, fresh] = lists_.try_emplace({part.offsets.get(), part.lengths.get()});
    if (fresh) {
      place->second =
          d.wide ? append_table(program_.wide, part) : append_table(program_.narrow, part);
    }
    d.table = place->second;
  }

  int64_t member_table(const Body& body) {
    const auto [place, fresh] = bodies_.try_emplace(&body, std::ssize(program_.narrow));
    if (fresh) {
      int64_t distance = 1;
      for (const Part& member : body.parts) {
        program_.narrow.push_back(static_cast<std::int32_t>(distance));
        distance += member.descriptors();
      }
    }
    return place->second;
  }

  Program& program_;
  std::map<std::pair<const Integers*, const Integers*>, int64_t> lists_;
  std::map<const Body*, int64_t> bodies_;
};

}  // namespace

Program emit(const Part& root) {
  Program program;
  if (root.empty()) return program;
  program.descriptors.reserve(root.descriptors());
  Emitter(program).add(root, 0);
  program.narrow.shrink_to_fit();
  program.wide.shrink_to_fit();
  return program;
}

}  // namespace stridepack::detail
