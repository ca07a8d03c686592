// The input is a series of calls of constructors, each of which may use the types before it.
#include "stridepack/constructors.hpp"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "fuzz/targets.hpp"
#include "notation/grammar.hpp"

namespace stridepack::fuzz {
namespace {

using std::int64_t;

/// Any bytes mean something. Most numbers are small, and zeros follow the end.
class Calls {
 public:
  explicit Calls(std::string_view input) : rest_(input) {}

  /// Those that the library refuses are left out.
  std::vector<Datatype> types() && {
    constexpr int max_calls = 16;
    for (int i = 0; i < max_calls && !rest_.empty(); ++i) {
      const detail::Usage& usage = detail::usages()[below(detail::usages().size())];
      const std::size_t length = below(4) == 3 ? below(256) : below(6);
      std::vector<Argument> arguments;
      arguments.reserve(usage.parameters.size());
      for (const detail::Parameter& parameter : usage.parameters) {
        arguments.push_back(argument(parameter.kind, length));
      }
      const support::Refusal thrown = support::refusal(
          [&] { made_.push_back(construct(usage.constructor, std::move(arguments))); });
      if (thrown.code) check_refusal(thrown, {ErrorCode::invalid_argument, ErrorCode::overflow});
    }
    return std::move(made_);
  }

 private:
  std::uint64_t take(int bytes) {
    std::uint64_t value = 0;
    for (; bytes > 0 && !rest_.empty(); --bytes, rest_.remove_prefix(1)) {
      value = value << 8 | static_cast<std::uint8_t>(rest_[0]);
    }
    return value;
  }

  std::size_t below(std::size_t choices) { return take(1) % choices; }

  int64_t integer() {
    const std::uint64_t kind = take(1);
    if (kind < 192) return static_cast<int64_t>(kind % 16);
    if (kind < 232) return static_cast<std::int8_t>(take(1));
    if (kind < 240) return static_cast<std::int16_t>(take(2));
    if (kind >= 252) return static_cast<int64_t>(take(8));
    const std::uint64_t near_power = (std::uint64_t{1} << below(64)) + (kind % 3) - 1;
    return static_cast<int64_t>(kind % 2 == 0 ? near_power : -near_power);
  }

  /// After some values it repeats them with a step, which the compiler may find.
  Integers integers(std::size_t length) {
    const std::size_t period = take(1) + 1;
    std::vector<int64_t> values;
    while (values.size() < std::min(period, length)) values.push_back(integer());
    const std::uint64_t step = period < length ? integer() : 0;
    while (values.size() < length) {
      values.push_back(static_cast<int64_t>(values[values.size() - period] + step));
    }
    return values;
  }

  Datatype type() {
    const std::size_t choice = take(1);
    if (choice >= 192 || made_.empty()) return Datatype(static_cast<Basic>(choice % basic_count));
    return made_[made_.size() - 1 - (choice < 128 ? 0 : choice % made_.size())];
  }

  Argument argument(detail::Parameter::Kind kind, std::size_t length) {
    using Kind = detail::Parameter::Kind;
    switch (kind) {
      case Kind::integer:
        return integer();
      case Kind::integers:
      case Kind::dargs:
        return integers(length);
      case Kind::order:
        return static_cast<Order>(below(detail::order_words.size()));
      case Kind::distributions: {
        std::vector<Distribution> list(length);
        for (Distribution& each : list) {
          each = static_cast<Distribution>(below(detail::distribution_words.size()));
        }
        return list;
      }
      case Kind::types: {
        std::vector<Datatype> list(length);
        for (Datatype& each : list) each = type();
        return list;
      }
      case Kind::type:
        break;
    }
    return type();
  }

  std::string_view rest_;
  std::vector<Datatype> made_;
};

bool check_constructors(std::string_view input, support::Random& random) {
  const std::vector<Datatype> types = Calls(input).types();
  if (!types.empty()) check_type(types.back(), random);
  return !types.empty();
}

std::vector<std::string> constructors_seeds() {
  std::vector<std::string> seeds;
  support::Random random(1);
  while (seeds.size() < 200) {
    std::string input(random.between(4, 40), 0);
    random.fill(std::as_writable_bytes(std::span(input)));
    const std::vector<Datatype> types = Calls(input).types();
    if (!types.empty() && types.back().size() != 0) seeds.push_back(input);
  }
  return seeds;
}

}  // namespace

const Target constructors_target = {"constructors", check_constructors, constructors_seeds};

}  // namespace stridepack::fuzz
