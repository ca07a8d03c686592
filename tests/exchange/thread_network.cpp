#include "exchange/thread_network.hpp"

#include <gtest/gtest.h>

#include <barrier>
#include <deque>
#include <mutex>
#include <thread>
#include <tuple>

#include "stridepack/stridepack.hpp"

namespace stridepack::support {
namespace {

constexpr std::int64_t max_eager_send_bytes = 4096;

/// One end of a message.
struct Posting {
  Datatype type;
  std::int64_t count = 0;
  std::byte* origin = nullptr;
  std::vector<std::byte> eager;
  bool finished = false;
};

/// What the ranks of one network share.
struct World {
  using Queue = std::deque<std::shared_ptr<Posting>>;
  struct Queues {
    Queue sends;
    Queue receives;
  };

  explicit World(int ranks) : turn(ranks), letters(ranks) {}

  std::barrier<> turn;
  std::vector<std::map<int, std::string>> letters;
  std::mutex mutex;
  std::map<std::tuple<int, int, int>, Queues> unmatched;  ///< By source, destination and tag.
};

void deliver(World::Queues& queues) {
  if (queues.sends.empty() || queues.receives.empty()) return;
  Posting& from = *queues.sends.front();
  Posting& to = *queues.receives.front();
  std::vector<std::byte> bytes = std::move(from.eager);
  if (!from.finished) {
    bytes.resize(packed_size(from.type, from.count));
    pack(from.type, from.count, unchecked(from.origin), bytes);
  }
  EXPECT_EQ(unpack(to.type, to.count, bytes, unchecked(to.origin)), std::ssize(bytes));
  from.finished = to.finished = true;
  queues.sends.pop_front();
  queues.receives.pop_front();
}

class ThreadTransfer : public exchange::Transfer {
 public:
  ThreadTransfer(World& world, int rank, int peer, int tag, Posting layout)
      : world_(world), layout_(std::move(layout)) {
    const std::scoped_lock lock(world_.mutex);
    out_ = &world_.unmatched[{rank, peer, tag}];
    in_ = &world_.unmatched[{peer, rank, tag}];
  }
  ~ThreadTransfer() override { EXPECT_TRUE(ThreadTransfer::test()); }

  void send(const std::byte* origin) override {
    const std::scoped_lock lock(world_.mutex);
    post(out_->sends, const_cast<std::byte*>(origin));
    if (const auto bytes = packed_size(last_->type, last_->count); bytes <= max_eager_send_bytes) {
      last_->eager.resize(bytes);
      pack(last_->type, last_->count, unchecked(origin), last_->eager);
      last_->finished = true;
    }
    deliver(*out_);
  }

  void receive(std::byte* origin) override {
    const std::scoped_lock lock(world_.mutex);
    post(in_->receives, origin);
    deliver(*in_);
  }

  bool test() override {
    const std::scoped_lock lock(world_.mutex);
    return !last_ || last_->finished;
  }

  bool cancel() override {
    const std::scoped_lock lock(world_.mutex);
    last_->finished = true;
    return std::erase(in_->receives, last_) != 0;
  }

 private:
  void post(World::Queue& queue, std::byte* origin) {
    EXPECT_TRUE(!last_ || last_->finished);
    last_ = queue.emplace_back(std::make_shared<Posting>(layout_));
    last_->origin = origin;
  }

  World& world_;
  Posting layout_;
  World::Queues* out_;
  World::Queues* in_;
  std::shared_ptr<Posting> last_;
};

class ThreadNetwork : public exchange::Network {
 public:
  ThreadNetwork(World& world, int rank) : world_(world), rank_(rank) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(world_.letters.size()); }

  std::vector<std::string> all_gather(const std::string& own) override {
    std::map<int, std::string> copies;
    for (int peer = 0; peer < size(); ++peer) copies[peer] = own;
    std::vector<std::string> all(size());
    for (const auto& [peer, letter] : all_to_all(copies)) all[peer] = letter;
    return all;
  }

  std::map<int, std::string> all_to_all(const std::map<int, std::string>& letters) override {
    world_.letters[rank_] = letters;
    world_.turn.arrive_and_wait();
    std::map<int, std::string> arrived;
    for (int peer = 0; peer < size(); ++peer) {
      const auto& theirs = world_.letters[peer];
      if (theirs.contains(rank_) && !theirs.at(rank_).empty()) arrived[peer] = theirs.at(rank_);
    }
    world_.turn.arrive_and_wait();
    return arrived;
  }

  std::unique_ptr<exchange::Transfer> open(int peer, int tag, const Datatype& type,
                                           std::int64_t count) override {
    if (type.size() > 1 && mean_block_bytes(type, count) < 32) return nullptr;
    return std::make_unique<ThreadTransfer>(world_, rank_, peer, tag,
                                            Posting{type, count, nullptr, {}});
  }

 private:
  World& world_;
  int rank_;
};

}  // namespace

void on_threads(int ranks, const std::function<void(int, const NetworkMaker&)>& body) {
  std::mutex mutex;
  std::map<int, World> worlds;
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      int made = 0;
      body(rank, [&] {
        const std::scoped_lock lock(mutex);
        return std::make_unique<ThreadNetwork>(worlds.try_emplace(made++, ranks).first->second,
                                               rank);
      });
    });
  }
  threads.clear();
  for (const auto& [number, world] : worlds) {
    for (const auto& [address, queues] : world.unmatched) {
      EXPECT_EQ(queues.sends.size() + queues.receives.size(), 0) << "tag " << std::get<2>(address);
    }
  }
}

void close_and_settle(exchange::Executor& executor) {
  executor.leave();
  while (!executor.settle()) std::this_thread::yield();
}

}  // namespace stridepack::support
