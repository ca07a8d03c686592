// The input is the text of an index. The JSON library's own tree is the oracle.
#include "files/shard_index.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "fuzz/targets.hpp"
#include "support/trials.hpp"

namespace stridepack::fuzz {
namespace {

bool check_shard_index(std::string_view input, support::Random& /*random*/) {
  using support::require;
  if (!detail::starts_as_json_object(input.substr(0, 256))) return false;
  std::optional<detail::ShardIndex> index;
  const support::Refusal thrown =
      support::refusal([&] { index = detail::parse_shard_index(input); });
  if (thrown.code) check_refusal(thrown, {ErrorCode::format, ErrorCode::limit});
  if (!index) return false;

  std::map<std::string, std::filesystem::path> places;
  for (const auto& [shard, tensors] : *index) {
    const std::filesystem::path path = "/folder" / std::filesystem::path(shard);
    require(path.lexically_normal().string().starts_with("/folder/"), "a shard is outside");
    for (const std::string& name : tensors) {
      require(places.emplace(name, shard).second, "a tensor has two places");
    }
  }
  if (input.find('\0') != std::string_view::npos) return true;  // It is UTF-16.
  const nlohmann::json listed = nlohmann::json::parse(input).at("weight_map");
  require(listed.size() == places.size(), "the tensors differ");
  for (const auto& [name, place] : places) {
    require(std::filesystem::path(listed.at(name).get<std::string>()).lexically_normal() == place,
            "a tensor's shard differs");
  }
  return true;
}

std::vector<std::string> shard_index_seeds() {
  const std::string small = R"({"weight_map":{"a":"x","\u00e4":"sub//y"}})";
  std::string wide = "\xFF\xFE";
  for (const char c : small) wide += {c, 0};
  return {small, wide, "\uFEFF\r\n" + small,
          R"({"metadata": {"total_size": 12, "x": [{"weight_map": null}, -1.5, true]},
              "weight_map": {"a.b": "model-00001-of-00002.safetensors", "c": "./z", "c": "z"}})"};
}

}  // namespace

const Target shard_index_target = {"shard_index", check_shard_index, shard_index_seeds};

}  // namespace stridepack::fuzz
