#include "files/shard_index.hpp"

#include <utf8.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "files/json_reader.hpp"
#include "files/messages.hpp"
#include "files/other_formats.hpp"
#include "files/safetensors.hpp"

namespace stridepack::detail {
namespace {

constexpr std::string_view weight_map_key = "weight_map";

/// Windows PowerShell writes it. Empty without the mark.
std::u16string marked_utf16(std::string_view text) {
  const int high = text.starts_with("\xFF\xFE");
  std::u16string units;
  if (high == 0 && !text.starts_with("\xFE\xFF")) return units;
  for (; text.size() >= 2; text.remove_prefix(2)) {
    units += static_cast<char16_t>(static_cast<std::uint8_t>(text[high]) << 8 |
                                   static_cast<std::uint8_t>(text[1 - high]));
  }
  return units;
}

/// Without the "weight_map".
nlohmann::json other_entries(std::string_view index) {
  if (index.empty()) return nlohmann::json::object();
  const std::u16string units = marked_utf16(index);
  nlohmann::json entries = nlohmann::json::parse(units.empty() ? index : utf8::utf16to8(units));
  entries.erase(std::string(weight_map_key));
  return entries;
}

/// In the one spelling that all names of that place share.
std::string path_in_folder(const std::string& name) {
  const auto refuse = [&](std::string_view cause) {
    fail(ErrorCode::format, "it names the shard {}, which {}", excerpt(name), cause);
  };
  if (name.empty() || name.size() >= PATH_MAX || !is_plain_name(name)) {
    refuse("is no file's name");
  }
  const std::filesystem::path path = name;
  if (path.is_absolute() || std::count(path.begin(), path.end(), "..") != 0) {
    refuse("may lie outside the index's folder: a name must be relative, and without \"..\"");
  }
  return path.lexically_normal();
}

class IndexReader final : public JsonReader {
 public:
  IndexReader() : JsonReader("it", 0) {}

  /// By the names as they are spelled.
  std::optional<ShardIndex> index;

  bool key(std::string& text) override {
    if (depth() == 1) {
      in_map_ = text == weight_map_key;
      if (in_map_ && index) fail(ErrorCode::format, "it has {} twice", weight_map_key);
    } else if (in_map_) {
      tensor_ = text;
    }
    return true;
  }

  bool string(std::string& value) override {
    if (!in_map_ || depth() != 2) return other_value();
    (*index)[value].push_back(std::move(tensor_));
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (in_map_ && depth() == 1) {
      index.emplace();
    } else {
      other_value();
    }
    return descend();
  }

  bool end_object() override { return ascend(); }
  bool start_array(std::size_t /*size*/) override { return other_value() && descend(); }

 private:
  bool other_value() override {
    if (!in_map_) return true;
    if (depth() == 1) fail(ErrorCode::format, "its {} is not a JSON object", weight_map_key);
    fail(ErrorCode::format, "its shard for tensor {} is not a string", excerpt(tensor_));
  }

  bool in_map_ = false;
  std::string tensor_;
};

void require_one_shard_each(const ShardIndex& index) {
  std::vector<std::pair<std::string_view, std::string_view>> places;
  for (const auto& [shard, tensors] : index) {
    for (const std::string& tensor : tensors) places.emplace_back(tensor, shard);
  }
  std::ranges::sort(places);
  const auto twin = std::ranges::adjacent_find(places, {}, [](auto place) { return place.first; });
  if (twin == places.end()) return;
  fail(ErrorCode::format, "it lists tensor {} in both {} and {}", excerpt(twin->first),
       excerpt(twin->second), excerpt(twin[1].second));
}

}  // namespace

bool starts_as_json_object(std::string_view start) {
  // The length of its header may spell a brace.
  if (starts_as_safetensors(start)) return false;
  if (const std::u16string units = marked_utf16(start); !units.empty()) {
    return units[std::min(units.find_first_not_of(u" \t\r\n", 1), units.size())] == u'{';
  }
  start = start_of_text(start);
  return start.starts_with('{') && start.substr(0, 8).find('\0') == std::string_view::npos;
}

std::optional<ShardIndex> parse_shard_index(std::string_view text) {
  IndexReader reader;
  try {
    const std::u16string units = marked_utf16(text);
    reader.parse(units.empty() ? text : utf8::utf16to8(units));
  } catch (const utf8::exception&) {
    fail(ErrorCode::format, "it is not valid UTF-16");
  }
  if (!reader.index) return std::nullopt;

  ShardIndex index;
  for (auto& [name, tensors] : *reader.index) {
    std::ranges::move(tensors, std::back_inserter(index[path_in_folder(name)]));
  }
  for (auto& [path, tensors] : index) {
    std::ranges::sort(tensors);
    tensors.erase(std::ranges::unique(tensors).begin(), tensors.end());
  }
  require_one_shard_each(index);
  return index;
}

bool has_own_entries(std::string_view index) {
  nlohmann::json entries = other_entries(index);
  nlohmann::json& metadata = entries["metadata"];
  if (metadata.is_object()) {
    for (const char* key : {"total_size", "total_parameters"}) metadata.erase(key);
  }
  return entries.size() > 1 || !metadata.empty();
}

std::string entries_after_cast(std::string_view index) {
  nlohmann::json entries = other_entries(index);
  if (nlohmann::json& metadata = entries["metadata"]; metadata.is_object()) metadata.erase("dtype");
  return entries.dump();
}

std::string index_text(const ShardIndex& shards, std::string_view model,
                       std::optional<std::int64_t> total_bytes) {
  nlohmann::json index = other_entries(model);
  nlohmann::json& metadata = index["metadata"];
  if (metadata.is_null()) metadata = nlohmann::json::object();
  if (total_bytes && metadata.is_object()) metadata["total_size"] = *total_bytes;
  nlohmann::json& places = index[std::string(weight_map_key)] = nlohmann::json::object();
  for (const auto& [shard, tensors] : shards) {
    for (const std::string& tensor : tensors) places[tensor] = shard;
  }
  return index.dump(2) + '\n';
}

}  // namespace stridepack::detail
