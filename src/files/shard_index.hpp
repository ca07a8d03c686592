// The index of a sharded checkpoint: JSON whose "weight_map" names the file of each tensor.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stridepack::detail {

inline constexpr std::int64_t max_index_bytes = 100'000'000;

/// The sorted names of each shard's tensors, by its path, which is relative and has no "..".
using ShardIndex = std::map<std::string, std::vector<std::string>>;

/// `start` is the first few hundred bytes of a file.
bool starts_as_json_object(std::string_view start);

/// The text is UTF-8, or has the byte order mark of UTF-16. Gives nothing for JSON without a
/// "weight_map", and throws `format` or `limit` for any other that is no index.
std::optional<ShardIndex> parse_shard_index(std::string_view text);

/// Whether the text of an index has an entry that does not follow from its tensors.
bool has_own_entries(std::string_view index);

/// The other entries of an index, without the dtype that transformers would load its tensors as.
std::string entries_after_cast(std::string_view index);

/// As transformers writes it. Its other entries are those of `model`, which is the text of an index
/// or empty, but for any `total_bytes`.
std::string index_text(const ShardIndex& shards, std::string_view model = {},
                       std::optional<std::int64_t> total_bytes = std::nullopt);

}  // namespace stridepack::detail
