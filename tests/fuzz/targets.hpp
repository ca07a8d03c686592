// The fuzz targets. Each takes any bytes, and throws if the library does wrong by them.
#pragma once

#include <array>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "stridepack/datatype.hpp"
#include "support/errors.hpp"
#include "support/random.hpp"

namespace stridepack::fuzz {

struct Target {
  std::string_view name;
  /// Returns whether the library accepted the input. `random` makes the choices that it leaves
  /// open.
  bool (*check)(std::string_view input, support::Random& random);
  /// Inputs that the library accepts.
  std::vector<std::string> (*seeds)();

  bool run(std::string_view input) const {
    support::Random random(std::hash<std::string_view>()(input));
    return check(input, random);
  }
};

extern const Target notation_target;
extern const Target constructors_target;
extern const Target safetensors_target;
extern const Target npy_target;
extern const Target npz_target;
extern const Target shard_index_target;

inline constexpr std::array targets = {&notation_target, &constructors_target, &safetensors_target,
                                       &npy_target,      &npz_target,          &shard_index_target};

/// Throws unless it has one of `codes`, and a message of one short line in UTF-8.
void check_refusal(const support::Refusal& thrown, std::initializer_list<ErrorCode> codes);

/// Prints, parses, compiles and moves the type, as far as its size allows.
void check_type(const Datatype& type, support::Random& random);

}  // namespace stridepack::fuzz
