// The choice of messages for a plan, and of a transport for each.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "exchange/mover.hpp"
#include "exchange/neighbour.hpp"
#include "exchange/network.hpp"

namespace stridepack::exchange {

/// A piece of this length, with blocks of this mean length at one end, repays a message of its own
/// within a machine, since it can then be read in place. Set by rows of 64 bytes to 8 KiB on a
/// Zen 5.
inline constexpr std::int64_t min_lone_bytes = 16 << 10;
inline constexpr std::int64_t min_lone_block_bytes = 128;

/// A plan's pieces for one way, sorted by rank and tag. What is read backwards is what is written
/// forwards, in the same order, and the reverse.
struct Movers {
  std::vector<Mover> reads;
  std::vector<Mover> writes;
};

/// Collective, and throws on every rank or on none. The network and the movers must outlive the
/// result, which is sorted by rank.
std::vector<Neighbour> connect(Network& network, const std::array<Movers, 2>& movers,
                               std::int64_t max_shared_bytes);

}  // namespace stridepack::exchange
