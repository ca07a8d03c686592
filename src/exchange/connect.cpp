// Each rank makes one segment for what it sends, and offers places in it to the receivers on its
// machine. Whatever has no place, or whose receiver can't attach the segment, takes the network.
#include "exchange/connect.hpp"

#include <algorithm>
#include <map>

#include "exchange/lanes/bounce.hpp"
#include "exchange/letter.hpp"
#include "exchange/partners.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/notation.hpp"

namespace stridepack::exchange {
namespace {

using std::int64_t;

/// A neighbour's only piece each way has a message anyway. From here on, MPI moves it faster in
/// place.
constexpr int64_t min_only_bytes = 4 << 10;

/// The network moves blocks of this mean length faster in place than by way of a buffer.
constexpr int64_t min_lent_block_bytes = 16 << 10;

/// A sender that gets no answer may run ahead by this many bytes and steps, as eager sends let it.
constexpr int64_t max_eager_bytes = 256 << 10;
constexpr int64_t max_eager_steps = 1024;

/// Where the parts of a message lie in the sender's segment, or -1.
struct Places {
  int64_t slots = -1;
  int64_t rendezvous = -1;
};

/// How one message travels.
struct PlannedMessage {
  [[nodiscard]] Ring::Shape slots() const {
    const int64_t eager = std::min(max_eager_bytes / message.bytes, max_eager_steps);
    return {message.bytes, answered ? 2 : std::max<int64_t>(2, eager + 1)};
  }
  [[nodiscard]] bool is_long() const { return message.fragment_bytes != 0; }

  Way way = forwards;
  Message message;
  bool answered = false;
  Places places;
  std::string layout;  ///< Of the sent items, if the receiver may read them in place.
};

/// Those of one direction between two ranks.
struct PlannedMessages {
  std::vector<PlannedMessage> list;
  SharedSegment segment;
};

struct Traffic {
  PlannedMessages out;
  PlannedMessages in;
  bool near = false;
};

/// A long piece waits for its receiver, so one that may be sent eagerly is long only if answered.
bool repays_message(const Mover& piece, const Pair& pair, const Pairs& all, bool answered) {
  const int64_t bytes = piece.bytes();
  if (bytes > max_bounced_bytes) return true;
  const bool only = all.sent.size() == 1 && all.received.size() == 1;
  return answered && bytes >= (only ? min_only_bytes : min_lone_bytes) &&
         pair.longer_block_bytes >=
             (all.near ? min_lone_block_bytes : std::min(bytes, min_lent_block_bytes));
}

/// Short pieces share messages, in their order. Forwards, long ones follow, each by itself.
void add_messages(PlannedMessages& messages, Way way, const std::vector<Mover>& movers,
                  const Pairs& all, bool sent, bool to_self) {
  const bool answered = !all.sent.empty() && !all.received.empty();
  std::vector<PlannedMessage> together;
  std::vector<PlannedMessage> alone;
  for (const Pair& pair : sent ? all.sent : all.received) {
    const Mover& piece = movers[pair.piece];
    const bool is_long = way == forwards && !to_self && repays_message(piece, pair, all, answered);
    std::vector<PlannedMessage>& list = is_long ? alone : together;
    if (is_long || list.empty() ||
        (!to_self && piece.bytes() > max_bounced_bytes - list.back().message.bytes)) {
      list.push_back({.way = way, .message = {}, .answered = answered, .places = {}, .layout = {}});
    }
    list.back().message.add(piece);
    if (is_long) list.back().message.fragment_bytes = pair.fragment_bytes;
  }
  std::ranges::move(together, std::back_inserter(messages.list));
  std::ranges::move(alone, std::back_inserter(messages.list));
}

Traffic plan_traffic(const Pairs& pairs, const std::array<Movers, 2>& movers, bool to_self) {
  Traffic traffic;
  traffic.near = pairs.near && !to_self;
  for (const Way way : {forwards, backwards}) {
    const auto& [reads, writes] = movers[way];
    if (reads.empty() && writes.empty()) continue;
    add_messages(traffic.out, way, reads, pairs, way == forwards, to_self);
    add_messages(traffic.in, way, writes, pairs, way == backwards, to_self);
  }
  return traffic;
}

/// Returns the bytes that are used. Rings come first, as they are short and serve any length.
int64_t place(std::map<int, Traffic>& traffic, int64_t max_bytes) {
  std::vector<PlannedMessage*> messages;
  for (auto& [rank, with] : traffic) {
    if (!with.near) continue;
    for (PlannedMessage& planned : with.out.list) messages.push_back(&planned);
  }
  int64_t used = 0;
  const auto reserve = [&](int64_t bytes) {
    return bytes <= max_bytes - used ? std::exchange(used, used + bytes) : -1;
  };
  for (PlannedMessage* planned : messages) {
    if (!planned->is_long() || planned->message.bytes < min_lone_bytes) continue;
    planned->places.rendezvous = reserve(rendezvous_bytes(planned->message));
  }
  std::ranges::stable_sort(messages, {}, [](const PlannedMessage* planned) {
    return std::pair(planned->way, planned->message.bytes);
  });
  for (PlannedMessage* planned : messages) {
    const bool may_fit = planned->message.bytes <= max_bytes / 4 * 2;
    if (may_fit) planned->places.slots = reserve(planned->slots().bytes());
  }
  return used;
}

/// Short blocks are better packed by their owner, whose cache holds their lines.
std::string readable_layout(const PlannedMessage& planned) {
  const Mover& mover = *planned.message.pieces.front();
  if (planned.places.rendezvous < 0 || mover.mean_block_bytes() < min_lone_block_bytes) return {};
  std::string layout;
  // It may be nested too deeply.
  succeeds([&] { layout = to_string(contiguous(mover.piece().count, mover.piece().type)); });
  return layout;
}

std::string make_offer(PlannedMessages& out, const SharedSegment& segment) {
  std::string letter;
  append(letter, segment.name());
  for (PlannedMessage& planned : out.list) {
    planned.layout = readable_layout(planned);
    append(letter, planned.places);
    append_text(letter, planned.layout);
  }
  return letter;
}

bool take_offer(PlannedMessages& in, std::string_view letter) {
  in.segment = SharedSegment::attach(take<SegmentName>(letter));
  for (PlannedMessage& planned : in.list) {
    planned.places = take<Places>(letter);
    planned.layout = take_text(letter);
  }
  return static_cast<bool>(in.segment);
}

/// Collective.
void share_memory(Network& network, std::map<int, Traffic>& traffic, int64_t max_bytes) {
  SharedSegment segment;
  std::map<int, std::string> letters;
  agree(network, [&] {
    if (const int64_t bytes = place(traffic, max_bytes)) segment = SharedSegment::create(bytes);
    for (auto& [rank, with] : traffic) {
      if (segment && with.near) letters[rank] = make_offer(with.out, segment);
    }
  });
  letters = network.all_to_all(letters);
  for (auto& [rank, letter] : letters) letter = take_offer(traffic[rank].in, letter) ? "yes" : "";
  for (const auto& [rank, yes] : network.all_to_all(letters)) {
    traffic[rank].out.segment = SharedSegment::attach(segment.name());
  }
}

Neighbour::Lanes open_lanes(Network& network, int peer, PlannedMessages& messages, bool sends) {
  Neighbour::Lanes lanes{std::move(messages.segment), {}};
  std::byte* const memory = lanes.segment.data();
  int tag = Neighbour::notice_tag;
  for (PlannedMessage& planned : messages.list) {
    if (memory == nullptr) planned.places = {};
    const auto [slots, rendezvous] = planned.places;
    Message message = planned.message;
    if (rendezvous >= 0 && slots < 0) message.fragment_bytes = 0;  // It lends nothing.
    ++tag;
    LanePointer lane;
    if (slots < 0) {
      lane = (sends ? network_sender : network_receiver)(message, network, peer, tag);
    } else {
      const Ring ring(memory + slots, planned.slots());
      lane = sends ? slot_sender(message, ring, planned.answered) : slot_receiver(message, ring);
    }
    if (rendezvous >= 0 && sends) {
      lane = rendezvous_sender(planned.message, memory + rendezvous, !planned.layout.empty(),
                               std::move(lane));
    } else if (rendezvous >= 0) {
      lane = rendezvous_receiver(planned.message, memory + rendezvous, planned.layout,
                                 std::move(lane));
    }
    lanes.ends.push_back({planned.way, std::move(lane)});
  }
  return lanes;
}

/// An empty message back keeps a sender that lends its arrays to the network within one step.
void answer_long_messages(const PlannedMessages& messages, PlannedMessages& back) {
  const auto is_lent = [&](const PlannedMessage& planned) {
    const auto [slots, rendezvous] = planned.places;
    return planned.is_long() && !planned.answered &&
           (!messages.segment || (slots < 0 && rendezvous < 0));
  };
  if (std::ranges::any_of(messages.list, is_lent)) back.list.emplace_back();
}

Neighbour meet(Network& network, int peer, Traffic& traffic) {
  Neighbour::Lanes out;
  Neighbour::Lanes in;
  if (peer == network.rank()) {
    for (std::size_t i = 0; i < traffic.out.list.size(); ++i) {
      const PlannedMessage& planned = traffic.out.list[i];
      auto [sender, receiver] = self_lanes(planned.message, traffic.in.list[i].message);
      out.ends.push_back({planned.way, std::move(sender)});
      in.ends.push_back({planned.way, std::move(receiver)});
    }
  } else {
    answer_long_messages(traffic.out, traffic.in);
    answer_long_messages(traffic.in, traffic.out);
    out = open_lanes(network, peer, traffic.out, true);
    in = open_lanes(network, peer, traffic.in, false);
  }
  return {network, peer, std::move(out), std::move(in)};
}

}  // namespace

std::vector<Neighbour> connect(Network& network, const std::array<Movers, 2>& movers,
                               int64_t max_shared_bytes) {
  const std::map<int, Pairs> partners =
      find_partners(network, movers[forwards].reads, movers[forwards].writes, max_shared_bytes > 0);
  std::map<int, Traffic> traffic;
  agree(network, [&] {
    for (const auto& [rank, pairs] : partners) {
      traffic[rank] = plan_traffic(pairs, movers, rank == network.rank());
    }
  });
  share_memory(network, traffic, max_shared_bytes);
  std::vector<Neighbour> neighbours;
  agree(network, [&] {
    for (auto& [rank, with] : traffic) neighbours.push_back(meet(network, rank, with));
  });
  return neighbours;
}

}  // namespace stridepack::exchange
