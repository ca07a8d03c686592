#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "base/spelling.hpp"
#include "commands.hpp"
#include "file.hpp"
#include "files/cast_choice.hpp"
#include "files/messages.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "stridepack/save_npz.hpp"
#include "stridepack/tensor_file.hpp"

namespace stridepack::cli {
namespace {

using detail::fail;

/// As in huggingface_hub.
constexpr std::int64_t default_shard_bytes = 5'000'000'000;

struct Target {
  FileFormat format = FileFormat::safetensors;
  std::optional<std::int64_t> max_shard_bytes = std::nullopt;
};

Target target_of(const ConvertArguments& arguments) {
  const std::string path = detail::lower_case(arguments.out);
  if (arguments.compress && !path.ends_with(".npz")) {
    fail(ErrorCode::invalid_argument, "--compress is only for a .npz file");
  }
  for (const FileFormat format : {FileFormat::safetensors, FileFormat::npy, FileFormat::npz}) {
    if (!path.ends_with(fmt::format(".{}", name(format)))) continue;
    if (!arguments.max_shard_bytes) return {format};
    fail(ErrorCode::invalid_argument, "with --max-shard-size, OUT is a folder, not a .{} file",
         name(format));
  }
  std::error_code ignored;
  if (!arguments.max_shard_bytes && !path.ends_with('/') && !path.ends_with(".index.json") &&
      !std::filesystem::is_directory(arguments.out, ignored)) {
    fail(ErrorCode::invalid_argument,
         "{} must end in .safetensors, .npy or .npz, or in / for a folder of shards",
         FileName::of(arguments.out).text);
  }
  return {.max_shard_bytes = arguments.max_shard_bytes.value_or(default_shard_bytes)};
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
    arrays.push_back({name, file[name], {}, file.holds_records(name) ? file.descr(name) : ""});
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
  const Target target = target_of(arguments);
  const TensorFile file(arguments.in);
  const std::vector<NamedArray> arrays = arrays_of(file, arguments, target.format);

  const DeferredSignals signals;
  std::optional<Progress> progress;
  const auto show = [&](std::int64_t done_bytes, std::int64_t total_bytes) {
    if (!progress && total_bytes != 0) progress.emplace("converting", total_bytes);
    if (progress) progress->update(done_bytes);
  };
  const Output output(arguments.out, {.max_shard_bytes = target.max_shard_bytes, .progress = show});
  const CopyOptions options{arguments.overflow,
                            static_cast<int>(std::min<std::int64_t>(arguments.threads, INT32_MAX))};
  const Poll poll = DeferredSignals::poll;

  if (target.format == FileFormat::npz) {
    const Compression compression = arguments.compress ? Compression::deflate : Compression::none;
    save_npz(output, arrays, file.metadata(), compression, options, poll);
  } else if (target.format == FileFormat::npy) {
    const NamedArray& array = arrays.front();
    array.descr.empty() ? save(output, array.view, array.dtype, options, poll)
                        : save_records(output, array.view, array.descr, options, poll);
    progress.reset();
    if (!file.metadata().empty())
      fmt::print(stderr, "stridepack: the metadata was left out, since .npy holds none\n");
  } else {
    std::vector<NamedTensor> tensors;
    tensors.reserve(arrays.size());
    for (const NamedArray& array : arrays) tensors.push_back({array.name, array.view, array.dtype});
    save(output, tensors, file.metadata(), options, poll);
  }
}

}  // namespace stridepack::cli
