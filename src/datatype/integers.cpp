#include "stridepack/integers.hpp"

#include <algorithm>
#include <functional>

#include "base/fail.hpp"

namespace stridepack {

namespace {

/// Unlike the standard algorithms, both loops are vectorised. The first, which is enough for most
/// lists, is four times as fast without SSE4.
template <class Value>
std::pair<std::int64_t, std::int64_t> least_and_greatest(const std::vector<Value>& values) {
  int descents = 0;
  for (std::size_t i = 1; i < values.size(); ++i) descents |= values[i] < values[i - 1] ? -1 : 0;
  if (descents == 0) return {values.front(), values.back()};
  Value least = values.front();
  Value greatest = least;
  for (const Value value : values) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  return {least, greatest};
}

}  // namespace

Integers Integers::repeated(std::int64_t count, std::int64_t value) noexcept {
  Integers values;
  values.repeats_ = count;
  values.repeated_ = count == 0 ? 0 : value;
  return values;
}

std::pair<std::int64_t, std::int64_t> Integers::minmax() const noexcept {
  if (uniform()) return {repeated_, repeated_};
  return narrow() ? least_and_greatest(narrow_) : least_and_greatest(wide_);
}

Integers Integers::distances(std::int64_t scale) const {
  if (uniform() || scale == 0) return repeated(size(), 0);
  const auto distance = [scale, first = (*this)[0]](std::int64_t value) {
    return (value - first) * scale;
  };
  const auto [least, greatest] = minmax();
  Integers result;
  if (narrow() && fits_narrow(distance(least)) && fits_narrow(distance(greatest))) {
    result.narrow_.resize(narrow_.size());
    std::ranges::transform(narrow_, result.narrow_.begin(), distance);
  } else {
    result.reserve(size());
    for (std::int64_t i = 0; i < size(); ++i) result.push_back(distance((*this)[i]));
  }
  return result;
}

std::vector<std::int64_t> Integers::to_vector() const {
  std::vector<std::int64_t> values(size());
  for (std::int64_t i = 0; i < size(); ++i) values[i] = (*this)[i];
  return values;
}

bool Integers::operator==(const Integers& other) const noexcept {
  // The values decide the form, so equal lists have equal forms.
  return repeats_ == other.repeats_ && repeated_ == other.repeated_ && narrow_ == other.narrow_ &&
         wide_ == other.wide_;
}

void Integers::refuse(std::uint64_t value) {
  detail::fail(ErrorCode::overflow, "{} overflows a signed 64-bit integer", value);
}

void Integers::assign_array(std::span<const std::int64_t> values) {
  if (values.empty()) return;
  // Without branches, so that it is vectorised.
  std::uint64_t differences = 0;
  std::uint64_t high_bits = 0;
  for (const std::int64_t value : values) {
    differences |= value ^ values[0];
    high_bits |= (static_cast<std::uint64_t>(value) - INT32_MIN) >> 32;
  }
  if (differences == 0) {
    repeated_ = values[0];
    repeats_ = std::ssize(values);
  } else if (high_bits == 0) {
    narrow_.assign(values.begin(), values.end());
  } else {
    wide_.assign(values.begin(), values.end());
  }
}

void Integers::assign_narrow_array(std::span<const std::int32_t> values) {
  if (std::ranges::adjacent_find(values, std::not_equal_to()) != values.end()) {
    narrow_.assign(values.begin(), values.end());
  } else if (!values.empty()) {
    *this = repeated(std::ssize(values), values[0]);
  }
}

void Integers::widen_and_push(std::int64_t value) {
  const auto widened = [&]<class Value>(std::vector<Value> values) {
    values.reserve(std::max(expected_size_, size() + 1));
    for (std::int64_t i = 0; i < size(); ++i) values.push_back(static_cast<Value>((*this)[i]));
    values.push_back(static_cast<Value>(value));
    return values;
  };
  if (narrow() && fits_narrow(value)) {
    narrow_ = widened(std::vector<std::int32_t>());
  } else {
    wide_ = widened(std::vector<std::int64_t>());
    narrow_ = std::vector<std::int32_t>();
  }
  repeated_ = 0;
  repeats_ = 0;
}

}  // namespace stridepack
