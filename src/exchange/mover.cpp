#include "exchange/mover.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "convertor/containers.hpp"
#include "engine/prepare.hpp"
#include "engine/runs.hpp"
#include "stridepack/explain.hpp"
#include "transform/reductions.hpp"

namespace stridepack::exchange {

using detail::Direction;
using detail::StreamOffset;
using detail::TypedBuffer;
using detail::TypedPlan;
using std::int64_t;

Mover::Mover(Piece piece, Role role)
    : piece_(std::move(piece)),
      role_(role),
      converts_(role == Role::accumulate || piece_.cast),
      bytes_(packed_size(piece_.type, piece_.count, Options{.cast = piece_.cast})) {
  const Datatype& type = piece_.type;
  const auto prepare =
      role == Role::unpack ? detail::prepare<Direction::unpack> : detail::prepare<Direction::pack>;
  buffer_ = prepare(type, piece_.count, unchecked(nullptr), 1);
  if (bytes_ == 0) return;
  if (role == Role::unpack && piece_.cast) {
    cast_.emplace(Direction::unpack, type, Options{.cast = piece_.cast});
  }
  if (role == Role::pack) return;
  // The exchange may never accumulate. If it does, `require_values` finds any error that matters.
  try {
    TypedPlan::of(type);
    if (role == Role::unpack) return;
    const detail::Plan& plan = detail::Plan::of(type, piece_.count);
    plan.require_disjoint(bytes_);
    write_back_ = &plan.for_cached_unpack();
  } catch (const Error&) {
    write_back_ = nullptr;
  }
}

int64_t Mover::mean_block_bytes() const {
  return stridepack::mean_block_bytes(piece_.type, piece_.count);
}

int64_t Mover::fragment_bytes(int64_t wanted) const { return buffer_.program->piece_bytes(wanted); }

void Mover::require_values(const ConstMemory& array, Reduction reduction) const {
  if (reduction != Reduction::none) {
    if (piece_.cast) detail::fail(ErrorCode::invalid_argument, "what is cast can't be accumulated");
    const detail::Reducer allowed(reduction, piece_.type, TypedPlan::of(piece_.type));
  }
  if (array.scalar_name() == nullptr) return;
  detail::require_container(array.scalar_name(), piece_.type,
                            {.cast = piece_.cast, .reduction = reduction});
}

void Mover::move(Step& step, std::byte* packed, int64_t begin, int64_t end) const {
  if (!converts_) return move_range(in(step), packed, begin, end);
  if (role_ == Role::accumulate) return accumulate(step, packed, begin, end);
  Failure refusal;
  attempt(refusal, [&] { cast(step, packed, begin, end); });
  if (!step.refused_value) step.refused_value = refusal;
  finish_pieces(buffer_, buffer_.size);
}

void Mover::cast(Step& step, const std::byte* packed, int64_t begin, int64_t end) const {
  const TypedBuffer to = in(step);
  std::byte* const block = single_block(to);
  const StreamOffset each = cast_->element();
  const int64_t most = to.program->piece_bytes(detail::cached_piece_bytes) / each.native_bytes;
  const int64_t last = end / each.external_bytes;
  for (int64_t first = begin / each.external_bytes; first < last; first += most) {
    const StreamOffset low = each * first;
    const StreamOffset high = each * std::min(first + most, last);
    std::byte* const native = block != nullptr ? block + low.native_bytes : step.converted;
    (*cast_)(native, packed + (low.external_bytes - begin), low, high);
    if (block == nullptr) move_piece(to, native, low.native_bytes, high.native_bytes);
  }
}

void Mover::accumulate(Step& step, const std::byte* packed, int64_t begin, int64_t end) const {
  const TypedPlan& typed = TypedPlan::of(piece_.type);
  const detail::Reducer reducer(step.reduction, piece_.type, typed);
  const auto element_at = [&](int64_t position) {
    return typed.locate(&StreamOffset::native_bytes, position);
  };
  const TypedBuffer read = in(step);
  StreamOffset low = element_at(begin).start;
  if (write_back_ != nullptr && single_block(read) == nullptr) {
    TypedBuffer written = read;
    written.program = write_back_;
    const int64_t most = write_back_->piece_bytes(detail::cached_piece_bytes);
    while (low.native_bytes < end) {
      const StreamOffset high = element_at(std::min(low.native_bytes + most, end)).start;
      move_range(read, step.converted, low.native_bytes, high.native_bytes);
      reducer(step.converted, packed + (low.native_bytes - begin), low, high);
      move_range(written, step.converted, low.native_bytes, high.native_bytes);
      low = high;
    }
  } else if (typed.basics().size() == 1) {
    const detail::Rule rule = reducer.rule_for(typed.basics().front());
    const int64_t width = Datatype(typed.basics().front()).size();
    const int shift = std::countr_zero(static_cast<std::uint64_t>(width));
    for_each_run(read, begin, end, [&](std::byte* memory, int64_t bytes) {
      rule({memory, std::exchange(packed, packed + bytes), bytes >> shift, width, width});
      return true;
    });
  } else {
    for_each_run(read, begin, end, [&](std::byte* memory, int64_t bytes) {
      const StreamOffset high = element_at(low.native_bytes + bytes).start;
      reducer(memory, packed + (low.native_bytes - begin), low, high);
      low = high;
      return true;
    });
  }
}

}  // namespace stridepack::exchange
