#include "python/messages/mailbox.hpp"

#include <algorithm>

#include "exchange/network.hpp"
#include "python/arguments.hpp"

namespace stridepack::python {
namespace {

/// A machine has 4,096 segments by default, for all of its ranks.
constexpr int max_open_pipes = 16;

}  // namespace

nb::handle Mailbox::comm() const {
  if (closed_) detail::fail(ErrorCode::invalid_argument, "the communicator has been freed");
  return comm_;
}

int Mailbox::rank_of(nb::handle rank, bool or_any) const {
  if (or_any && rank.is_none()) return host.any_source;
  const std::int64_t given = integer_of(rank, "a rank");
  if (given != host.proc_null && (!or_any || given != host.any_source)) {
    exchange::require_rank(given, peers_);
  }
  return static_cast<int>(given);
}

int Mailbox::tag_of(nb::handle tag, bool or_any) const {
  if (or_any && tag.is_none()) return host.any_tag;
  const std::int64_t given = integer_of(tag, "a tag");
  if (!or_any || given != host.any_tag) exchange::require_tag(given, max_tag_);
  return static_cast<int>(given);
}

wire::Pipe* Mailbox::pipe_to(int peer) {
  if (const auto known = outgoing_.find(peer); known != outgoing_.end()) return known->second.get();
  if (open_pipes_ == max_open_pipes) {
    // Its peer is probably on another machine.
    const auto idle = std::ranges::find_if(
        outgoing_, [](const auto& each) { return each.second && !each.second->attached(); });
    if (idle == outgoing_.end()) return nullptr;
    idle->second.reset();
    --open_pipes_;
  }
  wire::Pipe* const pipe = (outgoing_[peer] = wire::Pipe::create(open_pipes_)).get();
  if (pipe != nullptr) ++open_pipes_;
  return pipe;
}

wire::Pipe* Mailbox::pipe_from(int peer, const exchange::SegmentName& offer) {
  if (offer.id < 0) return nullptr;
  const auto [entry, added] = incoming_.try_emplace(peer);
  if (added) entry->second = wire::Pipe::attach(offer);
  return entry->second && entry->second->name() == offer ? entry->second.get() : nullptr;
}

}  // namespace stridepack::python
