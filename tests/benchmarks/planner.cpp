// The group "planner": one rank's planning, in a job of simulated ranks.
#include <algorithm>
#include <functional>

#include "exchange/geometry/halo.hpp"
#include "exchange/geometry/redistribution.hpp"
#include "pair.hpp"
#include "solver_groups.hpp"
#include "stridepack/error.hpp"

namespace stridepack::benchmarks {
namespace {

using exchange::Network;
using exchange::ViewPlan;
using std::int64_t;

/// What each rank gives to each gather.
using Transcript = std::vector<std::vector<std::string>>;

/// Alone, it adds its part of each gather to a transcript. As one of many it reads the others'
/// parts there, where a gather that tells of no failure is empty.
class SimulatedRank final : public Network {
 public:
  SimulatedRank(Transcript& transcript, int rank, int size)
      : transcript_(transcript), rank_(rank), size_(size) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  std::vector<std::string> all_gather(const std::string& own) override {
    if (own.empty()) return std::vector<std::string>(size_);
    if (size_ > 1) return transcript_.at(gathers_++);
    transcript_.resize(std::max(transcript_.size(), gathers_ + 1));
    transcript_[gathers_++].push_back(own);
    return {own};
  }
  std::map<int, std::string> all_to_all(const std::map<int, std::string>& /*letters*/) override {
    return {};
  }
  std::unique_ptr<exchange::Transfer> open(int /*peer*/, int /*tag*/, const Datatype& /*type*/,
                                           int64_t /*count*/) override {
    return nullptr;
  }

 private:
  Transcript& transcript_;
  int rank_;
  int size_;
  std::size_t gathers_ = 0;
};

/// A grid of `a` by `b` by `c` ranks.
struct Job {
  int a;
  int b;
  int c;
};

using Planner = std::function<ViewPlan(Network&, const Job&, int rank)>;

View unallocated(const Shape& shape, int64_t field = 0) {
  return {unchecked(nullptr),
          Layout::in_bytes(Dtype::float64, shape, {8 * shape[1] * shape[2], 8 * shape[2], 8},
                           field << 48)};
}

ViewPlan plan_fields(Network& network, const Job& job, int /*rank*/) {
  std::vector<stridepack::Field> fields;
  while (fields.size() < 5) fields.emplace_back(unallocated({36, 36, 36}, std::ssize(fields)));
  const auto [a, b, c] = network.size() == 1 ? Job{1, 1, 1} : job;
  const bool wraps = network.size() > 1;
  return exchange::plan_halo(network, {{a, wraps}, {b, wraps}, {c, wraps}}, fields, {.width = 2});
}

/// From bricks of 32 cells a side to what `wanted` gives: an origin and a shape.
Planner from_bricks(std::pair<Shape, Shape> (*wanted)(const Job&, int64_t rank)) {
  return [wanted](Network& network, const Job& job, int rank) {
    const Shape origin = {rank / job.c / job.b * 32, rank / job.c % job.b * 32, rank % job.c * 32};
    const auto [start, shape] = wanted(job, rank);
    return exchange::plan_redistribution(network, unallocated({32, 32, 32}), origin,
                                         unallocated(shape), start, Overflow::saturate);
  };
}

std::pair<Shape, Shape> pencil(const Job& job, int64_t rank) {
  const int64_t across = 32 * job.b / 4;
  const int64_t thickness = 32 * 8 / job.c;
  return {{rank / across * thickness, rank % across * 4, 0}, {thickness, 4, 32 * job.c}};
}

std::pair<Shape, Shape> everything_on_one(const Job& job, int64_t rank) {
  return {{0, 0, 0}, {rank == 0 ? 32 * job.a : 0, 32 * job.b, 32 * job.c}};
}

/// From slabs across one axis to slabs across the next, where every rank has cells for every other.
ViewPlan plan_all_to_all(Network& network, const Job& job, int rank) {
  const int ranks = job.a * job.b * job.c;
  return exchange::plan_redistribution(network, unallocated({2, 2 * ranks, 8}), {2 * rank, 0, 0},
                                       unallocated({2 * ranks, 2, 8}), {0, 2 * rank, 0},
                                       Overflow::saturate);
}

void add_planner(const std::string& name, const Planner& planner) {
  const auto body = [planner](Race& race) {
    const Job job = race.timed() ? Job{125, 25, 32} : Job{2, 3, 8};
    const int ranks = job.a * job.b * job.c;
    Transcript transcript;
    for (int rank = 0; rank < ranks; ++rank) try {
        SimulatedRank alone(transcript, 0, 1);
        planner(alone, job, rank);
      } catch (const Error&) {
        continue;  // Alone, it lacks the cells that it wants. It has said its part by then.
      }
    const auto plan = [&] {
      SimulatedRank first(transcript, 0, ranks);
      return planner(first, job, 0);
    };
    race.note("ranks", ranks);
    race.note("pieces", static_cast<double>(plan().pieces.receives.size()));
    race.run({{"stridepack", plan}});
  };
  add_race("planner/plan/" + name, body, 3);
}

}  // namespace

void add_planner_races() {
  add_planner("halo_of_5_fields", plan_fields);
  add_planner("bricks_to_pencils", from_bricks(pencil));
  add_planner("gather", from_bricks(everything_on_one));
  add_planner("all_to_all", plan_all_to_all);
}

}  // namespace stridepack::benchmarks
