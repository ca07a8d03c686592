#include "files/writer.hpp"

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include "base/fail.hpp"
#include "files/output_file.hpp"
#include "files/polling.hpp"
#include "files/shard_folder.hpp"
#include "files/staging.hpp"
#include "files/tile_writer.hpp"
#include "tensor/checks.hpp"
#include "tensor/shapes.hpp"
#include "transform/caster.hpp"

namespace stridepack::detail {

struct Writer::Files {
  std::optional<ShardFolder> folder;
  std::deque<OutputFile> files;  ///< None for a sink.
  std::deque<TileWriter> writers;
};

void check_source(const Source& source, Dtype dtype, const CopyOptions& options) {
  if (source.view() != nullptr) require_host(*source.view(), "the source");
  require_positive(options.threads, "threads");
  require_cast(source.dtype(), dtype);
}

Writer::Writer(SavePlan plan, OutputOptions options)
    : plan_(std::move(plan)),
      options_(std::move(options)),
      by_name_(plan_.tensors.size()),
      written_(plan_.tensors.size()),
      next_bit_(8 * std::ssize(plan_.files.front().header)) {
  std::iota(by_name_.begin(), by_name_.end(), 0);
  std::ranges::sort(by_name_, {}, [&](std::size_t i) -> auto& { return plan_.tensors[i].name; });
  for (const PlannedTensor& tensor : plan_.tensors) {
    total_bytes_ = checked_add(total_bytes_, tensor.layout.size_bytes());
  }
}

Writer::Writer(SavePlan plan, const Output& output, const Poll& poll)
    : Writer(std::move(plan), output.options) {
  const Polling polling(with_progress(poll));
  create(output, false);
}

Writer::~Writer() = default;

std::vector<std::string> Writer::create(const Output& output, bool shared) {
  if (output.sink && (shared || options_.max_shard_bytes)) {
    fail(ErrorCode::invalid_argument, "{} need a path, not a stream", shared ? "ranks" : "shards");
  }
  if (options_.progress) options_.progress(0, total_bytes_);
  const auto sharing = shared ? OutputFile::Sharing::shared : OutputFile::Sharing::alone;
  auto made = std::make_shared<Files>();
  if (output.sink) {
    made->writers.emplace_back(output.sink);
  } else if (options_.max_shard_bytes) {
    made->folder.emplace(output.path).create(plan_, sharing, made->files);
  } else {
    made->files.emplace_back(output.path, plan_.files.front().size_bytes, nullptr, sharing);
  }
  std::vector<std::string> names;
  for (std::size_t i = 0; OutputFile & opened : made->files) {
    File& file = opened.file();
    const std::int64_t size_bytes = plan_.files[i++].size_bytes;
    if (opened.direct()) {
      made->writers.emplace_back([&file](std::span<const std::byte> bytes) { file.write(bytes); });
    } else {
      made->writers.emplace_back(file, TileWriter::Settings{size_bytes, options_.durable, shared});
    }
    if (!shared) continue;
    file.resize(size_bytes);
    names.push_back(opened.temporary());
  }
  for (std::size_t i = 0; TileWriter & writer : made->writers) {
    writer.write(0, std::as_bytes(std::span(plan_.files[i++].header)));
  }
  files_ = std::move(made);
  return names;
}

void Writer::join(const Output& output, const std::vector<std::string>& names) {
  const FileName name = FileName::of(output.path);
  const Directory directory(options_.max_shard_bytes ? ShardNames(output.path).folder
                                                     : follow_links(output.path).parent_path());
  auto joined = std::make_shared<Files>();
  for (std::size_t i = 0; i < names.size(); ++i) {
    FileName own = name;
    const int descriptor = directory.is_open() ? directory.open(names[i], O_RDWR) : -1;
    if (descriptor < 0) name.fail_to("find rank 0's unfinished file, on a shared disk, beside");
    const File& file = joined->files.emplace_back(File(descriptor, O_RDWR, std::move(own))).file();
    joined->writers.emplace_back(
        file, TileWriter::Settings{plan_.files[i].size_bytes, options_.durable, true});
  }
  files_ = std::move(joined);
}

std::size_t Writer::find(std::string_view name) const {
  const auto name_of = [&](std::size_t i) { return std::string_view(plan_.tensors[i].name); };
  const auto found = std::ranges::lower_bound(by_name_, name, {}, name_of);
  if (found == by_name_.end() || name_of(*found) != name) {
    fail(ErrorCode::invalid_argument, "no tensor {} was declared", excerpt(name));
  }
  return *found;
}

template <class Work>
void Writer::about(const PlannedTensor& tensor, const Work& work) const {
  plan_.format == FileFormat::npy ? work() : about_tensor(tensor.name, work);
}

Poll Writer::with_progress(const Poll& poll) const {
  if (!options_.progress) return poll;
  return [this, &poll] {
    options_.progress(std::min(done_bits_ / 8, total_bytes_), total_bytes_);
    if (poll) poll();
  };
}

void Writer::write(std::size_t tensor, const Layout& part, const Source& source,
                   CopyOptions options, const Poll& poll) {
  const PlannedTensor& whole = plan_.tensors[tensor];
  options.overflow = options.overflow.value_or(Overflow::error);
  const Poll own_poll = with_progress(poll);
  const Polling polling(own_poll);
  about(whole, [&] {
    require_same_shape(source.shape(), part.shape());
    check_source(source, part.dtype(), options);
    if (part.elements() == 0) return;
    WrittenPart located = locate_part(whole.layout, part);
    const std::shared_ptr<Files> files = begin_write(tensor, part);
    try {
      TileWriter& writer = files->writers[whole.file];
      const auto put = [&](const Layout& to, const View& from, int threads) {
        writer.write({to,
                      from,
                      {options.overflow, threads},
                      plan_.record,
                      whole.layout.low_byte(),
                      done_bits_});
      };
      if (source.view() != nullptr) {
        put(part, *source.view(), options.threads);
      } else {
        stage_boxes(*source.stored(), part, writer.in_order(), options.threads, own_poll, put);
      }
      const std::lock_guard lock(changing_);
      require_open();
      add_part(written_[tensor], std::move(located));
      --writes_;
    } catch (...) {
      // It may have written over a part that was whole.
      const std::lock_guard lock(changing_);
      failed_ = true;
      --writes_;
      throw;
    }
  });
}

void Writer::require_open() const {
  if (!files_) fail(ErrorCode::invalid_argument, "the file has been committed or discarded");
}

std::shared_ptr<Writer::Files> Writer::begin_write(std::size_t tensor, const Layout& part) {
  const std::lock_guard lock(changing_);
  require_open();
  if (failed_) fail(ErrorCode::invalid_argument, "an earlier write has failed");
  if (files_->writers[plan_.tensors[tensor].file].in_order()) {
    const Axes axes(part.shape(), {&part}, file_side);
    if (writes_ != 0 || axes.offsets_bits[file_side] != next_bit_ ||
        (part.elements() > 1 && !axes.dense(file_side))) {
      fail(ErrorCode::invalid_argument,
           "a stream or a pipe takes one part at a time, without gaps and in the file's order");
    }
    next_bit_ += part.elements() * part.format().storage_bits();
  }
  ++writes_;
  return files_;
}

std::shared_ptr<Writer::Files> Writer::close(Coverage& written) {
  std::shared_ptr<Files> files;
  const std::lock_guard lock(changing_);
  require_open();
  files = std::move(files_);
  if (failed_)
    fail(ErrorCode::invalid_argument, "cannot commit the file, since a write has failed");
  if (writes_ != 0) fail(ErrorCode::invalid_argument, "cannot commit the file during a write");
  written = std::move(written_);
  return files;
}

void Writer::leave(Files& files) const {
  for (OutputFile& joined : files.files) {
    if (options_.durable) joined.file().sync();
    joined.file().close();
  }
}

void Writer::require_whole(const PlannedTensor& tensor, std::vector<WrittenPart> parts) const {
  about(tensor, [&] {
    const auto fault = find_miswritten(tensor.layout.shape(), std::move(parts));
    if (!fault) return;
    const std::string index = shape_text(fault->index);
    if (fault->ranks.empty()) {
      fail(ErrorCode::invalid_argument, "the element at index {} was never written", index);
    }
    fail(ErrorCode::overlap, "the element at index {} was written by both ranks {} and {}", index,
         fault->ranks[0], fault->ranks[1]);
  });
}

void Writer::publish(Files& files, Coverage written) const {
  for (std::size_t i = 0; i < written.size(); ++i) {
    require_whole(plan_.tensors[i], std::move(written[i]));
  }
  if (files.folder) return files.folder->commit(plan_, files.files, options_.durable);
  Polling::now();
  using enum OutputFile::Durability;
  for (OutputFile& file : files.files) file.commit(options_.durable ? synced : none);
}

void Writer::commit(const Poll& poll) {
  const Polling polling(with_progress(poll));
  Coverage written;
  const std::shared_ptr<Files> files = close(written);
  publish(*files, std::move(written));
}

void Writer::discard() noexcept {
  std::shared_ptr<Files> files;
  const std::lock_guard lock(changing_);
  files = std::move(files_);
}

}  // namespace stridepack::detail
