#include "transform/caster.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <cmath>
#include <complex>
#include <cstring>
#include <numeric>

#ifdef __x86_64__
#include <pmmintrin.h>
#elif defined(__aarch64__)
#include <fpu_control.h>
#endif

#include "numbers.hpp"
#include "stridepack/instruction_set.hpp"
#include "support/errors.hpp"
#include "support/guarded_buffer.hpp"
#include "support/random.hpp"

namespace stridepack::numbers {
namespace {

using detail::Caster;
using std::int64_t;
using support::Flush;

/// Ends with the best one chosen.
template <class Call>
void on_each_instruction_set(const Call& call) {
  std::vector<std::string> names = instruction_sets();
  std::ranges::reverse(names);
  for (const std::string& set : names) {
    use_instruction_set(set);
    call();
  }
}

/// Calls `check(from, to, overflow)` for each cast from `from` to a real dtype.
template <class Check>
void for_each_cast(Dtype from, const Check& check) {
  for (const Dtype to : real_dtypes()) {
    if (to == from) continue;
    SCOPED_TRACE(fmt::format("{} to {}", name(from), name(to)));
    check(from, to, Overflow::saturate);
    if (is_float(to) && !has_infinity(to)) check(from, to, Overflow::nan);
    if (is_float(to)) check(from, to, Overflow::error);
  }
}

/// Some inputs of one cast, sorted by what the oracle makes of them.
struct Verdicts {
  Verdicts(Dtype from, Dtype to, Overflow overflow, std::span<const Code> inputs) {
    for (const Code input : inputs) {
      const std::optional<Code> result = encode(to, decode(from, input), overflow);
      (result ? accepted : refused).push_back(input);
      if (result) results.push_back(*result);
    }
  }

  std::vector<Code> accepted;
  std::vector<Code> results;
  std::vector<Code> refused;
};

void check_inputs(Dtype from, Dtype to, Overflow overflow, std::span<const Code> inputs) {
  const Verdicts verdicts(from, to, overflow, inputs);
  const std::vector<std::byte> source = to_bytes(from, verdicts.accepted);
  const int64_t count = std::ssize(verdicts.accepted);
  std::vector<std::byte> first;
  on_each_instruction_set([&] {
    const Caster caster(from, to, overflow);
    std::vector<std::byte> result(count * bytes_of(to), std::byte{0xa5});
    ASSERT_EQ(caster(result.data(), source.data(), count), count) << instruction_set();
    if (first.empty()) first = result;
    ASSERT_TRUE(result == first) << instruction_set();

    // Each refusal takes a call, so long lists are sampled.
    const std::size_t step = verdicts.refused.size() / 600 * 2 + 1;
    for (std::size_t i = 0; i < verdicts.refused.size(); i += step) {
      std::array<std::byte, 8> ignored;
      if (caster(ignored.data(), reinterpret_cast<const std::byte*>(&verdicts.refused[i]), 1) !=
          0) {
        FAIL() << instruction_set() << " took " << std::hex << verdicts.refused[i];
      }
    }
  });
  for (int64_t i = 0; i < std::ssize(first) / bytes_of(to); ++i) {
    if (alike(to, code_at(to, first, i), verdicts.results[i])) continue;
    FAIL() << fmt::format("{:#x} gave {:#x}, not {:#x}", verdicts.accepted[i],
                          code_at(to, first, i), verdicts.results[i]);
  }
}

/// Adds the codes nearest to a value and its negative, and their neighbours.
void add_around(std::vector<Code>& codes, Dtype dtype, long double value) {
  for (const long double each : {value, -value}) {
    const auto code = encode(dtype == Dtype::tfloat32 ? Dtype::float32 : dtype, each);
    if (code) codes.insert(codes.end(), {*code - 1, *code, *code + 1});
  }
}

/// The limits of every dtype, and NaNs with the least payloads.
std::vector<Code> limits(Dtype dtype) {
  std::vector<Code> codes = {0, 1, 2, 3};
  for (const int power :
       {1, 3, 4, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 128, 1000, -149, -150, -1000}) {
    for (const long double less : {0.0, 0.5, 1.0}) {
      add_around(codes, dtype, std::ldexp(1.0L, power) - less);
    }
  }
  for (const double value :
       {0.0, 6.0, 7.0, 248.0, 464.0, 61440.0, 65520.0, 0x1.ffffffp127, HUGE_VAL}) {
    add_around(codes, dtype, value);
  }
  return codes;
}

TEST(Caster, EveryNarrowInput) {
  for (const Dtype source : real_dtypes()) {
    if (bits(source) > 16) continue;
    // The unused bits of a byte take every value too.
    std::vector<Code> inputs(Code{1} << (8 * bytes_of(source)));
    std::iota(inputs.begin(), inputs.end(), 0);
    for_each_cast(source, [&](auto... cast) { check_inputs(cast..., inputs); });
  }
}

TEST(Caster, LimitsAndRandomInputs) {
  support::Random random(1);
  for (const Dtype source : real_dtypes()) {
    std::vector<Code> inputs = limits(source);
    for (int i = 0; i < 300; ++i) {
      const Code code = code_at(Dtype::uint64, random.bytes(8), 0);
      inputs.push_back(code >> random.pick({0, 0, 9, 38}));
      // Whole numbers of every length, and those at which the lower 32 bits carry.
      if (i < 64) add_around(inputs, source, static_cast<long double>(code >> i));
      if (i < 32)
        add_around(inputs, source, static_cast<long double>(code >> (32 + i) << 32 | 1U << 31));
    }
    for_each_cast(source, [&](auto... cast) { check_inputs(cast..., inputs); });
  }
}

// The neighbours of a tie in a wide source are what rounding twice gets wrong.
TEST(Caster, TiesRoundOnceToEven) {
  for (const Dtype source : real_dtypes()) {
    if (bits(source) < 32) continue;
    for_each_cast(source, [](Dtype from, Dtype to, Overflow overflow) {
      if (!is_float(to)) return;
      std::vector<Code> inputs;
      if (to == Dtype::float32 || to == Dtype::float64) {
        for (int power = 0; power < 40; ++power) {
          for (const long double tie : {0x1p24L + 1, 0x1p24L + 3, 0x1p53L + 1, 0x1p53L + 3}) {
            add_around(inputs, from, std::ldexp(tie, power));
          }
        }
      } else {
        const std::vector<long double>& values = ladder(to);
        const std::size_t step = values.size() / 4000 * 2 + 1;
        for (std::size_t i = 1; i < values.size();
             i += i < 64 || i + 256 > values.size() ? 1 : step) {
          add_around(inputs, from, (values[i - 1] + values[i]) / 2);
        }
      }
      inputs.push_back(0);
      check_inputs(from, to, overflow, inputs);
    });
  }
}

TEST(Caster, EveryLengthBetweenGuardPages) {
  std::vector<int64_t> lengths(67);
  std::iota(lengths.begin(), lengths.end(), 0);
  lengths.insert(lengths.end(), {127, 128, 129, 255, 256, 257, 511, 512, 513, 1023, 1024, 1025,
                                 1055, 1056, 1087, 1088, 2100});
  const support::GuardedBuffer source_pages(1 << 15);
  const support::GuardedBuffer result_pages(1 << 15);
  support::Random random(2);

  const auto check = [&](Dtype from, Dtype to, Overflow overflow) {
    const Verdicts verdicts(from, to, overflow, limits(from));
    std::vector<Code> inputs(lengths.back());
    for (Code& input : inputs) input = random.pick<Code>(verdicts.accepted);
    const std::vector<std::byte> source = to_bytes(from, inputs);
    std::vector<std::byte> expected(inputs.size() * bytes_of(to));
    Caster(from, to, overflow)(expected.data(), source.data(), lengths.back());

    on_each_instruction_set([&] {
      const Caster caster(from, to, overflow);
      for (const int64_t length : lengths) {
        // One side at a time is moved a byte off its guard, and so off its alignment.
        const int64_t shifted = random.between(0, 2);
        const Flush flush = random.pick({Flush::start, Flush::end});
        const auto place = [&](const support::GuardedBuffer& pages, int64_t size, bool shift) {
          return pages.bytes(size + shift, flush).subspan(flush == Flush::start && shift, size);
        };
        const std::span in = place(source_pages, length * bytes_of(from), shifted == 1);
        const std::span out = place(result_pages, length * bytes_of(to), shifted == 2);
        std::memcpy(in.data(), source.data(), in.size());
        std::memset(out.data(), 0xa5, out.size());
        ASSERT_EQ(caster(out.data(), in.data(), length), length);
        ASSERT_EQ(std::memcmp(out.data(), expected.data(), out.size()), 0) << length;

        if (length == 0 || verdicts.refused.empty()) continue;
        const int64_t first = random.between(0, length - 1);
        for (const int64_t at : {first, random.between(first, length - 1)}) {
          const Code misfit = random.pick<Code>(verdicts.refused);
          std::memcpy(&in[at * bytes_of(from)], &misfit, bytes_of(from));
        }
        ASSERT_EQ(caster(out.data(), in.data(), length), first) << length;
      }
    });
  };
  for (const Dtype source : real_dtypes()) for_each_cast(source, check);
}

TEST(Caster, IgnoresAndKeepsTheFloatingPointEnvironment) {
  const auto check = [](Dtype from, Dtype to, Overflow overflow) {
    const std::vector<Code> inputs = Verdicts(from, to, overflow, limits(from)).accepted;
    const std::vector<std::byte> source = to_bytes(from, inputs);
    const auto cast = [&] {
      std::vector<std::byte> result(inputs.size() * bytes_of(to));
      EXPECT_EQ(Caster(from, to, overflow)(result.data(), source.data(), std::ssize(inputs)),
                std::ssize(inputs));
      return result;
    };
    const std::vector<std::byte> expected = cast();
    for (const int mode : {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
      std::fesetround(mode);
#ifdef __x86_64__
      // Subnormals become zero, and every exception traps.
      const unsigned settings = (_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON) &
                                ~(_MM_MASK_MASK | _MM_EXCEPT_MASK);
      _mm_setcsr(settings);
      const bool same = cast() == expected && _mm_getcsr() == settings;
#elif defined(__aarch64__)
      // Subnormals become zero, and NaNs lose their payloads.
      fpu_control_t settings = 0;
      _FPU_GETCW(settings);
      settings |= 3U << 24;
      _FPU_SETCW(settings);
      const bool same_result = cast() == expected;
      fpu_control_t after = 0;
      _FPU_GETCW(after);
      _FPU_SETCW(_FPU_DEFAULT);
      const bool same = same_result && after == settings;
#else
      const bool same = cast() == expected && std::fegetround() == mode;
#endif
      std::fesetenv(FE_DFL_ENV);
      EXPECT_TRUE(same) << "rounding mode " << mode;
    }
  };
  for (const Dtype source : real_dtypes()) for_each_cast(source, check);
}

TEST(InstructionSets, TheBaselineIsLeftIfHighwayDetectsNone) {
  const std::vector<std::string> baseline = {instruction_sets().back()};
  hwy::SetSupportedTargetsForTest(HWY_WASM);
  const std::vector<std::string> left = instruction_sets();
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_EQ(left, baseline);
}

TEST(Caster, ComplexNumbersAreCastByParts) {
  const auto check = [](Dtype from, Dtype from_part, Dtype to, Dtype to_part) {
    std::vector<Code> parts;
    while (parts.size() < 1200) std::ranges::copy(limits(from_part), std::back_inserter(parts));
    parts.resize(1200);
    const std::vector<std::byte> source = to_bytes(from_part, parts);
    const bool real = from == from_part;
    for (const int64_t count : {3, 600}) {
      std::vector<std::byte> result(count * bytes_of(to), std::byte{0xa5});
      ASSERT_EQ(Caster(from, to, Overflow::saturate)(result.data(), source.data(), count), count);
      for (int64_t i = 0; i < 2 * count; ++i) {
        const long double value =
            real && i % 2 == 1 ? 0 : decode(from_part, parts[real ? i / 2 : i]);
        ASSERT_TRUE(alike(to_part, code_at(to_part, result, i), *encode(to_part, value)))
            << name(from) << " to " << name(to) << ", part " << i;
      }
    }
  };
  const std::array<std::pair<Dtype, Dtype>, 3> kinds = {{{Dtype::complex32, Dtype::float16},
                                                         {Dtype::complex64, Dtype::float32},
                                                         {Dtype::complex128, Dtype::float64}}};
  for (const auto& [to, to_part] : kinds) {
    for (const Dtype from : real_dtypes()) check(from, from, to, to_part);
    for (const auto& [from, from_part] : kinds) {
      if (from != to) check(from, from_part, to, to_part);
    }
  }
}

TEST(Caster, AComplexNumberOverflowsByEitherPart) {
  const Caster caster(Dtype::complex128, Dtype::complex64, Overflow::error);
  for (const int part : {0, 1, 700, 1199}) {
    std::vector<double> parts(1200, HUGE_VAL);
    std::vector<std::byte> result(600 * 8);
    parts[part] = -1e39;
    EXPECT_EQ(caster(result.data(), reinterpret_cast<const std::byte*>(parts.data()), 600),
              part / 2);
  }
}

TEST(Caster, TellsWhichCastsMayRefuseAValue) {
  for (const Dtype source : real_dtypes()) {
    std::vector<Code> inputs = limits(source);
    inputs.insert(inputs.end(), {0x7f, 0xfe, ~Code{0}});
    for_each_cast(source, [&](Dtype from, Dtype to, Overflow overflow) {
      const bool refuses = !Verdicts(from, to, overflow, inputs).refused.empty();
      const bool may = detail::cast_may_refuse(from, to, overflow);
      // It errs on the safe side for the floats that lack NaN.
      EXPECT_TRUE(may == refuses || (may && is_float(to) && bits(to) < 8));
    });
  }
}

TEST(Caster, RefusesCastsThatDoNotExist) {
  EXPECT_REFUSED(Caster(Dtype::complex64, Dtype::float32, {}), invalid_argument,
                 "from complex64 to float32");
}

TEST(Caster, WritesValuesForMessages) {
  const auto text = [](Dtype dtype, auto value) {
    return detail::value_text(dtype, reinterpret_cast<const std::byte*>(&value));
  };
  EXPECT_EQ(text(Dtype::int4, 0x1d), "-3");
  EXPECT_EQ(text(Dtype::uint64, UINT64_MAX), "18446744073709551615");
  EXPECT_EQ(text(Dtype::int64, INT64_MIN), "-9223372036854775808");
  EXPECT_EQ(text(Dtype::float32, 0.1F), "0.1");
  EXPECT_EQ(text(Dtype::float64, 2 + 0x1p-51), "2.0000000000000004");
  EXPECT_EQ(text(Dtype::float8_e4m3fn, 0xff), "nan");
  EXPECT_EQ(text(Dtype::float8_e8m0fnu, 126), "0.5");
  EXPECT_EQ(text(Dtype::float8_e8m0fnu, 129), "4");
  EXPECT_EQ(text(Dtype::bfloat16, 0xff80), "-inf");
  EXPECT_EQ(text(Dtype::complex64, std::complex(1.5F, -2.0F)), "(1.5-2j)");
}

}  // namespace
}  // namespace stridepack::numbers
