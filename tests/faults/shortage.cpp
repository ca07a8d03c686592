#include "faults/shortage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <future>
#include <iterator>

namespace stridepack::support {
namespace {

using std::int64_t;

std::atomic<bool> counting = false;
std::atomic<int64_t> counted = 0;
std::atomic<int64_t> first_to_fail = INT64_MAX;
std::atomic<int64_t> last_to_fail = 0;
std::atomic<int64_t> live_blocks = 0;

void* try_allocate(std::size_t bytes, std::align_val_t alignment = {}) noexcept {
  if (counting) {
    const int64_t number = ++counted;
    if (number >= first_to_fail && number <= last_to_fail) return nullptr;
  }
  void* block = nullptr;
  const auto boundary = std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  if (posix_memalign(&block, boundary, bytes) != 0) return nullptr;
  ++live_blocks;
  return block;
}

void* allocate(std::size_t bytes, std::align_val_t alignment = {}) {
  if (void* const block = try_allocate(bytes, alignment)) return block;
  throw std::bad_alloc();
}

/// Out of line, or g++ takes `free` for a mismatch with `new`.
[[gnu::noinline]] void release(void* block) noexcept {
  if (block != nullptr) --live_blocks;
  std::free(block);
}

int64_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

std::string fault_of(const std::function<std::string()>& scenario, const std::string& expected) {
  const int64_t descriptors = open_descriptors();
  const int64_t blocks = live_blocks;
  try {
    // The plans of copies that a thread keeps end with it.
    const std::string result = std::async(std::launch::async, scenario).get();
    if (result != expected) return fmt::format("it gave {}, not {}", result, expected);
  } catch (const std::exception& error) {
    return fmt::format("it threw \"{}\"", error.what());
  }
  if (live_blocks > blocks) return fmt::format("{} blocks leaked", live_blocks - blocks);
  return open_descriptors() > descriptors ? "a file descriptor leaked" : "";
}

}  // namespace

Shortage::Shortage() { counting = true; }

Shortage::~Shortage() {
  counting = false;
  if (counted >= first_to_fail) last_to_fail = 0;
}

std::string check_shortages(const std::function<std::string()>& scenario) {
  last_to_fail = 0;
  // This also fills the caches of the predefined types, which are never freed.
  const std::string expected = scenario();
  for (int64_t number = 1;; ++number) {
    for (const bool lasting : {false, true}) {
      counted = 0;
      first_to_fail = number;
      last_to_fail = lasting ? INT64_MAX : number;
      const std::string fault = fault_of(scenario, expected);
      if (!fault.empty()) {
        return fmt::format("after allocation {}{} failed, {}", number,
                           lasting ? " and all later ones" : "", fault);
      }
      if (counted < number) return number > 1 ? "" : "the scenario allocates nothing";
    }
  }
}

std::string digest(ConstBytes bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return fmt::format("{:016x} ", std::hash<std::string_view>()(text));
}

}  // namespace stridepack::support

using std::align_val_t;
using std::nothrow_t;
using std::size_t;
using stridepack::support::allocate;
using stridepack::support::release;
using stridepack::support::try_allocate;

// A sanitizer defines every form itself, so none can be left to call another.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(size_t n) { return allocate(n); }
void* operator new[](size_t n) { return allocate(n); }
void* operator new(size_t n, align_val_t a) { return allocate(n, a); }
void* operator new[](size_t n, align_val_t a) { return allocate(n, a); }
void* operator new(size_t n, const nothrow_t&) noexcept { return try_allocate(n); }
void* operator new[](size_t n, const nothrow_t&) noexcept { return try_allocate(n); }
void* operator new(size_t n, align_val_t a, const nothrow_t&) noexcept {
  return try_allocate(n, a);
}
void* operator new[](size_t n, align_val_t a, const nothrow_t&) noexcept {
  return try_allocate(n, a);
}
void operator delete(void* p) noexcept { release(p); }
void operator delete[](void* p) noexcept { release(p); }
void operator delete(void* p, size_t) noexcept { release(p); }
void operator delete[](void* p, size_t) noexcept { release(p); }
void operator delete(void* p, align_val_t) noexcept { release(p); }
void operator delete[](void* p, align_val_t) noexcept { release(p); }
void operator delete(void* p, size_t, align_val_t) noexcept { release(p); }
void operator delete[](void* p, size_t, align_val_t) noexcept { release(p); }
void operator delete(void* p, const nothrow_t&) noexcept { release(p); }
void operator delete[](void* p, const nothrow_t&) noexcept { release(p); }
void operator delete(void* p, align_val_t, const nothrow_t&) noexcept { release(p); }
void operator delete[](void* p, align_val_t, const nothrow_t&) noexcept { release(p); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
