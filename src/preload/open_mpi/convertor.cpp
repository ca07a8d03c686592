// Each of the host's transports prepares a convertor, and then calls its `advance` for each
// fragment. That pointer is all the state that is kept here:
//
// - `watch`: the host has moved all fragments so far, and its stack of loops is up to date.
// - `serve`: only the position is, which is all that stridepack needs.
//
// So a type can be taken over at any fragment, also in a persistent request.
#include "preload/open_mpi/convertor.hpp"
#include "preload/symbols.hpp"

#include <algorithm>
#include <span>

#include "preload/fragment.hpp"
#include "preload/open_mpi/descriptors.hpp"
#include "stridepack/copy.hpp"
#include "stridepack/explain.hpp"

namespace stridepack::mpi::preload {
namespace {

using opal::Convertor;
using std::int32_t;
using std::int64_t;
using std::uint32_t;

/// From here on the host's one `memcpy` for each block beats a copy by way of a buffer. Set on a
/// Zen 5.
constexpr int64_t long_copied_block_bytes = 128;
/// Below this, the checks of a copy take longer than the host does.
constexpr int64_t min_copied_bytes = 128;

/// From here on only a bounce gains on the host's `memcpy` for each block, and only in a message
/// that goes in several fragments. From the second, that `memcpy` is the string instruction too.
constexpr int64_t long_block_bytes = 128;
constexpr int64_t string_block_bytes = 4096;

using Prepare = int32_t(Convertor*, const opal::Type*, std::size_t count, const void* buffer);

struct HostFunctions {
  std::array<Prepare*, 2> prepare;  ///< By direction.
  int32_t (*set_position)(Convertor*, std::size_t* position);
  opal::Advance* list_blocks;
  int32_t (*copy)(const opal::Type*, int32_t count, char* to, char* from);
  /// By direction, and by whether an item is one block. Each is noted when the host first picks it.
  std::array<std::array<std::atomic<opal::Advance*>, 2>, 2> advance;
};
constinit HostFunctions host{};

bool has_one_block(const opal::Type& type) { return (type.flags & opal::Type::contiguous) != 0; }

std::atomic<opal::Advance*>& host_advance(Direction direction, const Convertor& convertor) {
  return host.advance[static_cast<int>(direction)][has_one_block(*convertor.type) ? 1 : 0];
}

KnownType* find_or_add(const opal::Type* type) {
  KnownType* const known = known_types.find(handle_of(type));
  return known != nullptr ? known : add_type(handle_of(type));
}

template <Direction direction, bool serving>
int32_t advance(Convertor* convertor, iovec* fragments, uint32_t* count, std::size_t* bytes);

template <Direction direction>
constexpr opal::Advance* watch = advance<direction, false>;
template <Direction direction>
constexpr opal::Advance* serve = advance<direction, true>;

/// Brings the host's stack to the position.
template <Direction direction>
void hand_back(Convertor& convertor) {
  auto position = static_cast<std::size_t>(convertor.position);
  host.prepare[static_cast<int>(direction)](&convertor, convertor.type, convertor.count,
                                            convertor.buffer);
  if (position != 0) host.set_position(&convertor, &position);
  convertor.advance = watch<direction>;
}

bool host_is_as_fast(const Message& message, int64_t fragment_bytes) {
  const int64_t block_bytes =
      detail::Plan::of(message.known.type(), message.count).mean_block_bytes();
  if (block_bytes < long_block_bytes) return false;
  if (block_bytes < string_block_bytes && message.bytes() > string_block_bytes) {
    return fragment_bytes > max_bounced_bytes;
  }
  if (!reporting) message.known.declined_count.store(message.count, std::memory_order_relaxed);
  return true;
}

/// So that such a message pays for no more than this.
bool was_declined(const Convertor& convertor) {
  const KnownType* const known = known_types.find(handle_of(convertor.type));
  return known != nullptr &&
         known->declined_count.load(std::memory_order_relaxed) == convertor.count;
}

template <Direction direction>
void move_fragments(Convertor& convertor, KnownType& known, const TypedBuffer& typed,
                    std::span<iovec> fragments) {
  for (iovec& fragment : fragments) {
    const int64_t begin = convertor.position;
    int64_t end = begin + static_cast<int64_t>(
                              std::min<std::size_t>(fragment.iov_len, convertor.size - begin));
    // The host packs whole elements, and peers without stridepack may count on that.
    if (direction == Direction::pack && end != convertor.size && !has_one_block(*convertor.type)) {
      end = std::max(begin, known.element_start(end));
    }
    move_fragment<direction>(known, typed,
                             {static_cast<std::byte*>(fragment.iov_base), begin, end});
    fragment.iov_len = end - begin;
    convertor.position = end;
  }
  if (convertor.position == convertor.size) convertor.flags |= Convertor::completed;
}

template <Direction direction, bool serving>
int32_t advance(Convertor* convertor, iovec* fragments, uint32_t* count, std::size_t* bytes) {
  const int64_t begin = convertor->position;
  KnownType* const known = find_or_add(convertor->type);
  // Without a buffer, the host is asked for pointers into the program's memory.
  Outcome outcome = Outcome::host_lists_blocks;
  TypedBuffer typed;
  if (known != nullptr && *count != 0 && fragments->iov_base != nullptr) {
    const auto first_bytes =
        static_cast<int64_t>(std::min<std::size_t>(fragments->iov_len, convertor->size - begin));
    const Message message{*known, convertor->buffer, convertor->count};
    outcome = admit<direction>(
        message, {static_cast<std::byte*>(fragments->iov_base), begin, begin + first_bytes}, typed);
    // Handing a message back in its middle would make the host walk to there.
    if (outcome == Outcome::served && (!serving || begin == 0) &&
        host_is_as_fast(message, first_bytes)) {
      outcome = Outcome::host_is_as_fast;
    }
  }
  int32_t result = 0;
  if (outcome == Outcome::served) {
    convertor->advance = serve<direction>;
    move_fragments<direction>(*convertor, *known, typed, {fragments, *count});
    *bytes = convertor->position - begin;
    result = convertor->position == convertor->size ? 1 : 0;
  } else {
    if (serving) hand_back<direction>(*convertor);
    result = host_advance(direction, *convertor)
                 .load(std::memory_order_relaxed)(convertor, fragments, count, bytes);
  }
  if (known != nullptr)
    known->record({outcome, direction, convertor->count, begin, convertor->position - begin});
  return result;
}

void record_whole(const Convertor& convertor, Outcome outcome) {
  KnownType* const known = reporting ? find_or_add(convertor.type) : nullptr;
  if (known != nullptr)
    known->record({outcome, Direction::pack, convertor.count, 0, convertor.size});
}

template <Direction direction>
int32_t prepare(Convertor* convertor, const opal::Type* type, std::size_t count,
                const void* buffer) {
  const int32_t status = host.prepare[static_cast<int>(direction)](convertor, type, count, buffer);
  if (!active.load(std::memory_order_acquire) &&
      (inspect_convertor == nullptr || !inspect_convertor(*convertor))) {
    return status;
  }
  const uint32_t flags = convertor->flags;
  if ((flags & (Convertor::no_op | Convertor::completed)) != 0) [[likely]] {
    if (convertor->size != 0) record_contiguous();
  } else if ((flags & (Convertor::homogeneous | Convertor::accelerator |
                       Convertor::with_checksum)) != Convertor::homogeneous) {
    record_whole(*convertor, Outcome::host_converts);
  } else if (!judged_already && (type->flags & opal::Type::no_gaps) == 0 &&
             !was_declined(*convertor)) {
    std::atomic<opal::Advance*>& picked = host_advance(direction, *convertor);
    if (picked.load(std::memory_order_relaxed) == nullptr) picked = convertor->advance;
    if (picked.load(std::memory_order_relaxed) == convertor->advance)
      convertor->advance = watch<direction>;
  }
  return status;
}

/// Any position will do. One inside an element may be where the host ended a fragment, since it
/// merges unlike elements into bytes, and not every transport would notice a change.
int32_t set_position(Convertor* convertor, std::size_t* position) {
  if (convertor->advance != serve<Direction::pack> &&
      convertor->advance != serve<Direction::unpack>) {
    return host.set_position(convertor, position);
  }
  convertor->position = static_cast<int64_t>(*position);
  return 0;
}

int32_t list_blocks(Convertor* convertor, iovec* blocks, uint32_t* count, std::size_t* bytes) {
  if (active.load(std::memory_order_relaxed) &&
      (convertor->flags & (Convertor::no_op | Convertor::completed)) == 0) {
    if (convertor->advance == serve<Direction::pack>) hand_back<Direction::pack>(*convertor);
    if (convertor->advance == serve<Direction::unpack>) hand_back<Direction::unpack>(*convertor);
    if (convertor->position == 0) record_whole(*convertor, Outcome::host_lists_blocks);
  }
  return host.list_blocks(convertor, blocks, count, bytes);
}

/// The host copies block by block, so the result differs from `copy`'s if the sides share a byte.
Outcome copy_items(const Message& from, void* to) noexcept try {
  if (from.bytes() < min_copied_bytes) return Outcome::host_is_as_fast;
  TypedBuffer typed;
  Outcome outcome = admit<Direction::unpack>(
      {from.known, to, from.count},
      {static_cast<std::byte*>(const_cast<void*>(from.buffer)), 0, from.bytes()}, typed);
  if (outcome != Outcome::served) return outcome;
  const Datatype& type = from.known.type();
  if (mean_block_bytes(type, from.count) >= long_copied_block_bytes)
    return Outcome::host_is_as_fast;
  if (detail::may_share(type, from.count, unchecked(from.buffer), type, from.count,
                        unchecked(to))) {
    return Outcome::overlap;
  }
  outcome = admit<Direction::pack>(from, {static_cast<std::byte*>(to), 0, from.bytes()}, typed);
  if (outcome == Outcome::served)
    copy(type, from.count, unchecked(from.buffer), type, from.count, unchecked(to));
  return outcome;
} catch (...) {
  return current_failure();
}

int32_t copy_within_type(const opal::Type* type, int32_t count, char* to, char* from) {
  const bool has_gaps = active.load(std::memory_order_acquire) && count > 0 &&
                        (type->flags & opal::Type::no_gaps) == 0 &&
                        (count > 1 || !has_one_block(*type));
  if (KnownType* const known = has_gaps ? find_or_add(type) : nullptr) {
    const Outcome outcome = copy_items({*known, from, count}, to);
    known->record({outcome, Direction::unpack, count, 0, count * type->size});
    if (outcome == Outcome::served) return 0;
  }
  return host.copy(type, count, to, from);
}

}  // namespace

void hook_convertor() {
  host.set_position = replace("opal_convertor_set_position_nocheck", set_position);
  host.list_blocks = replace("opal_convertor_raw", list_blocks);
  host.copy = replace("opal_datatype_copy_content_same_ddt", copy_within_type);
  auto& [for_send, for_receive] = host.prepare;
  for_send = replace("opal_convertor_prepare_for_send", prepare<Direction::pack>);
  for_receive = replace("opal_convertor_prepare_for_recv", prepare<Direction::unpack>);
}

}  // namespace stridepack::mpi::preload
