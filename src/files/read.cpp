// Reading a stored tensor into a view.
#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/pieces.hpp"
#include "base/threads.hpp"
#include "files/input_file.hpp"
#include "files/pieces.hpp"
#include "files/polling.hpp"
#include "files/tiles.hpp"
#include "files/wording.hpp"
#include "stridepack/tensor_file.hpp"
#include "tensor/checks.hpp"
#include "tensor/misfit.hpp"

namespace stridepack {
namespace detail {
namespace {

/// The most that one call reads, so that it can be stopped.
constexpr std::int64_t max_read_bytes = std::int64_t{16} << 20;

void read_verbatim(const File& file, std::int64_t offset, std::span<std::byte> bytes, int threads) {
  const std::int64_t size = std::ssize(bytes);
  threads = useful_threads(threads, size);
  const Pieces pieces(0, size,
                      divide_up(size, divide_up(size, threads * max_read_bytes) * threads));
  for_each_piece(threads, pieces.size(), [&](std::int64_t index, std::int64_t /*thread*/) {
    const auto [at, length] = pieces[index];
    file.read_at(offset + at, bytes.subspan(at, length));
  });
}

void read_tiles(const File& file, const Layout& stored, const View& to,
                const CopyOptions& options) {
  for_each_file_tile(stored, to, FileAccess::read, options, [&](const FileTile& tile) {
    tile.runs.for_each(tile.buffer, [&](std::int64_t offset, std::span<std::byte> run) {
      file.read_at(offset, run);
    });
    tile.copy(tile.runs.in(tile.buffer, stored.format()), tile.view);
  });
}

void read_stored(const InputFile& file, const Layout& stored, const View& to,
                 const CopyOptions& options) {
  require_same_shape(stored.shape(), to.shape());
  require_destination(to);
  require_copy_possible(stored.format(), to.layout().format(), options);
  file.require_unchanged();
  if (stored.elements() == 0) return;
  try {
    if (is_verbatim(stored, to.layout())) {
      read_verbatim(file, stored.low_byte(), spanned_bytes(to), options.threads);
    } else {
      read_tiles(file, stored, to, options);
    }
  } catch (const Misfit&) {
    // The value may be garbage.
    file.require_unchanged();
    throw;
  }
  file.require_unchanged();
}

}  // namespace
}  // namespace detail

void StoredTensor::read_into(const View& to, const CopyOptions& options, const Poll& poll) const {
  const detail::Polling polling(poll);
  detail::about([&] { return "cannot read tensor " + detail::excerpt(name_); },
                [&] { detail::read_stored(*file_, layout(), to, options); });
}

View StoredTensor::read(std::optional<Dtype> dtype, const CopyOptions& options,
                        const Poll& poll) const {
  View view = View::allocate(dtype.value_or(this->dtype()), shape());
  read_into(view, options, poll);
  return view;
}

}  // namespace stridepack
