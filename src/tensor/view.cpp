#include "stridepack/view.hpp"

#include <fmt/format.h>

#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/cache.hpp"
#include "base/fail.hpp"
#include "engine/prepare.hpp"
#include "stridepack/notation.hpp"
#include "tensor/checks.hpp"

namespace stridepack {

using namespace detail;

std::string name(Device device) {
  switch (device.kind) {
    case Device::Kind::cpu:
      return "cpu";
    case Device::Kind::cuda:
      return fmt::format("cuda:{}", device.index);
    case Device::Kind::cuda_pinned:
      return "pinned host memory";
    case Device::Kind::cuda_managed:
      return "CUDA managed memory";
  }
  return fmt::format("device {} of DLPack type {}", device.index, static_cast<int>(device.kind));
}

Dtype detail::required_dtype(const Datatype& type) {
  const bool predefined = type.constructor() == Constructor::predefined;
  if (const auto dtype = predefined ? dtype_of(type.basic()) : std::nullopt) return *dtype;
  fail(ErrorCode::invalid_argument, "{} is no dtype, so the view needs a Layout that names one",
       to_string(type));
}

View::View(const ConstMemory& memory, Layout layout, Device device,
           std::shared_ptr<const void> owner, bool read_only)
    : LaidOut(std::move(layout)),
      origin_(displaced(const_cast<std::byte*>(memory.data()), memory.origin_bytes())),
      device_(device),
      read_only_(read_only),
      owner_(std::move(owner)) {
  if (memory.checked() && elements() != 0) {
    require_inside({layout_.low_byte(), layout_.high_byte()}, memory);
  }
}

View View::allocate(Format format, Shape shape, Order order) {
  Layout layout(format, std::move(shape), order);
  const std::int64_t size = layout.size_bytes();
  std::shared_ptr<std::byte[]> storage(new std::byte[size + cache_line_bytes]);
  const std::span bytes(storage.get() + bytes_to_boundary(storage.get(), cache_line_bytes), size);
  // Packed elements are written into what a byte holds already.
  if (layout.format().storage_bits() < 8) std::memset(bytes.data(), 0, bytes.size());
  return {Memory(bytes), std::move(layout), {}, std::move(storage)};
}

ConstMemory View::memory() const {
  require_host(*this, "the view");
  const std::int64_t low = layout_.low_byte();
  return {std::span(byte_at(*this, low), layout_.high_byte() - low), -low};
}

Memory View::writable_memory() const {
  const ConstMemory readable = memory();
  if (read_only_) fail(ErrorCode::invalid_argument, "the view is read-only");
  return {std::span(const_cast<std::byte*>(readable.data()), readable.size()),
          readable.origin_bytes()};
}

}  // namespace stridepack
