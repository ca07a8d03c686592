#include "cuda/device_program.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

namespace stridepack::detail::gpu {
namespace {

/// A guide has an entry for about this many runs, so it is smaller than their table.
constexpr int64_t runs_per_guide_entry = 4;

/// What is worked out once for a table, however many descriptors share it.
struct TableFacts {
  uint64_t offset_bits = 0;
  uint64_t run_start_bits = 0;
  int64_t guide = 0;
  int guide_shift = 0;
};

TableFacts study_table(const ProgramView& program, const Descriptor& d,
                       std::vector<int64_t>& guides) {
  TableFacts table;
  for (int64_t i = 0; i < d.entries; ++i) table.offset_bits |= program.entry(d, i);
  if (d.form != Form::ragged) return table;
  table.guide = std::ssize(guides);
  const auto units_per_entry =
      static_cast<uint64_t>(d.units / (d.entries / runs_per_guide_entry + 1));
  table.guide_shift = static_cast<int>(std::bit_width(units_per_entry));
  for (int64_t run = 0; run < d.entries; ++run) {
    const int64_t end = program.run_start(d, run + 1);
    table.run_start_bits |= end;
    guides.resize(table.guide + ((end - 1) >> table.guide_shift) + 1, run);
  }
  guides.push_back(d.entries - 1);
  return table;
}

template <class T>
void append_bytes(std::vector<std::byte>& image, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  image.insert(image.end(), bytes.begin(), bytes.end());
}

/// The copy of `values` at `next`, which moves past it.
template <class T>
const T* take_copy(const std::byte*& next, const std::vector<T>& values) {
  return reinterpret_cast<const T*>(std::exchange(next, next + values.size() * sizeof(T)));
}

}  // namespace

DeviceProgram::DeviceProgram(const Program& program) : program_(program) {
  std::map<std::pair<bool, int64_t>, TableFacts> tables;
  shortcuts_.reserve(program.descriptors.size());
  for (const Descriptor& d : program.descriptors) {
    Shortcut& shortcut = shortcuts_.emplace_back();
    if (d.op == Op::end_loop) continue;
    TableFacts table;
    if (d.form != Form::strided) {
      const auto [place, fresh] = tables.try_emplace({d.wide, d.table});
      if (fresh) place->second = study_table(program.view(), d, guides_);
      table = place->second;
    }
    shortcut = {Divisor<uint32_t>(d.unit_bytes), Divisor<uint64_t>(d.unit_bytes), table.guide,
                table.guide_shift};

    alignment_bits_ |= table.offset_bits;
    if (&d != program.descriptors.data()) alignment_bits_ |= d.displacement_bytes;
    if (d.op == Op::elem && d.form == Form::ragged) {
      // Its units touch, so a word may hold several.
      alignment_bits_ |= table.run_start_bits * d.unit_bytes;
    } else {
      alignment_bits_ |= d.unit_bytes;
      if (d.form != Form::list && d.units > 1) alignment_bits_ |= d.stride_bytes;
    }
  }
}

std::shared_ptr<Upload> DeviceProgram::current_upload() const {
  const uint64_t context = runtime::context_id();
  const std::scoped_lock lock(mutex_);
  for (const std::shared_ptr<Upload>& upload : uploads_) {
    if (upload->context() == context && !upload->lost()) return upload;
  }
  std::erase_if(uploads_, [](const auto& upload) { return upload->lost(); });
  // The narrow table comes last, so that all are aligned.
  std::vector<std::byte> image;
  append_bytes(image, program_.descriptors);
  append_bytes(image, shortcuts_);
  append_bytes(image, guides_);
  append_bytes(image, program_.wide);
  append_bytes(image, program_.narrow);
  return uploads_.emplace_back(Upload::make(image));
}

void DeviceProgram::launch(Direction direction, Sides<Address> origins, Range range,
                           const Call& call) const {
  const std::shared_ptr<Upload> upload = current_upload();
  const std::byte* next = upload->data();
  ProgramMap map;
  map.program.root = take_copy(next, program_.descriptors);
  map.shortcuts = take_copy(next, shortcuts_);
  map.guides = take_copy(next, guides_);
  map.program.wide = take_copy(next, program_.wide);
  map.program.narrow = take_copy(next, program_.narrow);
  map.direction = direction;
  Upload::launch(upload, plan_program(map, origins, alignment_bits_, range), call);
}

}  // namespace stridepack::detail::gpu
