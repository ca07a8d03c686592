// Each member is a .npy file that the `Writer` streams, a box at a time as libzip asks for more.
#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "files/boxes.hpp"
#include "files/npz.hpp"
#include "files/output_file.hpp"
#include "files/polling.hpp"
#include "files/safetensors.hpp"
#include "files/staging.hpp"
#include "files/tile_writer.hpp"
#include "files/writer.hpp"
#include "files/zip_writer.hpp"
#include "stridepack/save_npz.hpp"

namespace stridepack {
namespace detail {
namespace {

constexpr std::int64_t npz_box_bytes = std::int64_t{4} << 20;

struct PlannedMember {
  const NamedArray* array;
  SavePlan plan;
};

/// What the members of one save share.
struct NpzSave {
  const CopyOptions& options;
  Poll poll = nullptr;
  std::vector<std::byte> buffer = {};
  std::int64_t done_bytes = 0;
};

class NpyFeed {
 public:
  NpyFeed(const PlannedMember& member, NpzSave& save)
      : array_(*member.array),
        save_(save),
        layout_(member.plan.tensors.front().layout),
        source_(array_.view),
        writer_(std::make_shared<Writer>(member.plan, sink_into(save.buffer), Poll())) {
    if (layout_.elements() == 0) return;
    boxes_.emplace(layout_, layout_, 8 * npz_box_bytes / layout_.format().storage_bits());
    if (source_.stored() != nullptr) source_ = in_order_of(*source_.stored(), layout_);
  }

  /// The first box comes with the header.
  std::span<const std::byte> operator()() {
    const std::int64_t number = calls_++;
    if (number != 0) save_.buffer.clear();
    Polling::if_due();
    const auto write = std::bind_front(&NpyFeed::write_box, this);
    about_tensor(array_.name, [&] {
      if (boxes_) boxes_->visit(number, write);
    });
    return save_.buffer;
  }

 private:
  static Output sink_into(std::vector<std::byte>& buffer) {
    buffer.clear();
    return [&buffer](std::span<const std::byte> bytes) {
      buffer.insert(buffer.end(), bytes.begin(), bytes.end());
    };
  }

  void write_box(const Shape& starts, const Shape& lengths) {
    const Source part = source_.view() != nullptr ? Source(source_.view()->region(starts, lengths))
                                                  : source_.stored()->region(starts, lengths);
    const Layout place = layout_.region(starts, lengths);
    writer_->write(0, place, part, save_.options, save_.poll);
    save_.done_bytes += place.size_bytes();
  }

  const NamedArray& array_;
  NpzSave& save_;
  const Layout& layout_;
  Source source_;
  std::optional<Boxes> boxes_;  ///< Unless it is empty.
  std::shared_ptr<Writer> writer_;
  std::int64_t calls_ = 0;
};

void check_member_name(const std::string& name) {
  if (!is_plain_name(name)) {
    fail(ErrorCode::invalid_argument, "a name in .npz must be UTF-8 without control characters");
  }
  if (const std::size_t most = max_zip_text_bytes - npy_suffix.size(); name.size() > most) {
    fail(ErrorCode::limit, "its name has {} bytes, but the limit is {}", name.size(), most);
  }
}

/// Sorted by name.
std::vector<PlannedMember> plan_members(const std::vector<NamedArray>& arrays,
                                        const OutputOptions& output, const CopyOptions& options) {
  if (output.max_shard_bytes) fail(ErrorCode::invalid_argument, "a .npz file has no shards");
  std::vector<PlannedMember> members;
  members.reserve(arrays.size());
  for (const std::size_t i : order_by_name(arrays)) {
    about_tensor(arrays[i].name, [&] {
      check_member_name(arrays[i].name);
      SavePlan plan = plan_npy(arrays[i], output);
      check_source(arrays[i].view, plan.tensors.front().layout, options);
      members.push_back({&arrays[i], std::move(plan)});
    });
  }
  const auto name_of = [](const PlannedMember& member) -> auto& { return member.array->name; };
  for (const NamedArray& array : arrays) {
    const std::string member = array.name + std::string(npy_suffix);
    if (!std::ranges::binary_search(members, member, {}, name_of)) continue;
    fail(ErrorCode::invalid_argument, "NumPy would give the array {} for the name {} too",
         excerpt(array.name), excerpt(member));
  }
  return members;
}

std::string metadata_comment(const Metadata& metadata) {
  if (metadata.empty()) return {};
  std::string json = safetensors_header({}, metadata).substr(json_length_bytes);
  if (json.size() > max_zip_text_bytes) {
    fail(ErrorCode::limit, "the metadata takes {} bytes, but the limit in .npz is {}", json.size(),
         max_zip_text_bytes);
  }
  return json;
}

}  // namespace
}  // namespace detail

void save_npz(const Output& output, const std::vector<NamedArray>& arrays, const Metadata& metadata,
              Compression compression, const CopyOptions& options, const Poll& poll) {
  using namespace detail;
  const std::vector<PlannedMember> members = plan_members(arrays, output.options, options);
  NpzSave save{options};
  ZipContents contents{{}, metadata_comment(metadata), compression, options.threads};
  std::int64_t total_bytes = 0;
  for (const PlannedMember& member : members) {
    contents.entries.push_back({member.array->name + std::string(npy_suffix),
                                member.plan.files.front().size_bytes,
                                [&] { return NpyFeed(member, save); }});
    total_bytes = checked_add(total_bytes, member.plan.data_bytes);
  }
  int passes = 1;
  const auto report = [&] {
    if (output.options.progress) output.options.progress(save.done_bytes / passes, total_bytes);
  };
  save.poll = [&] {
    report();
    if (poll) poll();
  };
  const Polling polling(save.poll);
  report();

  std::optional<OutputFile> file;
  if (!output.sink) file.emplace(output.path, compression == Compression::none ? total_bytes : 0);
  if (output.sink || file->direct()) {
    passes = 2;
    const auto to_file = [&](std::span<const std::byte> bytes) { file->file().write(bytes); };
    stream_zip(contents, output.sink ? output.sink : to_file);
    report();
  } else {
    TileWriter writer(file->file(), {.writes_back = output.options.durable});
    write_zip(contents, [&](std::int64_t offset, std::span<const std::byte> bytes) {
      writer.write(offset, bytes);
    });
    writer.flush();
  }
  if (file) file->commit(OutputFile::synced_if(output.options.durable));
}

}  // namespace stridepack
