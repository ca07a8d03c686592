#include "files/writer.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <optional>
#include <set>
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

namespace {

void require_open(const Writer::Files* files) {
  if (files == nullptr)
    fail(ErrorCode::invalid_argument, "the file has been committed or discarded");
}

void require_whole(const Shape& shape, std::vector<WrittenPart> parts) {
  const auto fault = find_miswritten(shape, std::move(parts));
  if (!fault) return;
  const std::string index = shape_text(fault->index);
  if (fault->ranks.empty()) {
    fail(ErrorCode::invalid_argument, "the element at index {} was never written", index);
  }
  fail(ErrorCode::overlap, "the element at index {} was written by both ranks {} and {}", index,
       fault->ranks[0], fault->ranks[1]);
}

/// More shards than this are not all kept open.
std::size_t max_open_shards() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur / 4;
}

}  // namespace

struct Writer::Files {
  /// Calls `work` with the writer of one of them.
  template <class Work>
  void use(std::size_t index, const Work& work) {
    if (names.empty()) return work(writers[index]);
    File file = directory->open_file(names[index], shown);
    TileWriter writer(file, {.writes_back = durable, .shared = true});
    work(writer);
    file.close();
  }

  /// Whether the exception in hand says that the process which made the files has removed them.
  [[nodiscard]] bool removed_by_owner() const {
    try {
      throw;
    } catch (const IoError& error) {
      return files.empty() && !names.empty() && error.path() == shown.path &&
             (error.error_number() == ENOENT || error.error_number() == ESTALE);
    } catch (...) {
      return false;
    }
  }

  [[nodiscard]] bool in_order() const { return !writers.empty() && writers.front().in_order(); }

  // What this process has made.
  std::optional<ShardFolder> folder;
  std::deque<OutputFile> files;

  // Either they are open, or each write opens one by its name.
  std::deque<TileWriter> writers;
  std::shared_ptr<const Directory> directory;
  std::vector<std::string> names;
  FileName shown;
  bool durable = false;
};

void check_source(const Source& source, const Layout& part, const CopyOptions& options) {
  require_same_shape(source.shape(), part.shape());
  if (source.view() != nullptr) require_host(*source.view(), "the source");
  require_positive(options.threads, "threads");
  require_cast(source.dtype(), part.dtype());
}

Writer::Writer(SavePlan plan, OutputOptions options)
    : plan_(std::move(plan)),
      options_(std::move(options)),
      written_(plan_.tensors.size()),
      next_bit_(8 * std::ssize(plan_.files.front().header)) {}

Writer::Writer(SavePlan plan, const Output& output, const Poll& poll)
    : Writer(std::move(plan), output.options) {
  const Polling polling(with_progress(poll));
  create(output, false);
}

Writer::~Writer() = default;

std::vector<std::string> Writer::create(const Output& output, bool shared) {
  if (output.sink && options_.max_shard_bytes) {
    fail(ErrorCode::invalid_argument, "shards need a path, and not a stream");
  }
  if (options_.progress) options_.progress(0, plan_.data_bytes);
  shared = shared || (plan_.files.size() > 1 && plan_.files.size() > max_open_shards());
  const auto sharing = shared ? OutputFile::Sharing::shared : OutputFile::Sharing::alone;
  auto made = files_at(output);
  if (output.sink) {
    made->writers.emplace_back(output.sink);
  } else if (options_.max_shard_bytes) {
    made->folder.emplace(output.path).create(plan_, sharing, made->files);
  } else {
    made->files.emplace_back(output.path, plan_.files.front().size_bytes, nullptr, sharing);
  }
  for (std::size_t i = 0; OutputFile & opened : made->files) {
    File& file = opened.file();
    const TileWriter::Settings settings{plan_.files[i++].size_bytes, options_.durable};
    if (shared) {
      made->directory = opened.directory();
      made->names.push_back(opened.temporary());
    } else if (opened.direct()) {
      made->writers.emplace_back([&file](std::span<const std::byte> bytes) { file.write(bytes); });
    } else {
      made->writers.emplace_back(file, settings);
    }
  }
  for (std::size_t i = 0; i < plan_.files.size(); ++i) {
    const std::span header = std::as_bytes(std::span(plan_.files[i].header));
    made->use(i, [&](TileWriter& writer) { writer.write(0, header); });
  }
  files_ = std::move(made);
  return files_->names;
}

std::shared_ptr<Writer::Files> Writer::files_at(const Output& output) const {
  auto files = std::make_shared<Files>();
  files->shown = FileName::of(output.path);
  files->durable = options_.durable;
  return files;
}

void Writer::join(const Output& output, std::vector<std::string> names) {
  auto joined = files_at(output);
  joined->directory = std::make_shared<Directory>(options_.max_shard_bytes
                                                      ? ShardNames(output.path).folder
                                                      : follow_links(output.path).parent_path());
  if (!joined->directory->is_open() || !joined->directory->has(names.front())) {
    joined->shown.fail_to("see rank 0's unfinished file for");
  }
  joined->names = std::move(names);
  files_ = std::move(joined);
}

Poll Writer::with_progress(const Poll& poll) const {
  if (!options_.progress) return poll;
  return [this, &poll] {
    options_.progress(std::min(done_bits_ / 8, plan_.data_bytes), plan_.data_bytes);
    if (poll) poll();
  };
}

void Writer::write(std::size_t tensor, const Layout& part, const Source& source,
                   CopyOptions options, const Poll& poll) {
  const PlannedTensor& whole = plan_.tensors[tensor];
  options.overflow = options.overflow.value_or(Overflow::error);
  const Poll own_poll = with_progress(poll);
  const Polling polling(own_poll);
  plan_.about(tensor, [&] {
    check_source(source, part, options);
    if (part.elements() == 0) return;
    WrittenPart located = locate_part(whole.layout, part);
    const std::shared_ptr<Files> files = begin_write(part);
    try {
      files->use(whole.file, [&](TileWriter& writer) {
        const auto put = [&](const Layout& to, const View& from, int threads) {
          const CopyOptions own{options.overflow, threads};
          writer.write({to, from, own, plan_.record, whole.layout.low_byte(), done_bits_});
        };
        if (source.view() != nullptr) return put(part, *source.view(), options.threads);
        stage_boxes(*source.stored(), part, writer.in_order(), options.threads, own_poll, put);
      });
      const std::lock_guard lock(changing_);
      require_open(files_.get());
      add_part(written_[tensor], std::move(located));
      --writes_;
    } catch (...) {
      const bool removed = files->removed_by_owner();
      const std::lock_guard lock(changing_);
      --writes_;
      // Only the commit learns why, and all ranks must come to that.
      if (removed) return void(removed_ = std::current_exception());
      // It may have written over a part that was whole.
      failed_ = true;
      throw;
    }
  });
}

std::shared_ptr<Writer::Files> Writer::begin_write(const Layout& part) {
  const std::lock_guard lock(changing_);
  require_open(files_.get());
  if (failed_) fail(ErrorCode::invalid_argument, "an earlier write has failed");
  if (files_->in_order()) {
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

std::shared_ptr<Writer::Files> Writer::take_files() noexcept {
  const std::lock_guard lock(changing_);
  return std::move(files_);
}

Writer::Coverage Writer::take_written(const Files* taken) {
  const std::lock_guard lock(changing_);
  require_open(taken);
  if (failed_) fail(ErrorCode::invalid_argument, "cannot commit the file: a write has failed");
  if (removed_) std::rethrow_exception(removed_);
  if (writes_ != 0) fail(ErrorCode::invalid_argument, "cannot commit the file during a write");
  return std::move(written_);
}

void Writer::leave(const Files& files, const Coverage& written) const {
  if (!options_.durable) return;
  std::set<std::size_t> touched;
  for (std::size_t i = 0; i < written.size(); ++i) {
    if (!written[i].empty()) touched.insert(plan_.tensors[i].file);
  }
  for (const std::size_t i : touched)
    files.directory->open_file(files.names[i], files.shown).sync();
}

void Writer::publish(Files& files, Coverage written) const {
  for (std::size_t i = 0; i < written.size(); ++i) {
    plan_.about(i, [&] { require_whole(plan_.tensors[i].layout.shape(), std::move(written[i])); });
  }
  for (TileWriter& writer : files.writers) writer.flush();
  if (files.folder) return files.folder->commit(plan_, files.files, options_.durable);
  Polling::now();
  for (OutputFile& file : files.files) file.commit(OutputFile::synced_if(options_.durable));
}

void Writer::commit(const Poll& poll) {
  const Polling polling(with_progress(poll));
  const std::shared_ptr<Files> files = take_files();
  Coverage written = take_written(files.get());
  publish(*files, std::move(written));
}

}  // namespace stridepack::detail
