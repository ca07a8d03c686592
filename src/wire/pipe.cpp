#include "wire/pipe.hpp"

#include <atomic>
#include <utility>

#include "base/fail.hpp"

namespace stridepack::wire {

using exchange::SharedSegment;
using std::int64_t;

struct alignas(exchange::apart_bytes) Pipe::Flags {
  std::atomic<bool> attached;
  std::atomic<bool> closed;
};

namespace {

int64_t pipe_bytes() { return exchange::apart_bytes + Pipe::shape.bytes(); }

}  // namespace

Pipe::Pipe(SharedSegment segment)
    : segment_(std::move(segment)), ring_(segment_.data() + sizeof(Flags), shape) {}

std::unique_ptr<Pipe> Pipe::create(int64_t pipes_in_use) {
  if (pipes_in_use >= exchange::max_shared_bytes() / pipe_bytes()) return nullptr;
  SharedSegment segment = SharedSegment::create(pipe_bytes());
  return segment ? std::make_unique<Pipe>(std::move(segment)) : nullptr;
}

std::unique_ptr<Pipe> Pipe::attach(const exchange::SegmentName& name) {
  if (name.bytes != pipe_bytes() || exchange::max_shared_bytes() == 0) return nullptr;
  SharedSegment segment = SharedSegment::attach(name);
  if (!segment) return nullptr;
  auto pipe = std::make_unique<Pipe>(std::move(segment));
  pipe->flags().attached = true;
  return pipe;
}

Pipe::Flags& Pipe::flags() const { return *reinterpret_cast<Flags*>(segment_.data()); }
bool Pipe::attached() const { return flags().attached; }
void Pipe::close() { flags().closed = true; }

bool Pipe::admits(int tag, bool at_once) {
  if (!attached() || flags().closed) return false;
  if (tag == tag_) return !at_once || back(reserved_) != nullptr;
  return passed_ == reserved_ && ring_.drained();
}

int64_t Pipe::reserve(int tag, int64_t fragments) {
  tag_ = tag;
  return std::exchange(reserved_, reserved_ + fragments);
}

std::byte* Pipe::back(int64_t fragment) {
  return fragment == passed_ && ring_.has_room() ? ring_.back().data() : nullptr;
}

void Pipe::push(int64_t bytes) {
  ring_.push(bytes);
  ++passed_;
}

std::optional<std::span<std::byte>> Pipe::front(int64_t fragment) {
  const bool closed = flags().closed;
  while (passed_ < fragment && ring_.front()) pop();
  const auto found = passed_ == fragment ? ring_.front() : std::nullopt;
  if (passed_ > fragment || (closed && !found)) {
    detail::fail(ErrorCode::mismatch, "the sender did not finish the message");
  }
  return found;
}

void Pipe::pop() {
  ring_.pop();
  ++passed_;
}

}  // namespace stridepack::wire
