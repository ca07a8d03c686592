// An output file that appears only when it is complete.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "files/attributes.hpp"
#include "files/directory.hpp"
#include "files/file.hpp"

namespace stridepack::detail {

/// Follows links as far as a file, a missing name or an entry of /dev/fd.
std::filesystem::path follow_links(std::filesystem::path path);

/// Writes beside the file that a path leads to, and takes its place in `commit`. Until then an
/// exception leaves nothing behind. Nor does a kill, where the file system has nameless files. A
/// pipe, a device and an inherited descriptor such as /dev/stdout cannot be replaced, so they are
/// written directly.
class OutputFile {
 public:
  /// Is told the path of the unfinished file before it gets one, and "" once that is gone.
  using Watcher = void (*)(const std::string& path);

  enum class Durability : std::uint8_t {
    none,    ///< Nothing waits for the disk.
    cached,  ///< A power cut leaves a replaced file old or new, and whole.
    synced,  ///< The new file is also on the disk when `commit` returns.
  };

  static Durability synced_if(bool durable) {
    return durable ? Durability::synced : Durability::none;
  }

  /// A shared file is kept closed, and has a temporary name by which its writers open it.
  enum class Sharing : std::uint8_t { alone, shared };

  // These two refuse a disk without room for `size_bytes`.

  OutputFile(const std::string& path, std::int64_t size_bytes, Watcher watcher = nullptr,
             Sharing sharing = Sharing::alone);
  /// Replaces the entry `name` itself, even a link. It takes the attributes of the entry
  /// `predecessor`, unless that is empty.
  OutputFile(std::shared_ptr<const Directory> directory, const std::string& name,
             std::string predecessor, std::int64_t size_bytes, Sharing sharing = Sharing::alone);
  /// Writes directly.
  explicit OutputFile(File file) : file_(std::move(file)) {}

  /// Not for a shared file.
  [[nodiscard]] File& file() { return file_; }
  /// Whether bytes take effect as they are written, without waiting for `commit`.
  [[nodiscard]] bool direct() const { return unfinished_.directory == nullptr; }
  // Where a shared file is found.
  [[nodiscard]] const auto& directory() const { return unfinished_.directory; }
  [[nodiscard]] const std::string& temporary() const { return unfinished_.name; }

  void commit(Durability durability);

  // The two halves of a commit that is not direct, without the sync of the directory.

  void finish(Durability durability);
  void place(const std::string& name);

 private:
  struct Unfinished {
    Unfinished() = default;
    explicit Unfinished(std::shared_ptr<const Directory> in) : directory(std::move(in)) {}
    Unfinished(const Unfinished&) = delete;
    Unfinished& operator=(const Unfinished&) = delete;
    ~Unfinished();

    std::shared_ptr<const Directory> directory;
    std::string name;  ///< What the destructor removes, if anything.
  };

  // Names go by value, so that nothing is allocated between opening a descriptor and owning it.
  File open(FileName name, Sharing sharing);
  File create(FileName name, Sharing sharing);
  void prepare(std::int64_t size_bytes, Sharing sharing);
  const std::string& choose_temporary();
  [[nodiscard]] bool replaces() const { return !predecessor_.empty(); }

  // `open` uses these, so they come before `file_`.
  Watcher watcher_ = nullptr;
  std::string name_;
  std::string predecessor_;
  Unfinished unfinished_;
  File file_;
  std::optional<Attributes> attributes_;  ///< Of the predecessor.
};

}  // namespace stridepack::detail
