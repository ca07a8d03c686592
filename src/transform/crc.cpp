#include "transform/crc.hpp"

#include <isa-l/crc.h>

#include <array>
#include <bit>

#include "base/pieces.hpp"

namespace stridepack::detail {
namespace {

/// Castagnoli's polynomial, with the coefficient of x^0 in the top bit.
constexpr std::uint32_t polynomial = 0x82f63b78;

constexpr std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1) {
    product ^= b * (a >> 31);
    b = b >> 1 ^ polynomial * (b & 1);
  }
  return product;
}

/// Entry k is x^(8 * 2^k), which shifts by 2^k bytes.
constexpr auto shifts = [] {
  std::array<std::uint32_t, 63> powers = {0x80000000 >> 8};
  for (std::size_t k = 1; k < powers.size(); ++k)
    powers[k] = multiply(powers[k - 1], powers[k - 1]);
  return powers;
}();

}  // namespace

std::uint32_t crc_update(std::uint32_t remainder, const std::byte* data, std::int64_t bytes) {
  // ISA-L takes an int for the length, and a pointer that it only reads.
  constexpr std::int64_t most = 1 << 30;
  auto* const start = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(data));
  for (const auto [at, length] : Pieces(0, bytes, most)) {
    remainder = crc32_iscsi(start + at, static_cast<int>(length), remainder);
  }
  return remainder;
}

std::uint32_t crc_shift(std::uint32_t remainder, std::int64_t bytes) {
  for (auto bits = static_cast<std::uint64_t>(bytes); bits != 0; bits &= bits - 1) {
    remainder = multiply(remainder, shifts[std::countr_zero(bits)]);
  }
  return remainder;
}

}  // namespace stridepack::detail
