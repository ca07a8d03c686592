// The bytes that stored tensors lie in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "stridepack/view.hpp"

namespace stridepack::detail {

/// Any number of threads may use one at once.
class ByteSource {
 public:
  ByteSource(std::string name, std::int64_t size_bytes)
      : name_(std::move(name)), size_bytes_(size_bytes) {}
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::int64_t size() const { return size_bytes_; }

  /// The range lies inside. Throws `format` if its bytes are gone or damaged.
  virtual void read_at(std::int64_t offset, std::span<std::byte> buffer) const = 0;
  /// Comes before and after each read. Throws `format` if the bytes are no longer the first ones.
  virtual void require_unchanged() const {}
  /// Whether going back is slow, as in a compressed stream. One thread then reads forwards.
  [[nodiscard]] virtual bool sequential() const { return false; }
  /// All the bytes as `uint8` without a copy, if they can be had so. Writes reach no file.
  [[nodiscard]] virtual std::optional<View> map() const { return std::nullopt; }

  /// Cut short at the end.
  [[nodiscard]] std::string text_at(std::int64_t offset, std::int64_t most_bytes) const;

 private:
  std::string name_;
  std::int64_t size_bytes_;
};

class MemorySource final : public ByteSource {
 public:
  /// `bytes` is one axis of `uint8`, from its origin and without gaps.
  MemorySource(std::string name, View bytes)
      : ByteSource(std::move(name), bytes.elements()), bytes_(std::move(bytes)) {}

  void read_at(std::int64_t offset, std::span<std::byte> buffer) const override;
  [[nodiscard]] std::optional<View> map() const override { return bytes_; }

 private:
  View bytes_;
};

}  // namespace stridepack::detail
