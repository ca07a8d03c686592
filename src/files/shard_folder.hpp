// A folder of safetensors shards, whose set of files is replaced as a whole.
#pragma once

#include <cstddef>
#include <deque>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "files/output_file.hpp"
#include "files/save_plan.hpp"

namespace stridepack::detail {

/// Where a set lies, and what its files are called, as by transformers.
struct ShardNames {
  /// `path` is the folder, or the index in it.
  explicit ShardNames(const std::filesystem::path& path);

  /// The whole of a set that needs no shards.
  [[nodiscard]] std::string single() const { return stem + ".safetensors"; }
  [[nodiscard]] std::string index() const { return single() + ".index.json"; }
  /// Is there while the set is being replaced, and lists the files that may then be left over.
  [[nodiscard]] std::string mark() const { return ".stridepack-" + stem; }
  /// A `tag` keeps them apart from those of any other set.
  [[nodiscard]] std::vector<std::string> shards(std::size_t count,
                                                const std::string& tag = {}) const;
  /// Of the files of a plan, without any index.
  [[nodiscard]] std::vector<std::string> files(const SavePlan& plan) const;

  std::filesystem::path folder;
  std::string stem;
};

/// At every moment, the folder holds the old set or the new. Symbolic links among its files are
/// replaced, and what they lead to is left alone.
class ShardFolder {
 public:
  /// Makes the folder if it is missing. Unless a set is committed, that is then removed again.
  explicit ShardFolder(const std::filesystem::path& path);
  ShardFolder(const ShardFolder&) = delete;
  ShardFolder& operator=(const ShardFolder&) = delete;
  ~ShardFolder();

  /// Opens an unfinished file for each of the plan's.
  void create(const SavePlan& plan, OutputFile::Sharing sharing, std::deque<OutputFile>& shards);
  void commit(const SavePlan& plan, std::deque<OutputFile>& shards, bool durable);

 private:
  class Switch;

  ShardNames names_;
  FileName name_;
  std::shared_ptr<const Directory> directory_;
  std::filesystem::path made_;  ///< Absolute, if the folder is new and holds no set yet.
  std::string predecessor_;     ///< The old file whose attributes the new ones take, or "".
};

}  // namespace stridepack::detail
