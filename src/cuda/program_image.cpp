#include "cuda/program_image.hpp"

#include <map>
#include <span>
#include <tuple>

namespace stridepack::detail::gpu {
namespace {

/// A body with no more words than this for each descriptor becomes a list of its words.
constexpr int64_t max_listed_words = 32;

/// Of a position in one trip.
int64_t offset_in_body(const ProgramView& program, const Descriptor& loop, int64_t position) {
  const Descriptor& d = find_member(program, loop, position);
  position -= d.before_bytes;
  const int64_t within = position % d.unit_bytes;
  return d.displacement_bytes + unit_offset(program, d, position / d.unit_bytes) +
         (d.op == Op::elem ? within : offset_in_body(program, d, within));
}

template <class Index>
class ImageBuilder {
 public:
  ImageBuilder(const Program& program, uint32_t word_bytes)
      : program_(program.view()), word_bytes_(word_bytes), nodes_(1) {
    fill(0, *program_.root);
    nodes_.front().displacement_bytes = 0;
  }

  [[nodiscard]] ProgramImage image() const {
    const auto nodes = std::as_bytes(std::span(nodes_));
    const auto tables = std::as_bytes(std::span(tables_));
    ProgramImage image{{nodes.begin(), nodes.end()}, nodes.size()};
    image.bytes.insert(image.bytes.end(), tables.begin(), tables.end());
    return image;
  }

 private:
  using Node = ProgramNode<Index>;

  static Node node_of(const Descriptor& d) {
    return {.by_unit = Divisor<Index>(d.unit_bytes),
            .unit_bytes = static_cast<Index>(d.unit_bytes),
            .stride_bytes = static_cast<Index>(d.form == Form::list ? 0 : d.stride_bytes),
            .displacement_bytes = static_cast<Index>(d.displacement_bytes),
            .before_bytes = static_cast<Index>(d.before_bytes),
            .bytes = static_cast<Index>(d.bytes()),
            .form = d.form};
  }

  void fill(std::size_t index, const Descriptor& d) {
    Node node = node_of(d);
    if (d.form != Form::strided) add_table(node, d);
    if (d.op == Op::loop) {
      const bool lists_words = d.unit_bytes / word_bytes_ <= max_listed_words * d.length;
      node.first_member = static_cast<uint32_t>(nodes_.size());
      node.members = lists_words ? 1 : static_cast<uint32_t>(d.members());
      nodes_.resize(nodes_.size() + node.members);
      if (lists_words) {
        nodes_.back() = word_list(d);
      } else {
        const Descriptor* member = d.body();
        for (uint32_t i = 0; i < node.members; ++i, member = member->next()) {
          fill(node.first_member + i, *member);
        }
      }
    }
    nodes_[index] = node;
  }

  Node word_list(const Descriptor& loop) {
    Node node = node_of({.form = Form::list, .unit_bytes = word_bytes_});
    node.table = tables_.size();
    for (int64_t position = 0; position < loop.unit_bytes; position += word_bytes_) {
      append(offset_in_body(program_, loop, position));
    }
    return node;
  }

  /// Descriptors that share a table and a stride share it here too.
  void add_table(Node& node, const Descriptor& d) {
    const auto [known, fresh] =
        starts_.try_emplace({d.wide, d.table, d.stride_bytes}, tables_.size());
    node.table = known->second;
    if (d.form == Form::list) {
      for (int64_t i = 0; fresh && i < d.entries; ++i) append(program_.entry(d, i));
      return;
    }
    // The guide has up to an entry for each run.
    node.runs = static_cast<Index>(d.entries);
    node.guide_shift =
        static_cast<std::uint8_t>(std::bit_width(static_cast<uint64_t>(d.units / d.entries)));
    if (!fresh) return;
    for (int64_t run = 0; run < d.entries; ++run) {
      const uint64_t start = program_.run_start(d, run);
      append(program_.entry(d, run) - start * d.stride_bytes);
      append(start);
    }
    const std::size_t guide = tables_.size();
    for (Index run = 0; run < node.runs; ++run) {
      const int64_t last_unit = program_.run_start(d, run + 1) - 1;
      tables_.resize(guide + (last_unit >> node.guide_shift) + 1, run);
    }
    append(d.entries - 1);
  }

  void append(uint64_t entry) { tables_.push_back(static_cast<Index>(entry)); }

  ProgramView program_;
  uint32_t word_bytes_;
  std::vector<Node> nodes_;
  std::vector<Index> tables_;
  std::map<std::tuple<bool, int64_t, int64_t>, uint64_t> starts_;
};

}  // namespace

uint32_t widest_word(const Program& program) {
  struct TableBits {
    uint64_t offsets = 0;
    uint64_t run_starts = 0;
  };
  const ProgramView view = program.view();
  std::map<std::pair<bool, int64_t>, TableBits> tables;
  uint64_t bits = 0;
  for (const Descriptor& d : program.descriptors) {
    if (d.op == Op::end_loop) continue;
    TableBits table;
    if (d.form != Form::strided) {
      const auto [known, fresh] = tables.try_emplace({d.wide, d.table});
      for (int64_t i = 0; fresh && i < d.entries; ++i) {
        known->second.offsets |= view.entry(d, i);
        if (d.form == Form::ragged) known->second.run_starts |= view.run_start(d, i + 1);
      }
      table = known->second;
    }
    bits |= table.offsets;
    if (&d != view.root) bits |= d.displacement_bytes;
    if (d.op == Op::elem && d.form == Form::ragged) {
      // Its units touch, so a word may hold several.
      bits |= table.run_starts * d.unit_bytes;
    } else {
      bits |= d.unit_bytes;
      if (d.form != Form::list && d.units > 1) bits |= d.stride_bytes;
    }
  }
  return widest_word(bits);
}

template <class Index>
ProgramImage program_image(const Program& program, uint32_t word_bytes) {
  return ImageBuilder<Index>(program, word_bytes).image();
}

template ProgramImage program_image<uint32_t>(const Program&, uint32_t);
template ProgramImage program_image<uint64_t>(const Program&, uint32_t);

}  // namespace stridepack::detail::gpu
