// Copies that have been checked and planned, for callers that make the same ones again and again.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "stridepack/view.hpp"
#include "tensor/copy_plan.hpp"

namespace stridepack::detail {

/// A layout of few axes from offset 0. It is not checked, and making one does not allocate.
struct BareLayout {
  static constexpr int max_axes = 8;
  struct Axis {
    std::int64_t length;
    std::int64_t stride;
  };

  // Both return false, having done nothing, if there is no room.
  template <class Integer>
  [[nodiscard]] bool set_axes(int count, const Integer* lengths, const Integer* strides) {
    if (count > max_axes) return false;
    for (int i = 0; i < count; ++i) axes[i] = {lengths[i], strides[i]};
    rank = count;
    return true;
  }
  [[nodiscard]] bool add_axis(std::int64_t length, std::int64_t stride) {
    if (rank == max_axes) return false;
    axes[rank++] = {length, stride};
    return true;
  }
  [[nodiscard]] Layout layout() const;
  bool operator==(const BareLayout& other) const;

  Format format;
  std::uint8_t stride_bits = 8;  ///< The unit of the strides.
  int rank = 0;
  std::array<Axis, max_axes> axes;
};

/// Its memory is the processor's, and belongs to someone else.
struct BorrowedView {
  /// Returns false for a view that has too many axes, or starts inside a byte.
  [[nodiscard]] bool borrow(const View& view);

  BareLayout bare;
  std::byte* origin = nullptr;
  std::int64_t room_bytes = INT64_MAX;  ///< How much memory there is from the origin on.
  bool read_only = false;
};

struct CopyRequest {
  BorrowedView from;
  BorrowedView to;
  BorrowedView mask;  ///< It is broadcast, and counts only if `masked`.
  bool masked = false;
  Indexed indexed;
  Indices indices;
  Overflow overflow = Overflow::saturate;
};

/// Has passed the checks that depend only on the layouts of a request.
class KeptCopy {
 public:
  /// Throws as `copy`, `copy_where`, `gather` or `scatter` does.
  explicit KeptCopy(const CopyRequest& request);

  [[nodiscard]] bool serves(const CopyRequest& request) const;
  /// Those of the larger side.
  [[nodiscard]] std::int64_t elements() const { return std::max(from_.elements(), to_.elements()); }
  /// About as many as the wider side moves.
  [[nodiscard]] std::int64_t size_bytes() const { return size_bytes_; }

  // These take a request that it serves.

  /// False only if the destination shares no byte with what is read.
  [[nodiscard]] bool may_overlap(const CopyRequest& request);
  /// Makes the remaining checks, and the copy. Returns false, having done nothing, if the
  /// destination is read-only, a view leaves its memory, or an overlap needs more than a small
  /// buffer. Throws for an index or a value as those calls do, with what is read unchanged.
  [[nodiscard]] bool run(const CopyRequest& request, int threads);

 private:
  /// To a buffer in the destination's format, and from there.
  struct Detour {
    CopyPlan there;
    CopyPlan back;
  };

  [[nodiscard]] bool run_overlapping(const CopyOperands& operands);
  void check_indices_once(const Indices& indices);
  void make_plan(bool reused);

  CopyRequest request_;
  Layout from_;
  Layout to_;
  std::optional<Layout> mask_;
  Indexed indexed_;
  std::int64_t size_bytes_ = 0;
  std::optional<CopyPlan> plan_;
  std::int64_t runs_ = 0;
  /// The last distances from the destination to the source at which the two shared no byte.
  std::array<std::optional<std::uintptr_t>, 2> apart_;
  std::unique_ptr<const Detour> detour_;
  /// The bytes of a short list of indices that a scatter has accepted.
  std::vector<std::byte> distinct_;
};

/// From the thread's latest 128 or so, or made anew. It is valid until the thread's next copy. Null
/// once the thread has begun to end.
KeptCopy* kept_copy(const CopyRequest& request);

/// Both steps. If it returns false, nothing was done.
STRIDEPACK_API bool copy_by_kept_plan(const CopyRequest& request, int threads);

}  // namespace stridepack::detail
