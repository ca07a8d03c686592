#include "support/moves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "stridepack/constructors.hpp"
#include "stridepack/error.hpp"
#include "stridepack/instruction_set.hpp"
#include "stridepack/pack_plan.hpp"
#include "support/crash_note.hpp"
#include "support/errors.hpp"
#include "support/guarded_buffer.hpp"
#include "support/oracle.hpp"
#include "support/trials.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

enum class Place : std::uint8_t { start, end, between };

ByteSpan margin(Random& random) {
  static const std::vector<std::byte> noise = Random(0).bytes(4096);
  const ByteSpan rest = ByteSpan(noise).last(random.between(128, std::ssize(noise)));
  return rest.first(random.between(64, 127));
}

/// Bytes in a guarded buffer, with a margin of noise on each side that has no guard page.
class Placed {
 public:
  Placed(const GuardedBuffer& buffer, int64_t size, Place place, Random& random)
      : before_(place == Place::start ? ByteSpan() : margin(random)),
        after_(place == Place::end ? ByteSpan() : margin(random)),
        whole_(buffer.bytes(std::ssize(before_) + size + std::ssize(after_),
                            place == Place::end ? Flush::end : Flush::start)),
        bytes_(whole_.subspan(before_.size(), size)) {
    std::copy_n(before_.data(), before_.size(), whole_.data());
    std::copy_n(after_.data(), after_.size(), bytes_.data() + size);
  }

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  /// With the margin after them, as room that a call must leave alone.
  [[nodiscard]] std::span<std::byte> roomy() const { return whole_.subspan(before_.size()); }

  // g++ 12's ranges::copy takes constant bytes one at a time, which is slow under sanitizers.
  void assign(ByteSpan contents) const {
    std::copy_n(contents.data(), contents.size(), bytes_.data());
  }

  void require_holds(ByteSpan expected, const char* what) const {
    require_equal(bytes_, expected, what);
    require_equal(whole_.first(before_.size()), before_, "the bytes before a buffer");
    require_equal(whole_.last(after_.size()), after_, "the bytes after a buffer");
  }

 private:
  ByteSpan before_;
  ByteSpan after_;
  std::span<std::byte> whole_;
  std::span<std::byte> bytes_;
};

std::vector<Fragment> cut_in_any_order(int64_t size, Random& random) {
  std::vector<Fragment> fragments = cut(size, random);
  if (random.one_in(2)) random.shuffle(fragments);
  return fragments;
}

/// What one layout must give, and the moves that are compared with it. A difference is thrown.
class Trial {
 public:
  Trial(const Datatype& type, int64_t count, Random& random, Options options)
      : count_(count),
        random_(random),
        options_(std::move(options)),
        oracle_(type, count),
        overlaps_(oracle_.overlaps()),
        source_(random.bytes(oracle_.high() - oracle_.low())),
        packed_(oracle_.pack(address(source_.data(), -oracle_.low()))),
        blank_(random.bytes(std::max(oracle_.size(), std::ssize(source_)))),
        unpacked_(blank_) {
    oracle_.unpack(packed_, address(unpacked_.data(), -oracle_.low()));
  }

  void run(const Datatype& type, Place memory_place, Place packed_place) {
    const Placed memory(memory_buffer(), std::ssize(source_), memory_place, random_);
    memory.assign(source_);
    pack_at_once(type, memory, packed_place);
    pack_in_fragments(type, memory, packed_place);
    memory.require_holds(source_, "the source and its copy");
    if (overlaps_) {
      unpack_is_refused(type, memory);
    } else {
      unpack_at_once(type, memory, packed_place);
      unpack_in_fragments(type, memory, packed_place);
    }
  }

  /// What was under way when a difference was thrown.
  [[nodiscard]] std::string step() const {
    return fmt::format("{} ({} bytes at {})", step_.name, step_.part.length, step_.part.position);
  }

 private:
  static constexpr int64_t capacity_bytes = int64_t{1} << 28;

  static const GuardedBuffer& memory_buffer() {
    static const GuardedBuffer buffer(capacity_bytes);
    return buffer;
  }

  Placed place_packed(ByteSpan contents, Place place) {
    static const GuardedBuffer buffer(capacity_bytes);
    Placed packed(buffer, std::ssize(contents), place, random_);
    packed.assign(contents);
    return packed;
  }

  [[nodiscard]] Memory view(const Placed& memory) const { return {memory.bytes(), -oracle_.low()}; }
  [[nodiscard]] ByteSpan blank(std::size_t size) const { return ByteSpan(blank_).first(size); }

  bool plans() { return options_.threads == 1 && random_.one_in(3); }

  void pack_at_once(const Datatype& type, const Placed& memory, Place place) {
    step_ = {"pack", {0, oracle_.size()}};
    const Placed packed = place_packed(blank(packed_.size()), place);
    const int64_t bytes = plans() ? PackPlan(type, count_)(view(memory), packed.roomy())
                                  : pack(type, count_, view(memory), packed.roomy(), options_);
    require(bytes == oracle_.size(), "wrong length");
    packed.require_holds(packed_, "the packed bytes");
  }

  void unpack_at_once(const Datatype& type, const Placed& memory, Place place) {
    step_ = {"unpack", {0, oracle_.size()}};
    memory.assign(blank(source_.size()));
    const Placed packed = place_packed(packed_, place);
    const int64_t bytes = plans() ? UnpackPlan(type, count_)(packed.roomy(), view(memory))
                                  : unpack(type, count_, packed.roomy(), view(memory), options_);
    require(bytes == oracle_.size(), "wrong length");
    memory.require_holds(unpacked_, "the unpacked bytes");
    packed.require_holds(packed_, "the message and its copy");
  }

  /// Seeks only where it must, and offers the last fragment more room than it needs.
  template <class Move>
  void advance(Convertor& convertor, Fragment fragment, const Placed& packed, const Move& move) {
    const int64_t end = fragment.position + fragment.length;
    if (convertor.position() != fragment.position) convertor.seek(fragment.position);
    const std::size_t moved = move(end == oracle_.size() ? packed.roomy() : packed.bytes());
    require(static_cast<int64_t>(moved) == fragment.length, "wrong length");
    require(convertor.position() == end, "wrong position");
    require(convertor.done() == (end == oracle_.size()), "wrong done()");
  }

  void pack_in_fragments(const Datatype& type, const Placed& memory, Place place) {
    Packer packer(type, count_, view(memory), options_);
    for (const auto [position, length] : cut_in_any_order(oracle_.size(), random_)) {
      step_ = {"pack of a fragment", {position, length}};
      const Placed packed = place_packed(blank(length), place);
      advance(packer, {position, length}, packed, [&](Bytes bytes) { return packer.pack(bytes); });
      packed.require_holds(ByteSpan(packed_).subspan(position, length), "the packed bytes");
    }
  }

  void unpack_in_fragments(const Datatype& type, const Placed& memory, Place place) {
    memory.assign(blank(source_.size()));
    std::vector<std::byte> expected(blank_.begin(), blank_.begin() + std::ssize(source_));
    // Looking at all memory after every fragment would take quadratic time on large layouts.
    int64_t looks = 2 + (1 << 17) / (std::ssize(source_) + 1);
    Unpacker unpacker(type, count_, view(memory), options_);
    for (const auto [position, length] : cut_in_any_order(oracle_.size(), random_)) {
      step_ = {"unpack of a fragment", {position, length}};
      const Placed packed = place_packed(ByteSpan(packed_).subspan(position, length), place);
      advance(unpacker, {position, length}, packed,
              [&](ConstBytes bytes) { return unpacker.unpack(bytes); });
      if (looks-- > 0) {
        oracle_.unpack(packed.bytes(), address(expected.data(), -oracle_.low()), position);
        memory.require_holds(expected, "the unpacked bytes");
      }
    }
    step_ = {"unpack in fragments", {0, oracle_.size()}};
    memory.require_holds(unpacked_, "the unpacked bytes");
  }

  void unpack_is_refused(const Datatype& type, const Placed& memory) {
    step_ = {"unpack into overlapping items", {0, oracle_.size()}};
    const ByteSpan message = blank(packed_.size());
    require(refusal([&] { unpack(type, count_, message, view(memory), options_); }).code ==
                ErrorCode::overlap,
            "not refused");
    require(refusal([&] { Unpacker(type, count_, view(memory), options_).unpack(message); }).code ==
                ErrorCode::overlap,
            "not refused by an Unpacker");
    memory.require_holds(source_, "the destination and its copy");
  }

  int64_t count_;
  Random& random_;
  Options options_;
  Oracle oracle_;
  bool overlaps_;
  std::vector<std::byte> source_;
  std::vector<std::byte> packed_;
  std::vector<std::byte> blank_;  ///< What outputs hold before a move.
  std::vector<std::byte> unpacked_;
  struct {
    const char* name;
    Fragment part;
  } step_ = {};
};

}  // namespace

void for_each_instruction_set(const Datatype& type,
                              const std::function<void(const Datatype&)>& visit) {
  struct Restore {
    std::string name = instruction_set();
    ~Restore() { use_instruction_set(name); }
  } const restore;
  for (const std::string& name : instruction_sets()) {
    use_instruction_set(name);
    const std::span<const Argument> arguments = type.arguments();
    visit(type.constructor() == Constructor::predefined
              ? contiguous(1, type)
              : construct(type.constructor(), {arguments.begin(), arguments.end()}));
  }
}

std::string check_moves(const Datatype& type, int64_t count, Random& random,
                        const Options& options) {
  Trial trial(type, count, random, options);
  const std::string items = describe(type, count);
  std::string fault;
  for_each_instruction_set(type, [&](const Datatype& copy) {
    if (!fault.empty()) return;
    const std::string context = fmt::format("on {}, in {}\n", instruction_set(), items);
    const CrashNote note(context);
    try {
      trial.run(copy, Place::start, Place::end);
      trial.run(copy, Place::end, Place::start);
      trial.run(copy, Place::between, Place::between);
    } catch (const std::runtime_error& error) {
      fault = fmt::format("{}: {}\n{}", trial.step(), error.what(), context);
    }
  });
  return fault;
}

std::string check_window(const Datatype& type, int64_t count, const Window& window) try {
  const int64_t last_item = (count - 1) * type.extent();
  const int64_t low = type.true_lb() + std::min<int64_t>(last_item, 0);
  const int64_t span = type.true_ub() + std::max<int64_t>(last_item, 0) - low;
  const GuardedBuffer buffer(span);
  const Memory memory(buffer.bytes(span, Flush::end), -low);
  const auto in_memory = [&](int64_t i) -> std::byte& {
    return memory.data()[window.offset(window.position + i) - low];
  };

  Random random(window.position);
  const std::vector<std::byte> source = random.bytes(window.length);
  for (int64_t i = 0; i < window.length; ++i) in_memory(i) = source[i];
  std::vector<std::byte> seen(window.length);
  Packer packer(type, count, memory);
  packer.seek(window.position);
  require(packer.pack(seen) == seen.size(), "wrong length");
  require_equal(seen, source, "the packed bytes");

  const std::vector<std::byte> message = random.bytes(window.length);
  Unpacker unpacker(type, count, memory);
  unpacker.seek(window.position);
  require(unpacker.unpack(message) == message.size(), "wrong length");
  for (int64_t i = 0; i < window.length; ++i) seen[i] = in_memory(i);
  require_equal(seen, message, "the unpacked bytes");
  return {};
} catch (const std::runtime_error& error) {
  return fmt::format("{} bytes at {}: {}\n{}", window.length, window.position, error.what(),
                     describe(type, count));
}

}  // namespace stridepack::support
