#include "exchange/partners.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/wording.hpp"
#include "exchange/letter.hpp"
#include "stridepack/signature.hpp"

namespace stridepack::exchange {
namespace {

using detail::fail;
using std::int64_t;

/// Set by rows of 32 KiB to 64 MiB on a Zen 5, where 32 to 256 KiB are all about as fast.
constexpr int64_t wanted_fragment_bytes = 64 << 10;

/// A piece as its partner sees it.
struct PieceSummary {
  std::int32_t tag = 0;
  std::int16_t received = 0;
  std::int16_t cast = 0;
  std::size_t index = 0;
  int64_t bytes = 0;
  std::uint64_t signature = 0;
  int64_t block_bytes = 0;
  int64_t fragment_bytes = 0;
};

PieceSummary summarize(const Mover& mover, std::size_t index, bool received) {
  const Piece& piece = mover.piece();
  const bool empty = mover.bytes() == 0;
  return {.tag = piece.tag,
          .received = static_cast<std::int16_t>(received),
          .cast = static_cast<std::int16_t>(piece.cast.has_value()),
          .index = index,
          .bytes = mover.bytes(),
          .signature = signature(piece.type, piece.count),
          .block_bytes = empty ? 0 : mover.mean_block_bytes(),
          .fragment_bytes = empty ? 0 : mover.fragment_bytes(wanted_fragment_bytes)};
}

/// What one rank says to another: its machine, and then its pieces for that rank.
struct Greeting {
  explicit Greeting(std::string_view letter) {
    if (!letter.empty()) machine = take_text(letter);
    while (!letter.empty()) {
      const auto piece = take<PieceSummary>(letter);
      (piece.received != 0 ? receives : sends).push_back(piece);
    }
  }

  std::string_view machine;
  std::vector<PieceSummary> sends;
  std::vector<PieceSummary> receives;
};

/// Only a hint, since it is a segment's cookie that decides.
std::string machine_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return std::string("on ") + name.data();
}

void require_pairs(int source, std::span<const PieceSummary> sent,
                   std::span<const PieceSummary> received) {
  std::map<int, std::array<std::vector<PieceSummary>, 2>> by_tag;
  for (const PieceSummary& piece : sent) by_tag[piece.tag][0].push_back(piece);
  for (const PieceSummary& piece : received) by_tag[piece.tag][1].push_back(piece);
  for (const auto& [tag, sides] : by_tag) {
    const auto& [theirs, ours] = sides;
    if (theirs.size() != ours.size()) {
      fail(ErrorCode::mismatch, "rank {} sends it {} with tag {}, but it receives {}", source,
           detail::counted(theirs.size(), "face"), tag, ours.size());
    }
    for (std::size_t i = 0; i < ours.size(); ++i) {
      if (theirs[i].bytes == ours[i].bytes &&
          (ours[i].cast != 0 || theirs[i].signature == ours[i].signature)) {
        continue;
      }
      fail(ErrorCode::mismatch,
           "face {} from rank {} with tag {} is sent and received with different signatures, of {} "
           "and {}",
           i, source, tag, theirs[i].bytes, detail::counted(ours[i].bytes, "byte"));
    }
  }
}

/// Where the two lists differ, the receiver reports it.
std::vector<Pair> pair_up(std::span<const PieceSummary> ours,
                          std::span<const PieceSummary> theirs) {
  std::vector<Pair> pairs;
  for (std::size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
    if (ours[i].bytes == 0) continue;
    const int64_t fragment_bytes = std::max(ours[i].fragment_bytes, theirs[i].fragment_bytes);
    pairs.push_back({ours[i].index, std::max(ours[i].block_bytes, theirs[i].block_bytes),
                     std::min(whole_elements(fragment_bytes), ours[i].bytes)});
  }
  return pairs;
}

}  // namespace

std::map<int, Pairs> find_partners(Network& network, std::span<const Mover> sends,
                                   std::span<const Mover> receives, bool shares_memory) {
  std::map<int, std::string> said;
  agree(network, [&] {
    const std::string machine = shares_memory ? machine_name() : "";
    for (const bool received : {false, true}) {
      const std::span<const Mover> pieces = received ? receives : sends;
      for (std::size_t i = 0; i < pieces.size(); ++i) {
        std::string& letter = said[pieces[i].piece().peer];
        if (letter.empty()) append_text(letter, machine);
        append(letter, summarize(pieces[i], i, received));
      }
    }
  });
  std::map<int, std::string> heard = network.all_to_all(said);

  std::map<int, Pairs> partners;
  agree(network, [&] {
    for (const auto& [rank, letter] : said) heard.try_emplace(rank);
    for (const auto& [rank, letter] : heard) {
      const Greeting theirs(letter);
      const Greeting ours(said[rank]);
      require_pairs(rank, theirs.sends, ours.receives);
      Pairs pairs = {pair_up(ours.sends, theirs.receives), pair_up(ours.receives, theirs.sends),
                     shares_memory && ours.machine == theirs.machine};
      if (!pairs.sent.empty() || !pairs.received.empty()) partners[rank] = std::move(pairs);
    }
  });
  return partners;
}

}  // namespace stridepack::exchange
