// libzip, with exceptions.
#pragma once

#include <zip.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>

namespace stridepack::detail {

/// Answers one command of `zip_source_function`, other than those for errors and for freeing.
using ZipCallback = std::function<std::int64_t(zip_source_cmd_t, std::span<std::byte> data)>;

/// An archive whose bytes and members are callbacks. What they throw passes through `check`.
class ZipHandle {
 public:
  /// `flags` are those of `zip_open`. Throws as `check`.
  ZipHandle(ZipCallback bytes, int flags);
  ZipHandle(const ZipHandle&) = delete;
  ZipHandle& operator=(const ZipHandle&) = delete;
  ~ZipHandle() = default;

  [[nodiscard]] zip_t* get() const { return archive_.get(); }
  /// Returns the member's index.
  std::int64_t add(const char* utf8_name, ZipCallback contents);
  /// Writes the archive.
  void close();

  /// Throws what a callback threw, if any. Else, unless the call `succeeded`, throws `format` with
  /// the cause in `error`, or in the archive.
  void check(bool succeeded, zip_error_t* error = nullptr) const;

 private:
  using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
  Source source_of(ZipCallback callback);

  std::exception_ptr thrown_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, zip_discard};
};

/// The argument of a command, such as a `zip_stat_t`.
template <class Argument>
Argument& zip_argument(std::span<std::byte> data) {
  return *reinterpret_cast<Argument*>(data.data());
}

/// Where a command to seek leads, or -1 if that is outside.
std::int64_t zip_seek_target(std::span<std::byte> data, std::int64_t position,
                             std::int64_t size_bytes);

}  // namespace stridepack::detail
