#include "files/checkpoint.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>
#include <system_error>
#include <utility>

#include "base/fail.hpp"
#include "files/file.hpp"
#include "files/file_source.hpp"
#include "files/messages.hpp"
#include "files/other_formats.hpp"
#include "files/polling.hpp"
#include "files/set_files.hpp"
#include "files/shard_index.hpp"

namespace stridepack::detail {
namespace {

namespace fs = std::filesystem;

constexpr int max_open_attempts = 10;

/// What paths led to, each before it was opened.
class Sightings {
 public:
  /// Returns the type and permissions, or 0 if nothing is there.
  mode_t look_at(const fs::path& path) {
    return static_cast<mode_t>(seen_.emplace_back(path, identity(path)).second[0]);
  }

  [[nodiscard]] bool still_hold() const {
    return std::ranges::all_of(seen_,
                               [](const auto& old) { return identity(old.first) == old.second; });
  }

 private:
  using Identity = std::array<std::int64_t, 6>;

  static Identity identity(const fs::path& path) {
    struct stat now{};
    if (despite_signals([&] { return stat(path.c_str(), &now); }) != 0) return {};
    // Other files come and go in a folder.
    if (S_ISDIR(now.st_mode)) now.st_size = 0, now.st_mtim = {};
    return {now.st_mode & S_IFMT,
            static_cast<std::int64_t>(now.st_dev),
            static_cast<std::int64_t>(now.st_ino),
            now.st_size,
            now.st_mtim.tv_sec,
            now.st_mtim.tv_nsec};
  }

  std::vector<std::pair<fs::path, Identity>> seen_;
};

/// The names in a folder that may be those of a checkpoint's files.
struct FolderListing {
  explicit FolderListing(const fs::path& folder) {
    std::error_code error;
    for (const std::string& name : names_in(folder, error)) {
      // macOS leaves "._" twins on other systems' disks.
      if (name.starts_with('.')) continue;
      if (is_named_as_index(name)) {
        indexes.insert(name);
      } else if (name.ends_with(".safetensors")) {
        (is_named_as_shard(name) ? shards : others).insert(name);
      } else if (is_named_as_pickle(name) && name != "training_args.bin") {
        pickles.insert(name);
      } else if (name == "snapshots") {
        has_snapshots = true;
      }
    }
    errno = error.value();
    if (error) FileName::of(folder).fail_to("list");
  }

  /// To follow "it is a folder", if there is nothing to open.
  [[nodiscard]] std::string lack() const {
    if (!shards.empty()) return "with shards, but no index";
    std::string text = "with no .safetensors file";
    if (has_snapshots) {
      text += "; in a Hugging Face cache, the model is one of the folders in its snapshots/";
    } else if (!pickles.empty()) {
      text += fmt::format(
          "; {} is probably a Python pickle, which cannot be read without running it: load it in "
          "PyTorch, and save its tensors as safetensors",
          excerpt(*pickles.begin()));
    }
    return text;
  }

  std::set<std::string> indexes;
  std::set<std::string> shards;
  std::set<std::string> others;
  std::set<std::string> pickles;
  bool has_snapshots = false;
};

void require_same_tensors(const std::vector<std::string>& listed,
                          const std::vector<std::string>& held) {
  const auto [in_index, in_shard] = std::ranges::mismatch(listed, held);
  if (in_index != listed.end() && !std::ranges::binary_search(held, *in_index)) {
    fail(ErrorCode::format, "it lacks tensor {}, which the index puts there", excerpt(*in_index));
  }
  if (in_shard != held.end()) {
    fail(ErrorCode::format, "it has tensor {}, which the index does not put there",
         excerpt(*in_shard));
  }
}

Catalogue open_shard(const fs::path& path, const std::vector<std::string>& tensors) {
  const auto source = open_file_source(path, KeepOpen::if_spare);
  const auto read = [&] {
    Catalogue shard = read_catalogue(source);
    if (shard.format != FileFormat::safetensors) fail(ErrorCode::format, "it is not safetensors");
    require_same_tensors(tensors, shard.names);
    return shard;
  };
  return with_subject([&] { return "its shard " + source->name(); }, read);
}

Catalogue open_shards(const fs::path& index_path, const ShardIndex& index, Sightings& seen) {
  Catalogue whole;
  whole.name = FileName::of(index_path).text;
  std::vector<std::pair<std::string, CatalogueEntry>> tensors;
  std::set<std::string> disputed;
  for (const auto& [name, listed] : index) {
    // The index may be a link, as in a Hugging Face cache, and its shards lie beside the link.
    const fs::path& path = whole.shards.emplace_back(index_path.parent_path() / name);
    if (seen.look_at(path) == 0 && errno == ENOENT) {
      throw IoError(fmt::format("cannot load {}: its shard {} is missing, as after an unfinished "
                                "download or copy",
                                whole.name, excerpt(name)),
                    ENOENT, path);
    }
    Catalogue shard = open_shard(path, listed);
    for (std::size_t i = 0; i < listed.size(); ++i) {
      tensors.emplace_back(std::move(shard.names[i]), std::move(shard.entries[i]));
    }
    for (const auto& [key, value] : shard.metadata) {
      if (whole.metadata.try_emplace(key, value).first->second != value) disputed.insert(key);
    }
  }
  for (const std::string& key : disputed) {
    whole.metadata.erase(key);
    whole.left_out = fmt::format("the metadata {}, which differs between shards", excerpt(key));
  }
  std::ranges::sort(tensors, {}, &decltype(tensors)::value_type::first);
  for (auto& [name, entry] : tensors) {
    whole.names.push_back(std::move(name));
    whole.entries.push_back(std::move(entry));
  }
  return whole;
}

Catalogue open_file_or_index(const fs::path& path, Sightings& seen) {
  const auto source = open_file_source(path, KeepOpen::always);
  const auto read = [&] {
    const std::string start = source->text_at(0, file_start_bytes);
    if (!starts_as_json_object(start)) return read_catalogue(source);
    if (source->size() > max_index_bytes) {
      fail(ErrorCode::limit, "it is JSON of {} bytes, but the limit for an index is {}",
           source->size(), max_index_bytes);
    }
    std::string text = source->text_at(0, source->size());
    const std::optional index = parse_shard_index(text);
    if (!index) refuse_other_format(start, source->size());
    Catalogue whole = open_shards(path, *index, seen);
    whole.index = std::move(text);
    return whole;
  };
  Catalogue catalogue = with_subject([&] { return "cannot load " + source->name(); }, read);
  catalogue.path = path;
  return catalogue;
}

Catalogue open_folder(const fs::path& folder, Sightings& seen) {
  // transformers prefers the single file, even where that is only a part of the set.
  const fs::path single = folder / "model.safetensors";
  const fs::path index = folder / "model.safetensors.index.json";
  const bool has_index = seen.look_at(index) != 0;
  if (seen.look_at(single) != 0 && !is_one_of_shards(single, index_at(index).shards, folder)) {
    return open_file_or_index(single, seen);
  }
  if (has_index) return open_file_or_index(index, seen);
  const auto refuse = [&](const std::string& cause) {
    throw IoError(
        fmt::format("cannot load {}: it is a folder {}", FileName::of(folder).text, cause), EISDIR,
        folder);
  };
  const auto require_one = [&](const std::set<std::string>& names) {
    if (names.size() == 1) return;
    std::vector<std::string> quoted;
    std::ranges::transform(names, std::back_inserter(quoted), excerpt);
    refuse(fmt::format("with several checkpoints; name one of {}", fmt::join(quoted, ", ")));
  };

  FolderListing listing(folder);
  const std::set<std::string>& starts = listing.indexes.empty() ? listing.others : listing.indexes;
  if (starts.empty()) refuse(listing.lack());
  require_one(starts);
  const fs::path path = folder / *starts.begin();
  seen.look_at(path);
  Catalogue catalogue = open_file_or_index(path, seen);
  for (const fs::path& shard : catalogue.shards) listing.others.erase(shard.filename());
  listing.others.insert(path.filename());
  require_one(listing.others);
  return catalogue;
}

}  // namespace

Catalogue open_checkpoint(const fs::path& path) {
  const FileName name = FileName::of(path);
  for (int attempt = 1;; ++attempt) {
    Sightings seen;
    try {
      Catalogue catalogue =
          S_ISDIR(seen.look_at(path)) ? open_folder(path, seen) : open_file_or_index(path, seen);
      if (catalogue.shards.empty() || seen.still_hold()) return catalogue;
    } catch (const Error&) {
      if (attempt == max_open_attempts || seen.still_hold()) throw;
    }
    if (attempt == max_open_attempts) {
      fail(ErrorCode::format, "cannot load {}: it was replaced while being opened, {} times over",
           name.text, attempt);
    }
  }
}

}  // namespace stridepack::detail
