// An open file whose errors name it. It has no buffer, and no signal makes a call fail.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace stridepack::detail {

/// How errors speak of a file.
struct FileName {
  /// Throws `invalid_argument` for a zero byte, at which the system would cut the path short.
  static FileName of(const std::string& path);

  /// Throws the `IoError` "cannot `verb` `text`", with the cause that `errno` holds.
  [[noreturn]] void fail_to(std::string_view verb) const;

  std::string text;
  std::string path = {};  ///< Empty if it has none.
};

class File {
 public:
  /// `flags` are those of open(2). A directory is refused.
  static File open(const std::string& path, int flags);
  /// A nameless file in `TMPDIR`, to read and write. Messages speak of it by its `contents`.
  static File temporary(std::string_view contents);
  /// Takes over `descriptor`, which must allow the access in `flags`. If it is negative, throws the
  /// cause that `errno` holds.
  File(int descriptor, int flags, FileName name);

  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_.text; }
  [[nodiscard]] const FileName& file_name() const { return name_; }
  [[noreturn]] void fail_to(std::string_view verb) const { name_.fail_to(verb); }
  [[nodiscard]] int descriptor() const { return owned_.number; }
  [[nodiscard]] struct stat status() const;
  /// Whether it is a regular file or a disk.
  [[nodiscard]] bool stores_bytes() const;

  /// Whether it has a size and can be mapped: it stores bytes, and is read from its start.
  [[nodiscard]] bool random_access() const;
  /// Needs `random_access`.
  [[nodiscard]] std::int64_t size() const;

  /// Fills `buffer` unless the file ends first. Returns the bytes read.
  std::size_t read(std::span<std::byte> buffer);
  /// Needs `random_access` when it was opened.
  void rewind();
  void write(std::span<const std::byte> bytes);

  // These two need `random_access`, and pass by the position of those above. Any number of threads
  // may call them at once.

  /// Throws `format` if the file ends first.
  void read_at(std::int64_t offset, std::span<std::byte> buffer) const;
  void write_at(std::int64_t offset, std::span<const std::byte> bytes) const;

  void resize(std::int64_t size_bytes) const;
  /// Waits until what was written is on the disk.
  void sync() const;
  /// Reports the write errors that the destructor would drop.
  void close();

 private:
  struct Descriptor {
    explicit Descriptor(int opened) : number(opened) {}
    Descriptor(Descriptor&& other) noexcept : number(std::exchange(other.number, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
      std::swap(number, other.number);
      return *this;
    }
    ~Descriptor();

    int number;
  };

  /// Makes a read or a write at the position, which may have to wait for the other end of a pipe.
  template <class Call>
  std::size_t when_ready(short event, std::string_view verb, const Call& call);

  FileName name_;
  Descriptor owned_;
};

}  // namespace stridepack::detail
