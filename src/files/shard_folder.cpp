// A loader takes the single file if there is one, and otherwise what the index names. So the set
// changes in one step: the single file is replaced or removed, or else the index is replaced.
//
// New shards can't take the names of old ones before that. They first come into use under tagged
// names. Then each gets its proper name as a hard link, and a second index names those.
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
#include <span>
#include <string_view>
#include <system_error>

#include "base/fail.hpp"
#include "files/polling.hpp"
#include "files/shard_index.hpp"

namespace stridepack::detail {
namespace {

using FileNames = std::vector<std::string>;

std::string index_text(const SavePlan& plan, const FileNames& shards) {
  std::int64_t total_bytes = 0;
  nlohmann::json places = nlohmann::json::object();
  for (const PlannedTensor& tensor : plan.tensors) {
    total_bytes += tensor.layout.size_bytes();
    places[tensor.name] = shards[tensor.file];
  }
  nlohmann::json index = nlohmann::json::object();
  index["metadata"]["total_size"] = total_bytes;
  index["weight_map"] = std::move(places);
  return index.dump(2) + '\n';
}

/// The safetensors files of its own folder that an index names, sorted. None if it is missing or
/// damaged.
FileNames shards_listed(const Directory& directory, const std::string& index_name) try {
  const File file(directory.open(index_name, O_RDONLY | O_NONBLOCK), O_RDONLY, {index_name});
  if (!file.random_access() || file.size() > max_index_bytes) return {};
  std::string text(file.size(), '\0');
  file.read_at(0, std::as_writable_bytes(std::span(text)));
  FileNames shards;
  for (const auto& [name, tensors] : parse_shard_index(text).value_or(ShardIndex())) {
    if (name.ends_with(".safetensors") && name.find('/') == std::string::npos) {
      shards.push_back(name);
    }
  }
  return shards;
} catch (const Error&) {
  if (Polling::stopped()) throw;
  return {};
}

/// Another save to the folder waits until the result is closed, where the file system has locks.
std::optional<File> lock_folder(const Directory& directory, FileName name) {
  const int descriptor = directory.open(".", O_RDONLY);
  if (descriptor < 0) return std::nullopt;
  File lock(descriptor, O_RDONLY, std::move(name));
  despite_signals([&] { return flock(descriptor, LOCK_EX); });
  return lock;
}

}  // namespace

ShardNames::ShardNames(const std::filesystem::path& path) : folder(path) {
  constexpr std::string_view index_suffix = ".safetensors.index.json";
  const std::string last = path.filename();
  if (last.ends_with(index_suffix)) {
    folder = path.parent_path() / "";
    stem = last.substr(0, last.size() - index_suffix.size());
    if (folder.empty()) folder = ".";
    if (!utf8::is_valid(stem)) {
      fail(ErrorCode::invalid_argument, "the index's name {} is not valid UTF-8", excerpt(last));
    }
  } else if (std::error_code none; last.ends_with(".safetensors") && !is_directory(path, none)) {
    fail(ErrorCode::invalid_argument, "shards go into a folder, but {} is the name of a file",
         excerpt(last));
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
        old_shards_(shards_listed(directory_, names_.index())) {}
  Switch(const Switch&) = delete;
  Switch& operator=(const Switch&) = delete;
  ~Switch() {
    for (const std::string& name : unused_) directory_.remove(name);
  }

  void to_single(OutputFile& file) {
    file.place(names_.single());
    sync_new_set();
    if (directory_.remove(names_.index()) != 0 && errno != ENOENT) return;
    remove_all_but({});
  }

  void to_shards(std::deque<OutputFile>& shards) {
    const FileNames proper = names_.shards(shards.size());
    const bool taken = std::ranges::any_of(proper, [&](const std::string& name) {
      return directory_.has(name) || std::ranges::binary_search(old_shards_, name);
    });
    FileNames in_use = taken ? names_.shards(shards.size(), random_tag()) : proper;
    unused_ = in_use;
    for (std::size_t i = 0; i < shards.size(); ++i) shards[i].place(in_use[i]);
    write_index(in_use);
    if (directory_.has(names_.single())) {
      sync("sync");
      if (directory_.remove(names_.single()) != 0) folder_.name_.fail_to("replace the set in");
    }
    sync_new_set();
    if (in_use != proper && rename_shards(in_use, proper)) in_use = proper;
    remove_all_but(in_use);
  }

 private:
  void sync(std::string_view verb) const {
    if (durable_ && directory_.sync() != 0) folder_.name_.fail_to(verb);
  }
  void sync_new_set() const { sync("sync the newly written"); }

  void write_index(const FileNames& shards) {
    const std::string text = index_text(plan_, shards);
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
      write_index(to);
    } catch (const IoError&) {
      return false;
    }
    sync_new_set();
    return true;
  }

  /// Also what an interrupted commit has left.
  void remove_all_but(FileNames kept) const {
    FileNames stale = old_shards_;
    std::error_code failed;
    for (std::filesystem::directory_iterator entry(directory_.current_path(), failed), end;
         !failed && entry != end; entry.increment(failed)) {
      if (names_.is_shard(entry->path().filename())) stale.push_back(entry->path().filename());
    }
    kept.push_back(names_.single());
    std::ranges::sort(kept);
    for (const std::string& name : stale) {
      if (!std::ranges::binary_search(kept, name)) directory_.remove(name);
    }
  }

  const ShardFolder& folder_;
  const Directory& directory_;
  const ShardNames& names_;
  const SavePlan& plan_;
  bool durable_;
  FileNames old_shards_;
  FileNames unused_;  ///< New shards that no index names yet.
};

ShardFolder::ShardFolder(const std::filesystem::path& path)
    : names_(path), name_(FileName::of(names_.folder)) {
  made_ = mkdir(name_.path.c_str(), ACCESSPERMS) == 0;
  const int cause = errno;
  directory_ = std::make_shared<Directory>(names_.folder);
  if (!directory_->is_open() || path.empty()) {
    if (!made_ && cause != EEXIST) errno = cause;
    name_.fail_to("create");
  }
}

ShardFolder::~ShardFolder() {
  if (made_) rmdir(name_.path.c_str());
}

void ShardFolder::create(const SavePlan& plan, OutputFile::Sharing sharing,
                         std::deque<OutputFile>& shards) {
  FileNames old_files = shards_listed(*directory_, names_.index());
  old_files.insert(old_files.begin(), names_.single());
  for (const std::string& name : old_files) {
    const std::filesystem::path path = names_.folder / name;
    std::error_code missing;
    if (!std::filesystem::is_regular_file(path, missing)) continue;
    if (predecessor_.empty()) predecessor_ = name;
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
  if (made_ && durable && Directory(directory_->current_path() / "..").sync() != 0) {
    name_.fail_to("create");
  }
  const std::optional<File> lock = lock_folder(*directory_, name_);
  Switch change(*this, plan, durable);
  Polling::now();
  const Polling past_stopping(nullptr);
  shards.size() == 1 ? change.to_single(shards.front()) : change.to_shards(shards);
  made_ = false;
}

}  // namespace stridepack::detail
