// A signature is a polynomial over the integers modulo 2^61 - 1, with one coefficient for each
// element. Joining two sequences then takes a product and a sum, and repeating one takes a
// logarithmic number of joins. Signatures travel between programs, so no constant here may change.
#include "stridepack/signature.hpp"

#include <algorithm>
#include <bit>
#include <variant>

#include "base/fail.hpp"
#include "datatype/node.hpp"
#include "datatype/predefined.hpp"

namespace stridepack {
namespace {

using detail::Node;
using std::int64_t;
using std::uint64_t;

constexpr uint64_t modulus = (uint64_t{1} << 61) - 1;
constexpr uint64_t variable = 0x1b873593cc9e2d51;

uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c) {
  __extension__ const unsigned __int128 full = static_cast<unsigned __int128>(a) * b + c;
  const uint64_t folded = static_cast<uint64_t>(full & modulus) + static_cast<uint64_t>(full >> 61);
  return folded % modulus;
}

struct Sequence {
  uint64_t value = 0;
  uint64_t shift = 1;  ///< The variable to the power of the length.

  [[nodiscard]] Sequence then(const Sequence& next) const {
    return {multiply_add(value, next.shift, next.value), multiply_add(shift, next.shift, 0)};
  }

  [[nodiscard]] Sequence times(int64_t count) const {
    Sequence all;
    for (Sequence power = *this; count != 0; count /= 2, power = power.then(power)) {
      if (count % 2 != 0) all = all.then(power);
    }
    return all;
  }
};

/// The coefficient comes from the type's name, so that new types can go anywhere in `Basic`.
Sequence of_basic(Basic basic) {
  uint64_t coefficient = 0;
  for (const char letter : detail::facts(basic).name) {
    coefficient = multiply_add(coefficient, 0x0f1bbcdc6ed9eba1, static_cast<unsigned char>(letter));
  }
  return {coefficient, variable};
}

Sequence of_items(const Node& node, int64_t elements);

/// The first `elements` of one item, at least one.
Sequence of_start(const Node& node, int64_t elements) {
  if (const auto* basic = std::get_if<Basic>(&node.shape)) return of_basic(*basic);
  const auto types = children(node.shape);
  if (types.size() == 1) return of_items(types.front().node(), elements);
  const auto& members = std::get<detail::Blocks>(node.shape);
  Sequence all;
  for (int64_t i = 0; elements > 0; ++i) {
    const int64_t taken = std::min(elements, members.blocklen(i) * members.type(i).elements());
    all = all.then(of_items(members.type(i).node(), taken));
    elements -= taken;
  }
  return all;
}

Sequence of_items(const Node& node, int64_t elements) {
  if (elements == 0) return {};
  const int64_t per_item = node.summary.elements;
  Sequence all;
  if (elements >= per_item) {
    all = node.signature.get<Sequence>([&] { return of_start(node, per_item); })
              .times(elements / per_item);
  }
  return elements % per_item == 0 ? all : all.then(of_start(node, elements % per_item));
}

}  // namespace

uint64_t signature(const Datatype& type, int64_t count) {
  detail::require_not_negative(count, "the count");
  return signature_of_elements(type, detail::checked_multiply(count, type.elements()));
}

uint64_t signature_of_elements(const Datatype& type, int64_t elements) {
  detail::require_not_negative(elements, "the number of elements");
  if (elements > 0 && type.elements() == 0) {
    detail::fail(ErrorCode::invalid_argument, "a type without data can't hold {} elements",
                 elements);
  }
  // The length counts too, since powers of the variable come round again.
  return of_items(type.node(), elements).value ^ std::rotl(static_cast<uint64_t>(elements), 32);
}

}  // namespace stridepack
