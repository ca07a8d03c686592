#include "trial.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <stdexcept>
#include <thread>
#include <vector>

#include "stridepack/convertor.hpp"
#include "stridepack/instruction_set.hpp"
#include "support/crash_note.hpp"
#include "support/elements.hpp"
#include "support/errors.hpp"
#include "support/guarded_buffer.hpp"
#include "support/moves.hpp"
#include "support/stream.hpp"
#include "support/trials.hpp"
#include "support/typemap.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

/// One side of a move: bytes against a guard page, and addresses for them that fault on any access.
class Side {
 public:
  Side() {
    require(mprotect(remote_.bytes(capacity, Flush::start).data(), capacity, PROT_NONE) == 0,
            "mprotect failed");
  }

  void assign(ByteSpan contents, Random& random) {
    bytes_ = local_.bytes(std::ssize(contents), random.pick({Flush::start, Flush::end}));
    std::ranges::copy(contents, bytes_.begin());
  }

  [[nodiscard]] std::span<std::byte> bytes(bool remote = false) const {
    return remote ? remote_.bytes(std::ssize(bytes_), Flush::start) : bytes_;
  }

  /// Which of the bytes a remote address stands for, or -1.
  [[nodiscard]] int64_t offset_of(const void* address) const {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) -
                                  reinterpret_cast<std::uintptr_t>(bytes(true).data());
    return offset < bytes_.size() ? static_cast<int64_t>(offset) : -1;
  }

 private:
  static constexpr int64_t capacity = int64_t{1} << 27;

  GuardedBuffer local_{capacity};
  GuardedBuffer remote_{capacity};
  std::span<std::byte> bytes_;
};

/// What one layout must give, and the moves that are compared with it. A difference is thrown.
class Trial {
 public:
  Trial(const Datatype& type, int64_t count, const Features& features, Random& random)
      : count_(count),
        features_(features),
        random_(random),
        stream_(type, count, features.encoding, features.reduction),
        source_(stream_.random_memory(random)),
        packed_(stream_.pack(source_)),
        crc_(features.checksum == Checksum::none ? 0 : crc32c(packed_)),
        noise_(random.bytes(stream_.size())),
        blank_(features.reduction == Reduction::none ? random.bytes(std::ssize(source_))
                                                     : stream_.random_memory(random)),
        unpacked_(blank_) {
    stream_.unpack(packed_, unpacked_);
    stream_.normalise(unpacked_);
    if (!features.copy_hook) return;
    used_.resize(source_.size());
    for (const Stream::Element& element : stream_.elements()) {
      std::fill_n(used_.begin() + element.offset, size_of(element.basic), true);
    }
  }

  void run(const Datatype& type) {
    step_ = {};
    require(packed_size(type, count_, features_.encoding) == stream_.size(), "wrong packed size");
    for (const bool packs : {true, false}) {
      packs_ = packs;
      at_once(type);
      start();
      if (packs) {
        in_fragments(Packer(type, count_, memory(), options()), plan());
      } else {
        in_fragments(Unpacker(type, count_, memory(), options()), plan());
      }
    }
  }

  /// What was under way when a difference was thrown.
  [[nodiscard]] std::string step() const {
    return fmt::format("{} of {} bytes at {}", packs_ ? "pack" : "unpack", step_.length,
                       step_.position);
  }

 private:
  /// Above this, the checks that copy all of the memory are left out.
  static constexpr std::size_t small_bytes = 1 << 16;

  [[nodiscard]] bool reduces() const { return !packs_ && features_.reduction != Reduction::none; }
  [[nodiscard]] bool has_crc() const { return features_.checksum != Checksum::none; }
  [[nodiscard]] bool converts() const {
    return reduces() || features_.encoding != Encoding::native;
  }
  [[nodiscard]] bool moves_once() const { return has_crc() || (!packs_ && converts()); }

  [[nodiscard]] Memory memory() const {
    return {memory_.bytes(features_.copy_hook), stream_.origin_bytes()};
  }

  Options options() {
    Options options{.checksum = features_.checksum,
                    .encoding = features_.encoding,
                    .reduction = packs_ ? Reduction::none : features_.reduction,
                    .threads = features_.threads};
    if (features_.copy_hook) {
      options.copy_hook = [this](void* to, const void* from, std::size_t bytes) {
        require(std::this_thread::get_id() == thread_, "a hook ran on another thread");
        require(!packs_ || memory_.offset_of(to) < 0, "a pack wrote to the memory");
        std::memcpy(reach(to, bytes), reach(from, bytes), bytes);
      };
    }
    if (features_.checksum_hook) {
      options.checksum_hook = [this](ByteSpan piece) {
        require(std::this_thread::get_id() == thread_, "a hook ran on another thread");
        shown_.insert(shown_.end(), piece.begin(), piece.end());
      };
    }
    return options;
  }

  /// Where the bytes at an address that was given to the copy hook really are.
  void* reach(const void* address, std::size_t bytes) const {
    if (const int64_t at = fragment_.offset_of(address); at >= 0) return &fragment_.bytes()[at];
    const int64_t at = memory_.offset_of(address);
    if (at < 0) return const_cast<void*>(address);
    require(at + bytes <= used_.size() && std::memchr(&used_[at], 0, bytes) == nullptr,
            "the copy hook was given a gap");
    return &memory_.bytes()[at];
  }

  void start() {
    memory_.assign(packs_ ? source_ : blank_, random_);
    shown_.clear();
    arrived_.assign(stream_.size(), false);
  }

  /// What the packed side holds before a move.
  [[nodiscard]] ByteSpan contents(Fragment part) const {
    return ByteSpan(packs_ ? noise_ : packed_).subspan(part.position, part.length);
  }

  std::span<std::byte> offer(Fragment part) {
    step_ = part;
    fragment_.assign(contents(part), random_);
    return fragment_.bytes(features_.copy_hook && !converts() && !has_crc() &&
                           !features_.checksum_hook);
  }

  void require_moved(std::size_t moved) const {
    require(static_cast<int64_t>(moved) == step_.length, "wrong length");
    require_equal(fragment_.bytes(), ByteSpan(packed_).subspan(step_.position), "the packed bytes");
  }

  void require_finished() {
    if (!packs_) stream_.normalise(memory_.bytes());
    require_equal(memory_.bytes(), packs_ ? source_ : unpacked_, "the bytes in memory");
    require(!features_.checksum_hook || shown_ == packed_, "the checksum hook saw other bytes");
  }

  void at_once(const Datatype& type) {
    start();
    const Fragment whole = {0, stream_.size()};
    if (has_crc()) {
      return packs_ ? in_fragments(Packer(type, count_, memory(), options()), {whole})
                    : in_fragments(Unpacker(type, count_, memory(), options()), {whole});
    }
    require_moved(packs_ ? pack(type, count_, memory(), offer(whole), options())
                         : unpack(type, count_, offer(whole), memory(), options()));
    require_finished();
  }

  Fragment around(int64_t position) {
    const int64_t first = position + 1 - random_.magnitude(position + 1);
    return {first, position - first + random_.magnitude(stream_.size() - position)};
  }

  /// Fragments that cover the stream, as disorderly as the features allow.
  std::vector<Fragment> plan() {
    const int64_t size = stream_.size();
    std::vector<Fragment> fragments;
    if (size < 1000 && random_.one_in(4)) {
      for (int64_t position = 0; position < size; ++position) fragments.push_back({position, 1});
    } else {
      fragments = cut(size, random_);
    }
    if (size == 0 || features_.checksum_hook || random_.one_in(4)) return fragments;
    while (!moves_once() && random_.one_in(2)) {
      fragments.push_back(around(random_.between(0, size - 1)));
    }
    std::ranges::reverse(fragments);
    if (!random_.one_in(4)) random_.shuffle(fragments);
    return fragments;
  }

  static std::size_t move(Packer& packer, std::span<std::byte> fragment) {
    return packer.pack(fragment);
  }
  static std::size_t move(Unpacker& unpacker, std::span<std::byte> fragment) {
    return unpacker.unpack(fragment);
  }

  void advance(auto& convertor, Fragment part) {
    if (convertor.position() != part.position) convertor.seek(part.position);
    require_moved(move(convertor, offer(part)));
    require(convertor.position() == part.position + part.length, "wrong position");
  }

  template <class Mover>
  void in_fragments(Mover convertor, const std::vector<Fragment>& fragments) {
    const bool small = source_.size() < small_bytes;
    const int64_t pause = small ? random_.between(0, std::ssize(fragments)) : -1;
    for (int64_t i = 0; i < std::ssize(fragments); ++i) {
      const Fragment part = fragments[i];
      if (i == pause) {
        look_midway(convertor);
        rehearse(convertor, part);
        convertor = Mover(convertor);
      }
      advance(convertor, part);
      if (small) std::fill_n(arrived_.begin() + part.position, part.length, true);
    }
    require(convertor.size() == stream_.size(), "wrong size");
    require(!has_crc() || convertor.checksum() == crc_, "wrong checksum");
    require_finished();
  }

  /// A move by a copy of the convertor, which must leave no trace in the original.
  void rehearse(auto copy, Fragment part) {
    const std::vector<std::byte> before(memory_.bytes().begin(), memory_.bytes().end());
    const std::size_t shown = shown_.size();
    advance(copy, part);
    std::ranges::copy(before, memory_.bytes().begin());
    shown_.resize(shown);
  }

  void look_midway(auto& convertor) {
    const auto hole = std::ranges::find(arrived_, false);
    const auto island = std::find(hole, arrived_.end(), true);
    const int64_t prefix = hole - arrived_.begin();
    if (moves_once() && !features_.checksum_hook && (prefix > 0 || island != arrived_.end())) {
      const Fragment again = around(prefix > 0 ? prefix - 1 : island - arrived_.begin());
      require(refusal([&] { advance(convertor, again); }).is(ErrorCode::invalid_argument),
              "bytes were moved twice");
      require_equal(fragment_.bytes(), contents(again), "a refused fragment and its copy");
    }
    if (has_crc() && island == arrived_.end()) {
      require(convertor.checksum() == crc32c(ByteSpan(packed_).first(prefix)),
              "wrong early checksum");
    } else {
      const Refusal thrown = refusal([&] { static_cast<void>(convertor.checksum()); });
      require(thrown.is(ErrorCode::invalid_argument), "a checksum that is not known was given");
    }
    if (packs_ || !converts()) return;
    std::vector<std::byte> expected = blank_;
    stream_.unpack(packed_, expected, arrived_);
    stream_.normalise(expected);
    stream_.normalise(memory_.bytes());
    require_equal(memory_.bytes(), expected, "the bytes in memory after some fragments");
  }

  static inline Side memory_;
  static inline Side fragment_;

  int64_t count_;
  Features features_;
  Random& random_;
  std::thread::id thread_ = std::this_thread::get_id();
  Stream stream_;
  std::vector<std::byte> source_;
  std::vector<std::byte> packed_;
  std::uint32_t crc_;
  std::vector<std::byte> noise_;  ///< What a fragment holds before a pack.
  std::vector<std::byte> blank_;  ///< What the memory holds before an unpack.
  std::vector<std::byte> unpacked_;
  std::vector<char> used_;  ///< For each byte of memory, whether it is in the layout.

  bool packs_ = true;
  Fragment step_ = {};
  std::vector<bool> arrived_;
  std::vector<std::byte> shown_;
};

}  // namespace

std::string check_stages(const Datatype& type, int64_t count, const Features& features,
                         Random& random) {
  Trial trial(type, count, features, random);
  const std::string items = fmt::format(
      "checksum {}, encoding {}, reduction {}, threads {}, copy hook {}, checksum hook {}, in {}",
      static_cast<int>(features.checksum), static_cast<int>(features.encoding),
      static_cast<int>(features.reduction), features.threads, features.copy_hook,
      features.checksum_hook, describe(type, count));
  std::string fault;
  for_each_instruction_set(type, [&](const Datatype& copy) {
    if (!fault.empty()) return;
    const std::string context = fmt::format("on {}, with {}\n", instruction_set(), items);
    const CrashNote note(context);
    try {
      trial.run(copy);
    } catch (const std::runtime_error& error) {
      fault = fmt::format("{}: {}\n{}", trial.step(), error.what(), context);
    }
  });
  return fault;
}

}  // namespace stridepack::support
