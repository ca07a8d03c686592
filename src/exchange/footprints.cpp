#include "exchange/footprints.hpp"

#include <algorithm>
#include <map>

#include "engine/prepare.hpp"
#include "exchange/agreement.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/copy.hpp"

namespace stridepack::exchange {
namespace {

using std::int64_t;

/// For each array, all of its pieces as one type.
std::vector<Datatype> whole_types(const std::vector<Piece>& pieces) {
  struct Members {
    std::vector<int64_t> counts;
    std::vector<int64_t> offsets;
    std::vector<Datatype> types;
  };
  std::vector<Members> arrays;
  for (const Piece& piece : pieces) {
    if (piece.array >= std::ssize(arrays)) arrays.resize(piece.array + 1);
    Members& members = arrays[piece.array];
    members.counts.push_back(piece.count);
    members.offsets.push_back(piece.offset_bytes);
    members.types.push_back(piece.type);
  }
  std::vector<Datatype> wholes;
  wholes.reserve(arrays.size());
  for (const auto& [counts, offsets, types] : arrays) {
    // One item by itself is compiled already.
    const bool plain = types.size() == 1 && counts[0] == 1 && offsets[0] == 0;
    wholes.push_back(plain ? types[0] : structure(counts, offsets, types));
  }
  return wholes;
}

std::optional<detail::Interval> bounds_of(const Datatype& type) {
  if (type.size() == 0) return std::nullopt;
  return detail::Interval{type.true_lb(), type.true_ub()};
}

}  // namespace

Footprints::Footprints(const Plan& plan) {
  const std::vector<Datatype> sent = whole_types(plan.sends);
  const std::vector<Datatype> received = whole_types(plan.receives);
  std::ranges::transform(sent, std::back_inserter(sent_), bounds_of);
  std::ranges::transform(received, std::back_inserter(received_), bounds_of);
  try {
    for (const Datatype& type : received) detail::require_disjoint(type, 1);
  } catch (const Error& error) {
    detail::fail(error.code(), "with all faces that it receives, {}", error.what());
  }
  apart_in_place_.resize(std::min(sent.size(), received.size()));
  for (std::size_t i = 0; i < apart_in_place_.size(); ++i) {
    const Memory origin = unchecked(nullptr);
    // If that is too hard to decide, they count as overlapping.
    succeeds([&] {
      apart_in_place_[i] = !detail::may_share(sent[i], 1, origin, received[i], 1, origin);
    });
  }
}

void Footprints::require_inside(bool received, std::size_t array, const ConstMemory& memory) const {
  const auto& bounds = (received ? received_ : sent_)[array];
  if (bounds && memory.checked()) detail::require_inside(*bounds, memory);
}

bool Footprints::may_overwrite(std::span<const std::uintptr_t> from,
                               std::span<const std::uintptr_t> to) const {
  for (std::size_t i = 0; i < sent_.size(); ++i) {
    for (std::size_t j = 0; j < received_.size(); ++j) {
      const auto& read = sent_[i];
      const auto& written = received_[j];
      if (!read || !written || (i == j && from[i] == to[j] && apart_in_place_[i])) continue;
      if (from[i] + read->low < to[j] + written->high &&
          to[j] + written->low < from[i] + read->high) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace stridepack::exchange
