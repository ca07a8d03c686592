#include "stridepack/convertor.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "convertor/containers.hpp"
#include "engine/prepare.hpp"
#include "engine/runs.hpp"
#include "transform/pipeline.hpp"

namespace stridepack {
namespace {

using namespace detail;
using std::int64_t;

/// Up to here, setting up a pipeline would take longer than the move.
constexpr int64_t short_message_bytes = 4096;

void require_scalars(const ConstMemory& memory, const Datatype& type, int64_t count,
                     const Options& options) {
  if (memory.scalar_name() != nullptr && count != 0) {
    require_container(memory.scalar_name(), type, options);
  }
}

Pipeline pipeline_over(const ConstMemory& memory, Direction direction, const Datatype& type,
                       int64_t count, const TypedBuffer& buffer, const Options& options) {
  Pipeline pipeline(direction, type, count, buffer, options);
  require_scalars(memory, type, count, options);
  return pipeline;
}

template <Direction direction>
[[gnu::noinline]] int64_t move_in_stages(const Datatype& type, int64_t count,
                                         const ConstMemory& memory, std::byte* packed,
                                         int64_t capacity, const Options& options) {
  if (options.checksum != Checksum::none) {
    fail(ErrorCode::invalid_argument, "a checksum can be read only from a Packer or an Unpacker");
  }
  const TypedBuffer buffer = prepare<direction>(type, count, memory, options.threads);
  const int64_t size = packed_size(type, count, options);
  require_room(buffer, packed, capacity, size);
  const auto move_one_piece = [&](const auto& recode) {
    require_scalars(memory, type, count, options);
    const StreamOffset end{count * type.node().summary.elements, buffer.size, size};
    alignas(cache_line_bytes) std::array<std::byte, short_message_bytes> native;
    if (direction == Direction::unpack) recode(native.data(), packed, {}, end);
    move_all(buffer, native.data(), count);
    if (direction == Direction::pack) recode(packed, native.data(), {}, end);
  };
  if (size == 0 || buffer.size > short_message_bytes || !only_recodes(options)) {
    pipeline_over(memory, direction, type, count, buffer, options).move(packed, 0, size);
  } else if (options.cast) {
    move_one_piece(StreamCast(direction, type, options));
  } else {
    move_one_piece(Encoder(direction, type, options.encoding));
  }
  return size;
}

template <Direction direction>
[[gnu::always_inline]] inline int64_t move_at_once(const Datatype& type, int64_t count,
                                                   const ConstMemory& memory, std::byte* packed,
                                                   int64_t capacity, const Options& options) {
  if (has_stages(options)) [[unlikely]] {
    return move_in_stages<direction>(type, count, memory, packed, capacity, options);
  }
  const TypedBuffer buffer = prepare<direction>(type, count, memory, options.threads);
  if (buffer.size == 0) return 0;
  require_room(buffer, packed, capacity, buffer.size);
  move_all(buffer, packed, count);
  return buffer.size;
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

PipelineHandle::PipelineHandle(Pipeline&& pipeline)
    : pipeline_(new Pipeline(std::move(pipeline))) {}

PipelineHandle::PipelineHandle(const PipelineHandle& other)
    : pipeline_(other.pipeline_ ? new Pipeline(*other.pipeline_) : nullptr) {}

void PipelineHandle::Delete::operator()(Pipeline* pipeline) const noexcept { delete pipeline; }

Convertor::Convertor(const Datatype& type, int64_t count, const ConstMemory& memory,
                     const Options& options, bool packs)
    : type_(type),
      buffer_(packs ? prepare<Direction::pack>(type, count, memory, options.threads)
                    : prepare<Direction::unpack>(type, count, memory, options.threads)),
      size_(buffer_.size) {
  if (!has_stages(options)) return;
  size_ = packed_size(type, count, options);
  pipeline_ = PipelineHandle(pipeline_over(memory, packs ? Direction::pack : Direction::unpack,
                                           type, count, buffer_, options));
}

Counts Convertor::counts() const {
  const Pipeline* pipeline = pipeline_.get();
  return pipeline != nullptr ? stridepack::counts(type_, position_, pipeline->options())
                             : stridepack::counts(type_, position_);
}

void Convertor::seek(int64_t position) {
  require_in_stream(position, size_);
  if (position != position_ && pipeline_.get() != nullptr &&
      pipeline_.get()->options().checksum_hook) {
    fail(ErrorCode::invalid_argument,
         "a checksum hook needs the stream in order, so it can't seek from byte {} to {}",
         position_, position);
  }
  position_ = position;
}

void Convertor::restart() noexcept {
  position_ = 0;
  if (Pipeline* pipeline = pipeline_.get()) pipeline->restart();
}

std::uint32_t Convertor::checksum() const {
  const Pipeline* pipeline = pipeline_.get();
  if (pipeline == nullptr || pipeline->options().checksum == Checksum::none) {
    fail(ErrorCode::invalid_argument, "the options did not ask for a checksum");
  }
  return pipeline->checksum();
}

std::span<iovec> Convertor::segments(std::span<iovec> batch, int64_t max_bytes) {
  require_not_negative(max_bytes, "max_bytes");
  if (pipeline_.get() != nullptr && looks_at_bytes(pipeline_.get()->options())) {
    fail(ErrorCode::invalid_argument,
         "segments would bypass the checksum, encoding, cast or reduction");
  }
  const int64_t end = position_ + std::min(max_bytes, size_ - position_);
  if (batch.empty() || end == position_) return {};
  std::size_t filled = 0;
  for_each_run(buffer_, position_, end, [&](std::byte* memory, int64_t bytes) {
    batch[filled] = {memory, static_cast<std::size_t>(bytes)};
    position_ += bytes;
    return ++filled < batch.size();
  });
  return batch.first(filled);
}

std::size_t Convertor::advance(std::byte* fragment, int64_t capacity) {
  const int64_t bytes = std::min(capacity, size_ - position_);
  require_apart(buffer_, fragment, bytes);
  if (Pipeline* pipeline = pipeline_.get()) [[unlikely]] {
    pipeline->move(fragment, position_, position_ + bytes);
  } else {
    move_range(buffer_, fragment, position_, position_ + bytes);
  }
  position_ += bytes;
  return bytes;
}

}  // namespace stridepack
