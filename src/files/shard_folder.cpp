// A loader takes the single file if there is one, unless the index has it among several shards, and
// otherwise what the index names. So the set changes in one step: the single file is replaced or
// removed, or else the index is replaced.
//
// New shards can't take the names of old ones before that. They first come into use under tagged
// names. Then each gets its proper name as a hard link, and a second index names those.
//
// For a moment, the single file may hide a set of shards. A mark lies in the folder meanwhile, by
// which the next save tells such a leftover from a checkpoint that someone keeps there.
#include "files/shard_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>
#include <utf8.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <nlohmann/json.hpp>
#include <optional>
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

nlohmann::json index_json(const SavePlan& plan, const FileNames& shards) {
  std::int64_t total_bytes = 0;
  nlohmann::json places = nlohmann::json::object();
  for (const PlannedTensor& tensor : plan.tensors) {
    total_bytes += tensor.layout.size_bytes();
    places[tensor.name] = shards[tensor.file];
  }
  nlohmann::json index = nlohmann::json::object();
  index["metadata"]["total_size"] = total_bytes;
  index["weight_map"] = std::move(places);
  return index;
}

FileNames names_in_folder(const Directory& directory) {
  FileNames names;
  std::error_code failed;
  for (std::filesystem::directory_iterator entry(directory.current_path(), failed), end;
       !failed && entry != end; entry.increment(failed)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

/// What a folder holds before a save.
struct OldSet {
  /// Throws `invalid_argument` if a new set of `count` files would harm another checkpoint.
  OldSet(const Directory& directory, const ShardNames& names, std::size_t count) {
    const std::filesystem::path folder = directory.current_path();
    const auto refuse = [&](const std::string& cause) {
      fail(ErrorCode::invalid_argument, "cannot save to {}: {}", FileName::of(names.folder).text,
           cause);
    };
    const bool has_single = directory.has(names.single());
    index = index_at(folder / names.index());
    single_is_shard = is_one_of_shards(folder / names.single(), index, folder);
    const bool hidden = has_single && !single_is_shard && !directory.has(names.mark());
    for (const auto& [name, tensors] : index) {
      if (hidden && name != names.single() && directory.has(name)) {
        refuse(fmt::format("it has two checkpoints, {} and {} with its shards; remove one",
                           excerpt(names.single()), excerpt(names.index())));
      }
      if (name.ends_with(".safetensors") && name.find('/') == std::string::npos) {
        shards.push_back(name);
      }
    }

    FileNames needed = names.shards(count);
    if (has_single) needed.push_back(names.single());
    for (const std::string& other : names_in_folder(directory)) {
      if (other == names.index() || !is_named_as_index(other)) continue;
      const ShardIndex theirs = index_at(folder / other);
      for (const auto& [name, tensors] : theirs) spared.insert(name);
      for (const std::string& name : needed) {
        if (!theirs.contains(name)) continue;
        refuse(fmt::format("{} is a shard of {}", excerpt(name), excerpt(other)));
      }
    }
  }

  ShardIndex index;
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
  if (!utf8::is_valid(stem)) {
    fail(ErrorCode::invalid_argument, "the index's name {} is not valid UTF-8", last);
  }
}

FileNames ShardNames::shards(std::size_t count, const std::string& tag) const {
  if (count == 1) return {single()};
  FileNames names;
  names.reserve(count);
  for (std::size_t number = 1; number <= count; ++number) {
    names.push_back(fmt::format("{}{}{}-{:05}-of-{:05}.safetensors", stem,
                                tag.empty() ? "" : "-tmp", tag, number, count));
  }
  return names;
}

bool ShardNames::is_shard(const std::string& name) const {
  // In these, # stands for a digit and * for a hexadecimal one.
  const auto is_like = [&](std::string_view pattern) {
    const auto suits = [](unsigned char given, unsigned char wanted) {
      if (wanted == '#') return std::isdigit(given) != 0;
      return wanted == '*' ? std::isxdigit(given) != 0 : given == wanted;
    };
    return std::ranges::equal(name.substr(stem.size()), pattern, suits);
  };
  return name.starts_with(stem) && (is_like("-#####-of-#####.safetensors") ||
                                    is_like("-tmp********-#####-of-#####.safetensors"));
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
        old_(directory_, names_, plan.files.size()) {}
  Switch(const Switch&) = delete;
  Switch& operator=(const Switch&) = delete;
  ~Switch() {
    for (const std::string& name : unused_) directory_.remove(name);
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
    begin();
    const FileNames proper = names_.shards(shards.size());
    const bool taken = std::ranges::any_of(proper, [&](const std::string& name) {
      return directory_.has(name) || std::ranges::binary_search(old_.shards, name);
    });
    FileNames in_use = taken ? names_.shards(shards.size(), random_tag()) : proper;
    unused_.insert(unused_.end(), in_use.begin(), in_use.end());
    for (std::size_t i = 0; i < shards.size(); ++i) shards[i].place(in_use[i]);
    write_index(index_json(plan_, in_use));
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
    if (old_.single_is_shard) rename_single();
    if (directory_.has(names_.mark())) return;
    const std::string& mark = unused_.emplace_back(names_.mark());
    FileName shown = folder_.name_;
    File(directory_.open(mark, O_WRONLY | O_CREAT | O_EXCL, DEFFILEMODE), O_WRONLY,
         std::move(shown))
        .close();
  }

  /// Makes the old set an ordinary one, which one step can replace.
  void rename_single() {
    const std::string alias = names_.shards(2, random_tag()).front();
    if (directory_.link(names_.single(), alias) != 0) folder_.name_.fail_to("make a hard link in");
    unused_.push_back(alias);
    nlohmann::json index{{"metadata", nlohmann::json::object()}};
    for (const auto& [name, tensors] : old_.index) {
      for (const std::string& tensor : tensors) {
        index["weight_map"][tensor] = name == names_.single() ? alias : name;
      }
    }
    write_index(index);
    remove_single();
  }

  void remove_single() const {
    if (!directory_.has(names_.single())) return;
    sync("sync");
    if (directory_.remove(names_.single()) != 0) folder_.name_.fail_to("replace the set in");
  }

  void write_index(const nlohmann::json& contents) {
    const std::string text = contents.dump(2) + '\n';
    OutputFile index(folder_.directory_, names_.index(), folder_.predecessor_, std::ssize(text));
    index.file().write_at(0, std::as_bytes(std::span(text)));
    index.finish(durable_ ? OutputFile::Durability::synced : OutputFile::Durability::none);
    sync("sync");
    index.place(names_.index());
    unused_.clear();
  }

  /// Without hard links or room, the set stays whole under the names that it has.
  bool rename_shards(const FileNames& from, const FileNames& to) {
    for (std::size_t i = 0; i < from.size(); ++i) {
      directory_.remove(to[i]);
      if (directory_.link(from[i], to[i]) != 0) return false;
    }
    try {
      write_index(index_json(plan_, to));
    } catch (const IoError&) {
      return false;
    }
    sync_new_set();
    return true;
  }

  /// Also what an interrupted commit has left.
  void remove_all_but(FileNames kept) const {
    FileNames stale = old_.shards;
    for (const std::string& name : names_in_folder(directory_)) {
      if (names_.is_shard(name)) stale.push_back(name);
    }
    stale.push_back(names_.mark());
    kept.push_back(names_.single());
    std::ranges::sort(kept);
    for (const std::string& name : stale) {
      if (std::ranges::binary_search(kept, name) || old_.spared.contains(name)) continue;
      directory_.remove(name);
    }
  }

  const ShardFolder& folder_;
  const Directory& directory_;
  const ShardNames& names_;
  const SavePlan& plan_;
  bool durable_;
  OldSet old_;
  FileNames unused_;  ///< New files that the set does not need yet.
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
  const OldSet old(*directory_, names_, plan.files.size());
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
  const FileNames names = names_.shards(plan.files.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    shards.emplace_back(directory_, names[i], predecessor_, plan.files[i].size_bytes, sharing);
  }
}

void ShardFolder::commit(const SavePlan& plan, std::deque<OutputFile>& shards, bool durable) {
  for (OutputFile& shard : shards) {
    shard.finish(durable ? OutputFile::Durability::synced : OutputFile::Durability::none);
  }
  if (!made_.empty() && durable && Directory(directory_->current_path() / "..").sync() != 0) {
    name_.fail_to("create");
  }
  const std::optional<File> lock = lock_folder(*directory_, name_);
  Switch change(*this, plan, durable);
  Polling::now();
  const Polling past_stopping(nullptr);
  shards.size() == 1 ? change.to_single(shards.front()) : change.to_shards(shards);
  made_.clear();
}

}  // namespace stridepack::detail
