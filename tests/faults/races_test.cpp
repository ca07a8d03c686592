// State that threads share. ThreadSanitizer judges these best, but they also check their results.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <cstdlib>
#include <functional>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "base/slot.hpp"
#include "preload/handle_table.hpp"
#include "stridepack/stridepack.h"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"

// Null without ThreadSanitizer.
extern "C" [[gnu::weak]] void __tsan_init();

/// The first thread to describe it says so, and waits for another.
struct SlowToDescribe {
  static inline std::atomic<bool> begun = false;
  // A static barrier would not do: in libstdc++ 16 its first use is itself a race.
  static inline std::latch describing{1};
  static inline std::latch forked{1};
};

template <>
struct stridepack::Describe<SlowToDescribe> {
  static Datatype type() {
    if (SlowToDescribe::begun.exchange(true)) return int16;
    SlowToDescribe::describing.count_down();
    SlowToDescribe::forked.wait();
    return int32;
  }
};

namespace stridepack::support {
namespace {

using std::int64_t;

constexpr int racers = 4;

/// Calls `work(racer)` on a thread for each.
void race(const std::function<void(int)>& work) {
  std::barrier start(racers);
  std::array<std::jthread, racers> threads;
  for (int racer = 0; racer < racers; ++racer) {
    threads[racer] = std::jthread([&, racer] {
      start.arrive_and_wait();
      work(racer);
    });
  }
}

// First, so that no instruction set has been chosen and no predefined type has been compiled.
TEST(Races, TheChoiceOfInstructionSet) {
  std::array<std::string, racers> first;
  race([&](int racer) {
    first[racer] = instruction_set();
    EXPECT_EQ(mean_block_bytes(int16, 3), 6);
  });
  EXPECT_EQ(std::ranges::count(first, first[0]), racers);

  const std::vector<std::byte> memory = Random(1).bytes(4000);
  race([&](int racer) {
    for (const std::string& name : instruction_sets()) {
      use_instruction_set(name);
      const Datatype type = vector(200, 1, 2 + racer, int32);
      std::vector<std::byte> packed(type.size());
      pack(type, memory, packed);
      EXPECT_TRUE(packed == Oracle(type, 1).pack(memory.data()));
    }
  });
  use_instruction_set(first[0]);
}

/// One of the things that fill a type's caches, with its result as text.
std::string use(const Datatype& type, int64_t count, int way) {
  if (way == 0) return std::to_string(signature(type, count));
  if (way == 1) return type.size() == 0 ? "" : explain(type, count).front().unpack_kernel;
  const Oracle oracle(type, count);
  std::string memory(oracle.high() - oracle.low(), '\1');
  const std::string packed(oracle.size(), '\2');
  Options options;
  if (way == 3) {
    options = {
        .checksum = Checksum::crc32c, .encoding = Encoding::swapped, .reduction = Reduction::sum};
  }
  const Refusal refused =
      refusal([&] { Unpacker(type, count, {memory, -oracle.low()}, options).unpack(packed); });
  return memory + (refused.is(ErrorCode::overlap) ? "overlap" : "");
}

TEST(Races, SignaturesVerdictsAndTypedPlansOnFirstUse) {
  constexpr int ways = 4;
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const Datatype shared = random_type(
        random, {.basics = {Basic::int8, Basic::uint16, Basic::int64}, .disjoint_items = seed % 4});
    const Datatype twin = parse(to_string(shared));
    std::array<std::array<std::string, ways>, racers> results;
    race([&](int racer) {
      for (int step = 0; step < ways; ++step) {
        const int way = (step + seed + racer / 2) % ways;
        results[racer][way] = use(shared, 1 + racer, way);
      }
    });
    for (int i = 0; i < racers * ways; ++i) {
      ASSERT_TRUE(results[i / ways][i % ways] == use(twin, 1 + i / ways, i % ways)) << seed;
    }
  }
}

// The child has no copy of the thread that is filling the slot.
TEST(Races, AForkWhileAnotherThreadFillsASlot) {
  const detail::Slot slot;
  std::barrier meeting(2);
  const std::jthread filler([&] {
    slot.get<int>([&] {
      meeting.arrive_and_wait();
      meeting.arrive_and_wait();
      return 1;
    });
  });
  meeting.arrive_and_wait();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(slot.get<int>([] { return 2; }));
  }
  meeting.arrive_and_wait();
  EXPECT_EQ(slot.get<int>([] { return 3; }), 1);
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(testing::ExitedWithCode(2)(status));
}

TEST(Races, AForkWhileAnotherThreadDescribesAStruct) {
  std::jthread describer([] { of<SlowToDescribe>(); });
  SlowToDescribe::describing.wait();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(static_cast<int>(of<SlowToDescribe>().size()));
  }
  SlowToDescribe::forked.count_down();
  describer.join();
  EXPECT_EQ(of<SlowToDescribe>().size(), 4);
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(testing::ExitedWithCode(2)(status));
}

TEST(Races, TheLastHandleOfATypeDiesOnAnyThread) {
  for (int round = 0; round < 50; ++round) {
    std::array<Datatype, racers> handles;
    handles.fill(vector(5, 1, 3, contiguous(2, int32)));
    race([&](int racer) {
      const Datatype mine = std::move(handles[racer]);
      EXPECT_EQ(mean_block_bytes(mine), 8);
    });
  }
}

TEST(Races, EachThreadHasItsOwnLastError) {
  race([](int racer) {
    const int64_t count = -1000 - racer;
    for (int round = 0; round < 200; ++round) {
      stridepack_datatype* type = nullptr;
      ASSERT_EQ(stridepack_contiguous(count, stridepack_predefined(STRIDEPACK_BYTE), &type),
                STRIDEPACK_ERROR_INVALID_ARGUMENT);
      std::this_thread::yield();
      ASSERT_NE(std::string(stridepack_last_error()).find(std::to_string(count)),
                std::string::npos);
    }
  });
}

// There are enough handles to share buckets, so entries pass from thread to thread.
TEST(Races, ThePreloadLibrarysHandleTable) {
  constexpr int handles = 40'000;
  static constinit mpi::preload::HandleTable<int, int> table;
  race([](int racer) {
    int wrong = 0;
    for (int round = 0; round < 3; ++round) {
      const int first = round * handles + racer;
      for (int handle = first; handle < first + handles; handle += racers) {
        wrong += table.insert(handle, ~handle) != nullptr ? 0 : 1;
      }
      for (int handle = first; handle < first + handles; handle += racers) {
        const int* const value = table.find(handle);
        wrong += value != nullptr && *value == ~handle ? 0 : 1;
        table.erase(handle);
        wrong += table.find(handle) == nullptr ? 0 : 1;
      }
    }
    EXPECT_EQ(wrong, 0);
  });
}

TEST(Races, TheSanitizerSeesIntoTheKernels) {
  if (__tsan_init == nullptr) GTEST_SKIP() << "it needs ThreadSanitizer";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto unpack_into_the_same_memory = [] {
    const std::vector<double> packed(1000);
    std::vector<double> memory(9000);
    race([&](int /*racer*/) { unpack(vector(1000, 1, 9, float64), packed, memory); });
    std::abort();
  };
  EXPECT_DEATH(unpack_into_the_same_memory(), "data race");
}

}  // namespace
}  // namespace stridepack::support
