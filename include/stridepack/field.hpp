// The arguments of halos and redistributions that need no MPI.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "stridepack/view.hpp"

namespace stridepack {

/// The ghost cells before and after a rank's own, along one dimension.
struct Width {
  Width(std::int64_t both) : low(both), high(both) {}
  Width(std::int64_t before, std::int64_t after) : low(before), high(after) {}

  std::int64_t low;
  std::int64_t high;
};

/// One for each dimension of the grid of ranks, or one for all: `2`, `{2, 2, 0}` or `{{2, 1}, 1}`.
struct Widths {
  Widths(std::int64_t all) : each{all} {}
  Widths(std::initializer_list<Width> widths) : each(widths) {}
  Widths(std::vector<Width> widths) : each(std::move(widths)) {}

  std::vector<Width> each;
};

struct HaloOptions {
  Widths width = 1;
  /// If false, a ghost is left alone if it lies outside the block along more than one dimension.
  bool corners = true;
};

struct FieldOptions {
  /// Instead of the halo's.
  std::optional<Widths> width = std::nullopt;
  /// The view's axis for each dimension of the grid, or none where it has no such axis. By default
  /// they are its first axes. Any others are not distributed, and have no ghosts.
  std::vector<std::optional<int>> axes = {};
  /// The dimensions along which the last point of a block is also the first of the next, which
  /// owns it.
  std::vector<int> staggered = {};
};

/// A rank's block of one array, with its ghosts.
struct Field {
  Field(View block, FieldOptions how = {}) : view(std::move(block)), options(std::move(how)) {}

  View view;
  FieldOptions options;
};

/// The views that one step is given: one, several in braces, or a container. By default they are
/// those that the plan was made with. It refers to them, so it is only for parameters.
class Views {
 public:
  struct Reference {
    Reference(const View& referred) noexcept : view(&referred) {}
    const View* view;
  };

  Views() = default;
  Views(const View& view) noexcept : Views(std::span(&view, 1)) {}
  Views(std::initializer_list<Reference> views) noexcept : listed_(views), given_(true) {}
  Views(std::span<const Reference> views) noexcept : listed_(views), given_(true) {}
  template <class Container>
    requires std::convertible_to<const Container&, std::span<const View>>
  Views(const Container& views) noexcept : contained_(views), given_(true) {}

  [[nodiscard]] bool given() const noexcept { return given_; }
  [[nodiscard]] std::size_t size() const noexcept { return listed_.size() + contained_.size(); }
  const View& operator[](std::size_t index) const noexcept {
    return listed_.empty() ? contained_[index] : *listed_[index].view;
  }

 private:
  std::span<const Reference> listed_;
  std::span<const View> contained_;
  bool given_ = false;
};

}  // namespace stridepack
