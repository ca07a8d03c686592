#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "commands.hpp"
#include "file.hpp"
#include "files/cast_choice.hpp"
#include "files/catalogue.hpp"
#include "files/messages.hpp"
#include "files/path_meaning.hpp"
#include "files/save_as.hpp"
#include "files/set_files.hpp"
#include "files/shard_folder.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "stridepack/tensor_file.hpp"

namespace stridepack::cli {
namespace {

namespace fs = std::filesystem;
using detail::fail;

struct Target {
  fs::path path;
  FileFormat format = FileFormat::safetensors;
  std::optional<std::int64_t> max_shard_bytes = std::nullopt;
};

bool same_file(const fs::path& one, const fs::path& other) {
  std::error_code missing;
  return equivalent(one, other, missing);
}

/// What the files of a checkpoint start with, if `in` is its folder or its index.
std::optional<std::string> stem_of(const fs::path& in, const detail::Catalogue& input) {
  if (input.path != in && input.path.extension() == ".safetensors") return input.path.stem();
  return detail::meaning_of(input.path).stem;
}

Target target_of(const ConvertArguments& arguments, const detail::Catalogue& input) {
  const detail::PathMeaning out = detail::meaning_of(arguments.out);
  if (arguments.compress && out.format != FileFormat::npz) {
    fail(ErrorCode::invalid_argument, "--compress is only for a .npz file");
  }
  if (out.format && !arguments.max_shard_bytes) return {arguments.out, *out.format};
  if (out.format && !out.folder) {
    fail(ErrorCode::invalid_argument, "with --max-shard-size, OUT is a folder, not a .{} file",
         name(*out.format));
  }
  if (!out.folder || (!out.only_shards && !arguments.max_shard_bytes)) {
    fail(ErrorCode::invalid_argument,
         "{} must end in .safetensors, .npy or .npz, or for shards in / or {}",
         FileName::of(arguments.out).text, detail::index_suffix);
  }
  const std::optional stem = out.stem ? std::nullopt : stem_of(arguments.in, input);
  return {.path = stem ? *out.folder / (*stem + std::string(detail::index_suffix))
                       : fs::path(arguments.out),
          .max_shard_bytes = arguments.max_shard_bytes.value_or(detail::default_shard_bytes)};
}

/// Refuses to replace a file that an index beside it names.
void require_no_shard(const fs::path& out) {
  const fs::path folder = out.has_parent_path() ? out.parent_path() : ".";
  std::error_code unlisted;
  for (const std::string& name : detail::names_in(folder, unlisted)) {
    if (!detail::is_named_as_index(name)) continue;
    const detail::IndexFile index = detail::index_at(folder / name);
    for (const auto& [shard, tensors] : index.shards) {
      if (!same_file(out, folder / shard)) continue;
      fail(ErrorCode::invalid_argument,
           "OUT, {}, is a shard of {}. To convert that checkpoint, give its folder or index as IN, "
           "and then a new OUT",
           FileName::of(out).text, FileName::of(folder / name).text);
    }
  }
}

/// A file with contents that writing the target would replace or remove.
std::optional<fs::path> file_in_the_way(const Target& target) {
  std::error_code missing;
  if (!target.max_shard_bytes) {
    const bool filled = is_regular_file(target.path, missing) && !is_empty(target.path, missing);
    return filled ? std::optional(target.path) : std::nullopt;
  }
  const detail::ShardNames set(target.path);
  for (const std::string& name : detail::names_in(set.folder, missing)) {
    if (name == set.index() || name == set.single() ||
        (name.starts_with(set.stem + '-') && name.ends_with(".safetensors") &&
         detail::is_named_as_shard(name))) {
      return set.folder / name;
    }
  }
  return std::nullopt;
}

/// Where OUT was forgotten, a shell pattern with two matches makes the second the target.
/// Nothing in the files tells that from an earlier output.
void require_may_replace(const Target& target, bool overwrite) {
  const std::optional old = file_in_the_way(target);
  if (!old) return;
  if (!target.max_shard_bytes) require_no_shard(*old);
  if (overwrite) return;
  fail(ErrorCode::invalid_argument,
       "{} exists, and would be replaced. Give one IN and a new OUT, or add --overwrite",
       FileName::of(*old).text);
}

/// Refuses to replace the input by less than it holds, or anything else unasked.
void require_nothing_lost(const ConvertArguments& arguments, const detail::Catalogue& input,
                          const Target& target) {
  const fs::path in = arguments.in;
  const auto refuse = [&](std::string_view lost) {
    fail(ErrorCode::invalid_argument, "converting {} in place would lose {}; give another OUT",
         FileName::of(in).text, lost);
  };
  bool in_place = same_file(input.path, target.path);
  if (target.max_shard_bytes) {
    const detail::ShardNames names(target.path);
    const fs::path index = names.folder / names.index();
    if (detail::is_one_of_shards(input.path, detail::index_at(index).shards, names.folder)) {
      refuse("the other shards of its set");
    }
    in_place = same_file(input.path, index) || same_file(input.path, names.folder / names.single());
    if (!in_place && same_file(in, target.path)) refuse("the names of its files");
  } else if (std::ranges::any_of(input.shards, std::bind_front(same_file, target.path))) {
    if (input.shards.size() > 1) refuse("the set that OUT is a shard of");
    in_place = true;
  }
  if (!in_place) return require_may_replace(target, arguments.overwrite);
  if (!input.left_out.empty()) refuse(input.left_out);
  if (target.format == FileFormat::npy && !input.metadata.empty()) refuse("its metadata");
}

/// Applies each `--dtype`: those with a pattern in turn, and a plain one to the other tensors.
void choose_dtypes(const std::vector<std::string>& choices, std::vector<NamedArray>& arrays) {
  std::optional<Dtype> plain;
  for (const std::string& choice : choices) {
    const std::size_t equals = choice.rfind('=');
    if (equals == std::string::npos) {
      plain = parse_dtype(choice);
      continue;
    }
    const std::string pattern = choice.substr(0, equals);
    const Dtype dtype = parse_dtype(choice.substr(equals + 1));
    bool matched = false;
    for (NamedArray& array : arrays) {
      if (array.name != pattern && fnmatch(pattern.c_str(), array.name.c_str(), 0) != 0) continue;
      array.dtype = dtype;
      matched = true;
    }
    if (!matched) {
      fail(ErrorCode::invalid_argument, "no tensor's name matches {}", detail::excerpt(pattern));
    }
  }
  if (!plain) return;
  std::vector<std::pair<std::string, Dtype>> others;
  for (const NamedArray& array : arrays) {
    if (!array.dtype) others.emplace_back(array.name, array.view.dtype());
  }
  const std::string by_name = fmt::format("--dtype '*.weight={}'", name(*plain));
  for (const std::string& chosen : detail::names_to_cast(others, *plain, by_name)) {
    std::ranges::lower_bound(arrays, chosen, {}, &NamedArray::name)->dtype = plain;
  }
}

/// Sorted by name.
std::vector<NamedArray> arrays_of(const TensorFile& file, const ConvertArguments& arguments,
                                  FileFormat format) {
  std::vector<NamedArray> arrays;
  for (const std::string& name : file.names()) {
    arrays.push_back({name,
                      file[name],
                      {},
                      file.holds_records(name) ? file.descr(name) : "",
                      file.fortran_order(name) ? Order::fortran : Order::c});
  }
  choose_dtypes(arguments.dtypes, arrays);
  for (const NamedArray& array : arrays) {
    if (array.descr.empty() || (!array.dtype && format != FileFormat::safetensors)) continue;
    fail(ErrorCode::invalid_argument,
         "the elements of {} are {}, which go only into .npy or .npz, and without a cast",
         detail::excerpt(array.name), array.descr);
  }
  if (format == FileFormat::npy && arrays.size() != 1) {
    fail(ErrorCode::invalid_argument, "a .npy file holds one tensor, but {} has {}",
         FileName::of(arguments.in).text, arrays.size());
  }
  return arrays;
}

}  // namespace

void run_convert(const ConvertArguments& arguments) {
  const TensorFile file(arguments.in);
  const detail::Catalogue& input = detail::catalogue_of(file);
  const Target target = target_of(arguments, input);
  const std::vector<NamedArray> arrays = arrays_of(file, arguments, target.format);
  require_nothing_lost(arguments, input, target);

  const DeferredSignals signals;
  std::optional<Progress> progress;
  const auto show = [&](std::int64_t done_bytes, std::int64_t total_bytes) {
    if (!progress && total_bytes != 0) progress.emplace("converting", total_bytes);
    if (progress) progress->update(done_bytes);
  };
  const Output output(target.path, {.max_shard_bytes = target.max_shard_bytes, .progress = show});
  const CopyOptions options{arguments.overflow,
                            static_cast<int>(std::min<std::int64_t>(arguments.threads, INT32_MAX))};
  const Compression compression = arguments.compress ? Compression::deflate : Compression::none;
  detail::save_as(target.format, output, arrays, file.metadata(), compression, options,
                  DeferredSignals::poll, input.index);
  progress.reset();
  if (target.format == FileFormat::npy && !file.metadata().empty()) {
    fmt::print(stderr, "stridepack: the metadata was left out, since .npy holds none\n");
  }
}

}  // namespace stridepack::cli
