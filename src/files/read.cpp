// Reading a stored tensor into a view.
#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/pieces.hpp"
#include "base/threads.hpp"
#include "files/byte_source.hpp"
#include "files/file_copy.hpp"
#include "files/messages.hpp"
#include "files/polling.hpp"
#include "files/work_queue.hpp"
#include "stridepack/tensor_file.hpp"
#include "tensor/cast_error.hpp"
#include "tensor/checks.hpp"

namespace stridepack {
namespace detail {
namespace {

/// The most that one call reads, so that it can be stopped.
constexpr std::int64_t max_read_bytes = std::int64_t{16} << 20;

void read_verbatim(const ByteSource& source, std::int64_t offset, std::span<std::byte> bytes,
                   int threads) {
  const std::int64_t size = std::ssize(bytes);
  threads = useful_threads(threads, size);
  const Pieces pieces(0, size,
                      divide_up(size, divide_up(size, threads * max_read_bytes) * threads));
  for_each_piece(threads, pieces.size(), [&](std::int64_t index, std::int64_t /*thread*/) {
    const auto [at, length] = pieces[index];
    source.read_at(offset + at, bytes.subspan(at, length));
  });
}

void read_tile(const ByteSource& source, const FileTile& tile) {
  tile.runs.for_each(tile.buffer, [&](std::int64_t offset, std::span<std::byte> run) {
    source.read_at(offset, run);
  });
  tile.copy();
}

void read_stored(const ByteSource& source, const Layout& stored, const View& to,
                 const CopyOptions& options) {
  require_same_shape(stored.shape(), to.shape());
  check_destination(stored.dtype(), to, options);
  source.require_unchanged();
  if (stored.elements() == 0) return;
  try {
    const FileCopy transfer(stored, to);
    if (const std::span bytes = transfer.verbatim_bytes(); !bytes.empty()) {
      read_verbatim(source, stored.low_byte(), bytes, source.sequential() ? 1 : options.threads);
    } else {
      transfer.for_each_tile(source.sequential() ? FileAccess::scan : FileAccess::read, options,
                             [&](const FileTile& tile) { read_tile(source, tile); });
    }
  } catch (const CastError&) {
    // The value may be garbage.
    source.require_unchanged();
    throw;
  }
  source.require_unchanged();
}

}  // namespace
}  // namespace detail

void StoredTensor::read_into(const View& to, const CopyOptions& options, const Poll& poll) const {
  const detail::Polling polling(poll);
  detail::with_subject([&] { return "cannot read tensor " + detail::excerpt(name_); },
                       [&] { detail::read_stored(*source_, layout(), to, options); });
}

View StoredTensor::read(std::optional<Dtype> dtype, const CopyOptions& options,
                        const Poll& poll) const {
  View view = View::allocate(dtype.value_or(this->dtype()), shape());
  read_into(view, options, poll);
  return view;
}

}  // namespace stridepack
