#include "stridepack/convertor.hpp"

#include <algorithm>
#include <utility>

#include "convertor/contents.hpp"
#include "convertor/job.hpp"
#include "convertor/runs.hpp"
#include "convertor/stages.hpp"

namespace stridepack {
namespace {

using namespace detail;
using std::int64_t;

Stages stages_over(const ConstMemory& memory, Direction direction, const Datatype& type,
                   int64_t count, const Job& job, const Options& options) {
  Stages stages(direction, type, count, job, options);
  if (memory.scalar_name() != nullptr && count != 0) {
    require_container(memory.scalar_name(), type, options);
  }
  return stages;
}

template <Direction direction>
[[gnu::noinline]] int64_t move_in_stages(const Datatype& type, int64_t count,
                                         const ConstMemory& memory, std::byte* packed,
                                         int64_t capacity, const Options& options) {
  if (options.checksum != Checksum::none) {
    fail(ErrorCode::invalid_argument, "a checksum can be read only from a Packer or an Unpacker");
  }
  const Job job = prepare<direction>(type, count, memory, options.threads);
  const int64_t size = packed_size(type, count, options);
  require_room(job, packed, capacity, size);
  stages_over(memory, direction, type, count, job, options).move(packed, 0, size);
  return size;
}

template <Direction direction>
[[gnu::always_inline]] inline int64_t move_at_once(const Datatype& type, int64_t count,
                                                   const ConstMemory& memory, std::byte* packed,
                                                   int64_t capacity, const Options& options) {
  if (has_stages(options)) [[unlikely]] {
    return move_in_stages<direction>(type, count, memory, packed, capacity, options);
  }
  const Job job = prepare<direction>(type, count, memory, options.threads);
  if (job.size == 0) return 0;
  require_room(job, packed, capacity, job.size);
  Route::move_all(job, packed, count);
  return job.size;
}

}  // namespace

int64_t pack(const Datatype& type, int64_t count, const ConstMemory& memory, Bytes packed,
             const Options& options) {
  return move_at_once<Direction::pack>(type, count, memory, packed.data(), packed.size(), options);
}

int64_t unpack(const Datatype& type, int64_t count, ConstBytes packed, const Memory& memory,
               const Options& options) {
  return move_at_once<Direction::unpack>(type, count, memory, const_cast<std::byte*>(packed.data()),
                                         packed.size(), options);
}

StagesHandle::StagesHandle(Stages&& stages) : stages_(new Stages(std::move(stages))) {}

StagesHandle::StagesHandle(const StagesHandle& other)
    : stages_(other.stages_ ? new Stages(*other.stages_) : nullptr) {}

void StagesHandle::Delete::operator()(Stages* stages) const noexcept { delete stages; }

Convertor::Convertor(const Datatype& type, int64_t count, const ConstMemory& memory,
                     const Options& options, bool packs)
    : type_(type),
      job_(packs ? prepare<Direction::pack>(type, count, memory, options.threads)
                 : prepare<Direction::unpack>(type, count, memory, options.threads)),
      size_(job_.size) {
  if (!has_stages(options)) return;
  size_ = packed_size(type, count, options);
  stages_ = StagesHandle(
      stages_over(memory, packs ? Direction::pack : Direction::unpack, type, count, job_, options));
}

Counts Convertor::counts() const {
  const Stages* stages = stages_.get();
  return stages != nullptr ? stridepack::counts(type_, position_, stages->options())
                           : stridepack::counts(type_, position_);
}

void Convertor::seek(int64_t position) {
  require_in_stream(position, size_);
  if (position != position_ && stages_.get() != nullptr && stages_.get()->options().checksum_hook) {
    fail(ErrorCode::invalid_argument,
         "a checksum hook needs the stream in order, so it can't seek from byte {} to {}",
         position_, position);
  }
  position_ = position;
}

void Convertor::restart() noexcept {
  position_ = 0;
  if (Stages* stages = stages_.get()) stages->restart();
}

std::uint32_t Convertor::checksum() const {
  const Stages* stages = stages_.get();
  if (stages == nullptr || stages->options().checksum == Checksum::none) {
    fail(ErrorCode::invalid_argument, "the options did not ask for a checksum");
  }
  return stages->checksum();
}

std::span<iovec> Convertor::segments(std::span<iovec> batch, int64_t max_bytes) {
  require_not_negative(max_bytes, "max_bytes");
  if (stages_.get() != nullptr && looks_at_bytes(stages_.get()->options())) {
    fail(ErrorCode::invalid_argument,
         "segments would bypass the checksum, encoding, cast or reduction");
  }
  const int64_t end = position_ + std::min(max_bytes, size_ - position_);
  if (batch.empty() || end == position_) return {};
  std::size_t filled = 0;
  for_each_run(job_, position_, end, [&](std::byte* memory, int64_t bytes) {
    batch[filled] = {memory, static_cast<std::size_t>(bytes)};
    position_ += bytes;
    return ++filled < batch.size();
  });
  return batch.first(filled);
}

std::size_t Convertor::advance(std::byte* fragment, int64_t capacity) {
  const int64_t bytes = std::min(capacity, size_ - position_);
  require_apart(job_, fragment, bytes);
  if (Stages* stages = stages_.get()) [[unlikely]] {
    stages->move(fragment, position_, position_ + bytes);
  } else {
    Route::move(job_, fragment, position_, position_ + bytes);
  }
  position_ += bytes;
  return bytes;
}

}  // namespace stridepack
