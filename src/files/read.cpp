#include "files/read.hpp"

#include <algorithm>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/pieces.hpp"
#include "base/threads.hpp"
#include "files/file_copy.hpp"
#include "files/messages.hpp"
#include "files/polling.hpp"
#include "files/work_queue.hpp"
#include "stridepack/stored_tensor.hpp"
#include "tensor/checks.hpp"

namespace stridepack {
namespace detail {
namespace {

/// The most that one call reads, so that it can be stopped. Threads share a tensor that is larger,
/// and take smaller ones in turn.
constexpr std::int64_t max_read_bytes = std::int64_t{16} << 20;

void read_verbatim(const ByteSource& source, std::int64_t offset, std::span<std::byte> bytes,
                   int threads) {
  if (source.sequential()) return source.read_at(offset, bytes);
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

}  // namespace

void read_unchecked(const ByteSource& source, const Layout& stored, const View& to,
                    const CopyOptions& options) {
  if (stored.elements() == 0) return;
  const FileCopy transfer(stored, to);
  if (const std::span bytes = transfer.verbatim_bytes(); !bytes.empty()) {
    read_verbatim(source, stored.low_byte(), bytes, options.threads);
  } else {
    transfer.for_each_tile(source.sequential() ? FileAccess::scan : FileAccess::read, options,
                           [&](const FileTile& tile) { read_tile(source, tile); });
  }
}

}  // namespace detail

void StoredTensor::read_each(std::span<const StoredTensor> tensors, std::span<const View> views,
                             const CopyOptions& options, const Poll& poll) {
  using namespace detail;
  if (tensors.size() != views.size()) {
    fail(ErrorCode::invalid_argument, "there are {} tensors, but {} views", tensors.size(),
         views.size());
  }
  require_positive(options.threads, "threads");
  const Polling polling(poll);
  const auto about = [&](std::size_t i, const auto& work) {
    with_subject([&] { return "cannot read tensor " + excerpt(tensors[i].name_); }, work);
  };
  const auto require_unchanged = [&] {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (i != 0 && tensors[i].source_ == tensors[i - 1].source_) continue;
      about(i, [&] { tensors[i].source_->require_unchanged(); });
    }
  };
  const auto read = [&](std::size_t i, int threads) {
    about(i, [&] {
      read_unchecked(*tensors[i].source_, tensors[i].layout(), views[i],
                     {options.overflow, threads});
    });
  };

  std::vector<std::size_t> shared;
  std::vector<std::size_t> dealt;
  std::int64_t dealt_bytes = 0;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    about(i, [&] {
      require_same_shape(tensors[i].shape(), views[i].shape());
      check_destination(tensors[i].dtype(), views[i], options);
    });
    const std::int64_t size = tensors[i].layout().size_bytes();
    const bool whole =
        tensors.size() > 1 && (size <= max_read_bytes || tensors[i].source_->sequential());
    (whole ? dealt : shared).push_back(i);
    if (whole) dealt_bytes += std::min(size, max_read_bytes);
  }
  require_unchanged();
  try {
    for (const std::size_t i : shared) read(i, options.threads);
    const auto threads = static_cast<int>(std::clamp<std::int64_t>(
        std::ssize(dealt), 1, useful_threads(options.threads, dealt_bytes)));
    for_each_piece(threads, std::ssize(dealt),
                   [&](std::int64_t i, std::int64_t /*thread*/) { read(dealt[i], 1); });
  } catch (const Error& error) {
    // The value may be garbage.
    if (error.code() == ErrorCode::value) require_unchanged();
    throw;
  }
  require_unchanged();
}

void StoredTensor::read_into(const View& to, const CopyOptions& options, const Poll& poll) const {
  read_each({this, 1}, {&to, 1}, options, poll);
}

View StoredTensor::read(std::optional<Dtype> dtype, const CopyOptions& options,
                        const Poll& poll) const {
  View view = View::allocate(dtype.value_or(this->dtype()), shape());
  read_into(view, options, poll);
  return view;
}

}  // namespace stridepack
