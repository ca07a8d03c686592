#include "cuda/floats.hpp"

namespace stridepack::detail::gpu {
namespace {

std::optional<FloatFormat> float_format(Dtype dtype) {
  const auto ieee = [](uint32_t bytes, int exponent_bits, int fraction_bits) {
    const int sign_bit = exponent_bits + fraction_bits;
    return FloatFormat{.bytes = bytes,
                       .spare_bits = static_cast<int>(8 * bytes) - 1 - sign_bit,
                       .sign_bit = sign_bit,
                       .fraction_bits = fraction_bits,
                       .bias = (1 << (exponent_bits - 1)) - 1,
                       .largest = (((uint64_t{1} << exponent_bits) - 1) << fraction_bits) - 1};
  };
  switch (dtype) {
    case Dtype::float8_e4m3fn: {
      FloatFormat format = ieee(1, 4, 3);
      format.largest = 0x7e;
      format.has_infinity = false;
      return format;
    }
    case Dtype::float8_e5m2:
      return ieee(1, 5, 2);
    case Dtype::float16:
      return ieee(2, 5, 10);
    case Dtype::bfloat16:
      return ieee(2, 8, 7);
    case Dtype::tfloat32:
      return ieee(4, 8, 10);
    case Dtype::float32:
      return ieee(4, 8, 23);
    case Dtype::float64:
      return ieee(8, 11, 52);
    default:
      return {};
  }
}

}  // namespace

std::optional<FloatCast> find_cast(Dtype from, Dtype to, Overflow overflow) {
  if (from == Dtype::tfloat32) from = Dtype::float32;
  const std::optional<FloatFormat> read = float_format(from);
  const std::optional<FloatFormat> written = float_format(to);
  if (!read || !written) return {};
  const uint64_t special = written->largest + 1;
  const bool saturates = !written->has_infinity && overflow == Overflow::saturate;
  // A cast that only appends zeros leaves a signalling NaN as it is.
  const bool appends = to == Dtype::float32 && read->bias == written->bias;
  const uint64_t quiet = appends ? 0 : uint64_t{1} << (written->fraction_bits - 1);
  return FloatCast{{*read, *written}, saturates ? written->largest : special, special | quiet};
}

}  // namespace stridepack::detail::gpu
