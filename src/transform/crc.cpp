#include "transform/crc.hpp"

#include <isa-l/crc.h>

#include <array>
#include <bit>

#include "base/pieces.hpp"

namespace stridepack::detail {
namespace {

// Each has the coefficient of x^0 in the top bit.
constexpr std::uint32_t castagnoli_polynomial = 0x82f63b78;
constexpr std::uint32_t zip_polynomial = 0xedb88320;

template <std::uint32_t polynomial>
constexpr std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1) {
    product ^= b * (a >> 31);
    b = b >> 1 ^ polynomial * (b & 1);
  }
  return product;
}

template <std::uint32_t polynomial>
std::uint32_t shift_remainder(std::uint32_t remainder, std::int64_t bytes) {
  // Entry k is x^(8 * 2^k), which shifts by 2^k bytes.
  static constexpr auto shifts = [] {
    std::array<std::uint32_t, 63> powers = {0x80000000 >> 8};
    for (std::size_t k = 1; k < powers.size(); ++k) {
      powers[k] = multiply<polynomial>(powers[k - 1], powers[k - 1]);
    }
    return powers;
  }();
  for (auto bits = static_cast<std::uint64_t>(bytes); bits != 0; bits &= bits - 1) {
    remainder = multiply<polynomial>(remainder, shifts[std::countr_zero(bits)]);
  }
  return remainder;
}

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
  return shift_remainder<castagnoli_polynomial>(remainder, bytes);
}

std::uint32_t zip_crc(std::uint32_t crc, std::span<const std::byte> more) {
  return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(more.data()), more.size());
}

std::uint32_t join_zip_crcs(std::uint32_t first, std::uint32_t second, std::int64_t second_bytes) {
  return shift_remainder<zip_polynomial>(first, second_bytes) ^ second;
}

}  // namespace stridepack::detail
