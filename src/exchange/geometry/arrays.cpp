#include "exchange/geometry/arrays.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/wording.hpp"
#include "datatype/dtypes.hpp"
#include "tensor/cast_error.hpp"
#include "tensor/checks.hpp"
#include "tensor/shapes.hpp"
#include "tensor/strides_text.hpp"

namespace stridepack::exchange {
namespace {

using detail::fail;
using detail::shape_text;

bool is_packed(const Format& format) { return format.storage_bits() < 8; }

/// Whether elements are whole bytes that hold their values as they are.
bool is_plain(const Format& format) { return format == Format(format.dtype) && !is_packed(format); }

bool lie_alike(const Layout& a, const Layout& b) {
  if (a.format() != b.format() || a.shape() != b.shape()) return false;
  if (a.elements() == 0) return true;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] > 1 && a.strides_bits()[axis] != b.strides_bits()[axis]) return false;
  }
  return (a.offset_bits() & 7) == (b.offset_bits() & 7);
}

std::string layout_text(const Layout& layout) {
  return fmt::format("{} with the shape {} and strides of {}", name(layout.dtype()),
                     shape_text(layout.shape()), detail::strides_text(layout));
}

}  // namespace

Arrays::Arrays(std::vector<View> planned, Side side)
    : planned_(std::move(planned)),
      side_(side),
      readable_(planned_.size() + 1, unchecked(nullptr)),
      writable_(planned_.size() + 1, unchecked(nullptr)),
      owners_(planned_.size()) {
  require_suitable(planned_);
  if (side_ == Side::source) return;
  for (const View& view : planned_) detail::require_writable(view);
}

Piece Arrays::stored_piece(int peer, int array, const Layout& part) {
  const Dtype dtype = part.format().padded ? Dtype::uint8 : part.dtype();
  auto key = std::tuple(dtype, part.shape(), part.strides_bits());
  auto known = types_.find(key);
  if (known == types_.end()) {
    const Datatype type = Layout::in_bits(dtype, part.shape(), part.strides_bits()).datatype();
    known = types_.emplace(std::move(key), type).first;
  }
  return {
      .peer = peer, .array = array, .offset_bytes = part.offset_bits() / 8, .type = known->second};
}

Piece Arrays::add_piece(int peer, int view, const Layout& part, Format travelling,
                        Overflow overflow) {
  const Format& format = part.format();
  if (format == travelling && !is_packed(format)) return stored_piece(peer, view, part);
  if (is_plain(format) && is_plain(travelling)) {
    Piece piece = stored_piece(peer, view, part);
    piece.cast = {travelling.dtype, overflow, format.dtype};
    return piece;
  }
  const Layout dense(travelling, part.shape());
  const bool reads = side_ == Side::source;
  Piece piece =
      stored_piece(peer, static_cast<int>(planned_.size()),
                   is_packed(travelling) ? Layout(Dtype::uint8, {dense.size_bytes()}) : dense);
  piece.offset_bytes = std::ssize(buffer_);
  staged_.push_back(
      {view, buffer_.size(), {reads ? part : dense, reads ? dense : part, {overflow}}});
  buffer_.resize(buffer_.size() + dense.size_bytes());
  return piece;
}

void Arrays::require_suitable(const Views& views) const {
  if (!views.given()) return;
  if (views.size() != planned_.size()) {
    fail(ErrorCode::mismatch, "the step has {}, but the plan has {}",
         detail::counted(views.size(), "view"), planned_.size());
  }
  for (std::size_t i = 0; i < views.size(); ++i) {
    const View& view = views[i];
    if (!lie_alike(view.layout(), planned_[i].layout())) {
      fail(ErrorCode::mismatch, "a view of {} is not stored as the plan's, which is of {}",
           layout_text(view.layout()), layout_text(planned_[i].layout()));
    }
    detail::require_host(view, side_ == Side::source ? "the source" : "the destination");
    if (side_ == Side::source) continue;
    if (view.read_only()) detail::require_writable(view);
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (detail::find_shared(views[earlier], view).ruled_out()) continue;
      fail(ErrorCode::overlap, "fields {} and {} share memory", earlier, i);
    }
  }
}

void Arrays::require_numbers() const {
  for (const View& view : planned_) {
    const Format& format = view.layout().format();
    if (is_plain(format) && detail::facts(format.dtype).basic != Basic::byte) continue;
    fail(ErrorCode::invalid_argument, "{} can't be accumulated{}", name(format.dtype),
         format == Format(format.dtype) ? "" : " as it is stored");
  }
}

void Arrays::use(const Views& views) noexcept {
  if (!std::exchange(replaced_, views.given()) && !replaced_) return;
  for (std::size_t i = 0; i < planned_.size(); ++i) {
    const View& view = replaced_ ? views[i] : planned_[i];
    point(i, detail::byte_at(view, view.layout().offset_bits() >> 3));
    owners_[i] = view.owner();
  }
  point(planned_.size(), buffer_.data());
}

void Arrays::point(std::size_t array, std::byte* first_byte) noexcept {
  readable_[array] = writable_[array] = unchecked(first_byte);
}

void Arrays::copy_staged() try {
  for (const Staged& staged : staged_) {
    std::byte* from = writable_[staged.view].data();
    std::byte* to = &buffer_[staged.offset_bytes];
    if (side_ == Side::destination) std::swap(from, to);
    staged.copy.run({from, to}, *scratch_);
  }
} catch (const detail::CastError& error) {
  // Its index counts from the start of a piece, which the caller never sees.
  fail(ErrorCode::value, "the value {} does not fit {}", error.value, name(error.dtype));
}

}  // namespace stridepack::exchange
