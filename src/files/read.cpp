#include "files/read.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/pieces.hpp"
#include "base/threads.hpp"
#include "files/file_copy.hpp"
#include "files/messages.hpp"
#include "files/polling.hpp"
#include "files/range_reader.hpp"
#include "files/work_queue.hpp"
#include "stridepack/stored_tensor.hpp"
#include "tensor/checks.hpp"

namespace stridepack {
namespace detail {
namespace {

/// The most that one call reads, so that it can be stopped.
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

/// A tensor and where it goes.
struct Reading {
  template <class Work>
  void about(const Work& work) const {
    with_subject([&] { return "cannot read tensor " + excerpt(tensor->name()); }, work);
  }

  const ByteSource* source;
  const StoredTensor* tensor;
  const View* to;
};

/// Tensors of one source, by their places there, which one thread reads.
using Batch = std::span<const Reading>;

void read_batch(Batch batch, const CopyOptions& options) {
  const ByteSource& source = *batch.front().source;
  RangeReader ranges(source, max_read_gap_bytes);
  for (const Reading& each : batch) {
    const Layout& stored = each.tensor->layout();
    each.about([&] {
      const std::span bytes =
          batch.size() == 1 ? std::span<std::byte>() : FileCopy(stored, *each.to).verbatim_bytes();
      bytes.empty() ? read_unchecked(source, stored, *each.to, options)
                    : ranges.add(stored.low_byte(), bytes);
      if (&each == &batch.back()) ranges.flush();
    });
  }
}

/// Threads share each large tensor, and take the others in turn. None is empty.
void read_sorted(std::span<const Reading> rest, const CopyOptions& options) {
  if (rest.size() == 1) return read_batch(rest, options);
  std::vector<Batch> batches;
  std::int64_t batched_bytes = 0;
  while (!rest.empty()) {
    const Reading& first = rest.front();
    const Layout& stored = first.tensor->layout();
    const auto is_far = [&](const Reading& next) {
      return next.source != first.source ||
             next.tensor->layout().high_byte() - stored.low_byte() > RangeReader::max_joined_bytes;
    };
    const Batch batch(rest.begin(), std::find_if(rest.begin() + 1, rest.end(), is_far));
    rest = rest.subspan(batch.size());
    if (stored.size_bytes() > max_read_bytes && !first.source->sequential()) {
      read_batch(batch, options);
      continue;
    }
    batches.push_back(batch);
    for (const Reading& each : batch) {
      batched_bytes += std::min(each.tensor->layout().size_bytes(), max_read_bytes);
    }
  }
  const int threads = useful_threads(options.threads, batched_bytes);
  for_each_piece(threads, std::ssize(batches), [&](std::int64_t i, std::int64_t /*thread*/) {
    read_batch(batches[i], {options.overflow, 1});
  });
}

}  // namespace

void read_unchecked(const ByteSource& source, const Layout& stored, const View& to,
                    const CopyOptions& options) {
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
  std::vector<Reading> readings;
  readings.reserve(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    readings.emplace_back(Reading{tensors[i].source_.get(), &tensors[i], &views[i]}).about([&] {
      require_same_shape(tensors[i].shape(), views[i].shape());
      check_destination(tensors[i].dtype(), views[i], options);
    });
  }
  const auto place = [](const Reading& each) {
    return std::pair(reinterpret_cast<std::uintptr_t>(each.source),
                     each.tensor->layout().low_byte());
  };
  std::ranges::sort(readings, {}, place);
  const auto require_unchanged = [&] {
    const ByteSource* checked = nullptr;
    for (const Reading& each : readings) {
      if (std::exchange(checked, each.source) == each.source) continue;
      each.about([&] { each.source->require_unchanged(); });
    }
  };
  require_unchanged();
  std::erase_if(readings, [](const Reading& each) { return each.tensor->elements() == 0; });
  try {
    read_sorted(readings, options);
  } catch (const Error& error) {
    // The value may be garbage.
    if (error.code() == ErrorCode::value) require_unchanged();
    throw;
  }
  require_unchanged();
}

bool StoredTensor::sequential() const { return source_->sequential(); }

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
