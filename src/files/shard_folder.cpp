// A loader takes the single file if there is one, unless the index has it among several shards, and
// otherwise what the index names. So the set changes in one step: the single file is replaced or
// removed, or else the index is replaced.
//
// New shards can't take the names of old ones before that. They first come into use under tagged
// names. Then each gets its proper name as a hard link, and a second index names those.
//
// Meanwhile a mark lies in the folder, which is an index of the old shards and the new. By that the
// next save tells what a crash has left from what someone keeps there: files that the set does not
// name, or a set that the single file hides.
#include "files/shard_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string_view>
#include <system_error>

#include "base/fail.hpp"
#include "files/path_meaning.hpp"
#include "files/polling.hpp"
#include "files/set_files.hpp"

namespace stridepack::detail {
namespace {

using FileNames = std::vector<std::string>;

/// A save removes no other file, whatever an index says.
bool may_be_removed(const std::string& name) {
  return name.ends_with(".safetensors") && name.find('/') == std::string::npos;
}

/// What a folder holds before a save.
struct OldSet {
  /// Throws `invalid_argument` if the new set would harm another checkpoint.
  OldSet(const Directory& directory, const ShardNames& names, const SavePlan& plan) {
    const std::filesystem::path folder = directory.current_path();
    const auto refuse = [&](const std::string& cause) {
      fail(ErrorCode::invalid_argument, "cannot save to {}: {}", FileName::of(names.folder).text,
           cause);
    };
    const bool has_single = directory.has(names.single());
    index = index_at(folder / names.index());
    single_is_shard = is_one_of_shards(folder / names.single(), index.shards, folder);
    const bool hidden = has_single && !single_is_shard && !directory.has(names.mark());
    for (const std::string& name : std::views::keys(index.shards)) {
      if (hidden && name != names.single() && directory.has(name)) {
        refuse(fmt::format("it has two checkpoints, {} and {} with its shards; remove one",
                           excerpt(names.single()), excerpt(names.index())));
      }
      if (may_be_removed(name)) shards.push_back(name);
    }

    FileNames needed = names.files(plan);
    if (has_single) needed.push_back(names.single());
    std::error_code unlisted;
    for (const std::string& other : names_in(folder, unlisted)) {
      if (other == names.index() || !is_named_as_index(other)) continue;
      const ShardIndex theirs = index_at(folder / other).shards;
      for (const auto& [name, tensors] : theirs) spared.insert(name);
      for (const std::string& name : needed) {
        if (!theirs.contains(name)) continue;
        refuse(fmt::format("{} is a shard of {}", excerpt(name), excerpt(other)));
      }
    }
  }

  IndexFile index;
  FileNames shards;  ///< The safetensors files of the folder itself that it names, sorted.
  bool single_is_shard = false;
  std::set<std::string> spared;  ///< What other indexes name.
};

/// Another save to the folder waits until the result is closed, where the file system has locks.
std::optional<File> lock_folder(const Directory& directory, FileName name) {
  const int descriptor = directory.open(".", O_RDONLY);
  if (descriptor < 0) return std::nullopt;
  File lock(descriptor, O_RDONLY, std::move(name));
  despite_signals([&] { return flock(descriptor, LOCK_EX); });
  return lock;
}

}  // namespace

ShardNames::ShardNames(const std::filesystem::path& path) {
  const PathMeaning meaning = meaning_of(path);
  const std::string last = excerpt(path.filename().native());
  if (!meaning.folder) {
    fail(ErrorCode::invalid_argument,
         "shards go into a folder or beside an index *{}, but {} is the name of another file",
         index_suffix, last);
  }
  folder = *meaning.folder;
  stem = meaning.stem.value_or("model");
  if (!is_plain_name(stem)) {
    fail(ErrorCode::invalid_argument, "the index's name {} is not UTF-8 without control characters",
         last);
  }
}

FileNames ShardNames::shards(std::size_t count, const std::string& tag) const {
  FileNames names;
  names.reserve(count);
  for (std::size_t number = 1; number <= count; ++number) {
    names.push_back(fmt::format("{}{}{}-{:05}-of-{:05}.safetensors", stem,
                                tag.empty() ? "" : "-tmp", tag, number, count));
  }
  return names;
}

FileNames ShardNames::files(const SavePlan& plan) const {
  return plan.has_index ? shards(plan.files.size()) : FileNames{single()};
}

/// One commit, from the moment at which the folder is locked.
class ShardFolder::Switch {
 public:
  Switch(const ShardFolder& folder, const SavePlan& plan, bool durable)
      : folder_(folder),
        directory_(*folder.directory_),
        names_(folder.names_),
        plan_(plan),
        durable_(durable),
        old_(directory_, names_, plan),
        own_(old_.shards.begin(), old_.shards.end()) {
    const IndexFile mark = index_at(directory_.current_path() / names_.mark());
    for (const std::string& name : std::views::keys(mark.shards)) {
      if (may_be_removed(name)) own_.insert(name);
    }
  }
  Switch(const Switch&) = delete;
  Switch& operator=(const Switch&) = delete;
  ~Switch() {
    for (const std::string& name : std::views::reverse(unused_)) directory_.remove(name);
  }

  void to_single(OutputFile& file) {
    begin();
    file.place(names_.single());
    unused_.clear();
    sync_new_set();
    if (directory_.remove(names_.index()) != 0 && errno != ENOENT) return;
    remove_all_but({});
  }

  void to_shards(std::deque<OutputFile>& shards) {
    const FileNames tagged = names_.shards(shards.size(), random_tag());
    FileNames proper = names_.shards(shards.size());
    const auto is_own = [&](const std::string& name) { return own_.contains(name); };
    const auto is_foreign = [&](const std::string& name) {
      return !is_own(name) && directory_.has(name);
    };
    if (std::ranges::any_of(proper, is_foreign)) proper = tagged;
    FileNames in_use = std::ranges::any_of(proper, is_own) ? tagged : proper;
    own_.insert(proper.begin(), proper.end());
    own_.insert(in_use.begin(), in_use.end());
    begin();
    unused_.insert(unused_.end(), in_use.begin(), in_use.end());
    for (std::size_t i = 0; i < shards.size(); ++i) shards[i].place(in_use[i]);
    write_index(new_index(in_use));
    unused_.clear();
    remove_single();
    sync_new_set();
    if (in_use != proper && rename_shards(in_use, proper)) in_use = proper;
    remove_all_but(in_use);
  }

 private:
  void sync(std::string_view verb) const {
    if (durable_ && directory_.sync() != 0) folder_.name_.fail_to(verb);
  }
  void sync_new_set() const { sync("sync the newly written"); }

  void begin() {
    const std::string alias = old_.single_is_shard ? names_.shards(2, random_tag()).front() : "";
    if (!alias.empty()) own_.insert(alias);
    ShardIndex listed;
    for (const std::string& name : own_) listed[name] = {name};
    if (!directory_.has(names_.mark())) unused_.push_back(names_.mark());
    // If a power cut empties it, files are only left lying.
    write(names_.mark(), index_text(listed), false);
    if (!alias.empty()) rename_single(alias);
  }

  /// Makes the old set an ordinary one, which one step can replace.
  void rename_single(const std::string& alias) {
    unused_.push_back(alias);
    if (directory_.link(names_.single(), alias) != 0) folder_.name_.fail_to("make a hard link in");
    ShardIndex renamed;
    for (const auto& [name, tensors] : old_.index.shards) {
      renamed[name == names_.single() ? alias : name] = tensors;
    }
    write_index(index_text(renamed, old_.index.text));
    unused_.pop_back();
    remove_single();
  }

  void remove_single() const {
    if (!directory_.has(names_.single())) return;
    sync("sync");
    if (directory_.remove(names_.single()) != 0) folder_.name_.fail_to("replace the set in");
  }

  [[nodiscard]] std::string new_index(const FileNames& shards) const {
    ShardIndex index;
    for (const PlannedTensor& tensor : plan_.tensors)
      index[shards[tensor.file]].push_back(tensor.name);
    return index_text(index, plan_.model_index, plan_.data_bytes);
  }

  /// If it is `durable`, it takes its place only once the other files are sure to have theirs.
  void write(const std::string& name, const std::string& text, bool durable) const {
    OutputFile file(folder_.directory_, name, folder_.predecessor_, std::ssize(text));
    file.file().write_at(0, std::as_bytes(std::span(text)));
    file.finish(OutputFile::synced_if(durable));
    if (durable) sync("sync");
    file.place(name);
  }
  void write_index(const std::string& text) const { write(names_.index(), text, durable_); }

  /// Without hard links or room, the set stays whole under the names that it has.
  bool rename_shards(const FileNames& from, const FileNames& to) {
    for (std::size_t i = 0; i < from.size(); ++i) {
      directory_.remove(to[i]);
      if (directory_.link(from[i], to[i]) != 0) return false;
    }
    try {
      write_index(new_index(to));
    } catch (const IoError&) {
      return false;
    }
    sync_new_set();
    return true;
  }

  void remove_all_but(const FileNames& kept) {
    for (const std::string& name : kept) own_.erase(name);
    for (const std::string& name : own_) {
      if (name != names_.single() && !old_.spared.contains(name)) directory_.remove(name);
    }
    directory_.remove(names_.mark());
  }

  const ShardFolder& folder_;
  const Directory& directory_;
  const ShardNames& names_;
  const SavePlan& plan_;
  bool durable_;
  OldSet old_;
  std::set<std::string> own_;  ///< The old shards, what a crash has left, and the new ones.
  FileNames unused_;           ///< New files that the set does not need yet.
};

ShardFolder::ShardFolder(const std::filesystem::path& path)
    : names_(path), name_(FileName::of(names_.folder)) {
  const bool made = mkdir(name_.path.c_str(), ACCESSPERMS) == 0;
  const int cause = errno;
  if (std::error_code lost; made) made_ = absolute(names_.folder, lost);
  directory_ = std::make_shared<Directory>(names_.folder);
  if (!directory_->is_open() || path.empty()) {
    if (!made && cause != EEXIST) errno = cause;
    name_.fail_to("create");
  }
}

ShardFolder::~ShardFolder() {
  if (!made_.empty()) rmdir(made_.c_str());
}

void ShardFolder::create(const SavePlan& plan, OutputFile::Sharing sharing,
                         std::deque<OutputFile>& shards) {
  std::optional<File> lock = lock_folder(*directory_, name_);
  const OldSet old(*directory_, names_, plan);
  lock.reset();
  FileNames old_files = old.shards;
  old_files.insert(old_files.begin(), names_.single());
  for (const std::string& name : old_files) {
    const std::filesystem::path path = names_.folder / name;
    std::error_code missing;
    if (!std::filesystem::is_regular_file(path, missing)) continue;
    if (predecessor_.empty() || (old.single_is_shard && predecessor_ == names_.single())) {
      predecessor_ = name;
    }
    if (!std::filesystem::is_symlink(path, missing) && access(path.c_str(), W_OK) != 0) {
      FileName::of(path).fail_to("write");
    }
  }
  const FileNames names = names_.files(plan);
  for (std::size_t i = 0; i < names.size(); ++i) {
    shards.emplace_back(directory_, names[i], predecessor_, plan.files[i].size_bytes, sharing);
  }
}

void ShardFolder::commit(const SavePlan& plan, std::deque<OutputFile>& shards, bool durable) {
  for (OutputFile& shard : shards) shard.finish(OutputFile::synced_if(durable));
  if (!made_.empty() && durable && Directory(directory_->current_path() / "..").sync() != 0) {
    name_.fail_to("create");
  }
  const std::optional<File> lock = lock_folder(*directory_, name_);
  Switch change(*this, plan, durable);
  Polling::now();
  const Polling past_stopping(nullptr);
  plan.has_index ? change.to_shards(shards) : change.to_single(shards.front());
  made_.clear();
}

}  // namespace stridepack::detail
