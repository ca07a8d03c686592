#include "files/other_formats.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>

#include "base/fail.hpp"
#include "base/spelling.hpp"
#include "files/messages.hpp"
#include "files/safetensors.hpp"

namespace stridepack::detail {
namespace {

struct OtherFormat {
  std::string_view start;
  std::string_view description;
};

constexpr std::string_view pickle_description =
    "a Python pickle, such as an old PyTorch checkpoint, which cannot be read without running it";

constexpr auto binary_formats = std::to_array<OtherFormat>({
    {"GGUF", "a GGUF model"},
    {"\x89HDF", "an HDF5 file"},
    {"\x1F\x8B", "compressed with gzip: decompress it first"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd: decompress it first"},
    {"\x80\x02", pickle_description},
    {"\x80\x03", pickle_description},
    {"\x80\x04", pickle_description},
    {"\x80\x05", pickle_description},
    {"\xEF\xBF\xBDNUMPY", "a .npy file that was damaged by being read or sent as text"},
});

constexpr auto text_formats = std::to_array<OtherFormat>({
    {"version https://git-lfs", "a Git LFS pointer: fetch its contents with `git lfs pull`"},
    {"/annex/objects/", "a git-annex pointer: fetch its contents with `git annex get`"},
    {"<", "an HTML or XML page, probably the error or login page of a failed download"},
    {"{", "JSON, such as a server's error or a model's configuration"},
    {"", "text"},
});

bool looks_like_text(std::string_view start) {
  return std::ranges::none_of(
      start, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; });
}

bool ends_in_one_of(std::string_view name, std::initializer_list<std::string_view> suffixes) {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(suffixes, [&](auto suffix) { return lower.ends_with(suffix); });
}

}  // namespace

bool is_named_as_pickle(std::string_view name) {
  return ends_in_one_of(name, {".bin", ".pt", ".pth", ".ckpt", ".pkl", ".pickle"});
}

bool is_named_as_other_format(std::string_view name) {
  return is_named_as_pickle(name) ||
         ends_in_one_of(name, {".gguf", ".ggml", ".onnx", ".h5", ".hdf5", ".keras", ".pb",
                               ".tflite", ".msgpack", ".mat", ".nc", ".zarr", ".json", ".zip",
                               ".tar", ".gz", ".zst", ".safetensor"});
}

std::string_view start_of_text(std::string_view text) {
  if (constexpr std::string_view mark = "\uFEFF"; text.starts_with(mark))
    text.remove_prefix(mark.size());
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

void refuse_other_format(std::string_view start, std::int64_t file_bytes) {
  constexpr std::string_view unknown = "it is not safetensors, .npy or .npz";
  if (file_bytes == 0) fail(ErrorCode::format, "it is empty");
  for (const auto& [magic, description] : binary_formats) {
    if (start.starts_with(magic)) fail(ErrorCode::format, "{}, but {}", unknown, description);
  }
  if (file_bytes <= 8) {
    fail(ErrorCode::format, "{}, or is truncated: it has only {} of a header's bytes", unknown,
         file_bytes);
  }
  if (looks_like_text(start)) {
    constexpr std::size_t shown_bytes = 60;
    start = start_of_text(start);
    const auto* const kind = std::ranges::find_if(
        text_formats, [&](const OtherFormat& each) { return start.starts_with(each.start); });
    fail(ErrorCode::format, "{}, but {} (it starts with {})", unknown, kind->description,
         excerpt(start.substr(0, shown_bytes)));
  }
  if (start.find_first_not_of('\0') == std::string_view::npos) {
    fail(ErrorCode::format, "{}: it starts with zeros, as an unfinished download may", unknown);
  }
  // Its length was too large for it to be recognised sooner.
  if (const std::string_view json = start.substr(json_length_bytes, 2);
      json == "{\"" || json == "{}") {
    safetensors_header_size(start, file_bytes);
  }
  fail(ErrorCode::format, "{}: it starts with no JSON header, nor the mark of NumPy or zip",
       unknown);
}

}  // namespace stridepack::detail
