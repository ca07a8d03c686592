// Pairing each piece with the one at its other end.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "exchange/mover.hpp"
#include "exchange/network.hpp"

namespace stridepack::exchange {

/// A piece that is not empty, and what both of its ends know of it.
struct Pair {
  std::size_t piece;                ///< Its index among the sent or the received ones.
  std::int64_t longer_block_bytes;  ///< The greater of the two mean lengths.
  std::int64_t fragment_bytes;      ///< Suits the kernels of both ends.
};

/// What goes to and comes from one rank, in the order in which both list it.
struct Pairs {
  std::vector<Pair> sent;
  std::vector<Pair> received;
  bool near = false;  ///< Both ranks would share memory, and seem to be on one machine.
};

/// Collective. The pieces are sorted by rank and tag. Throws `mismatch` on every rank unless every
/// piece of every rank has a partner. Ranks that exchange no byte are left out of the result.
std::map<int, Pairs> find_partners(Network& network, std::span<const Mover> sends,
                                   std::span<const Mover> receives, bool shares_memory);

}  // namespace stridepack::exchange
