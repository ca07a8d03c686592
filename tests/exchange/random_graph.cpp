#include "exchange/random_graph.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "stridepack/constructors.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

/// `elements` is 0, or a multiple of 20.
RandomGraph::End random_end(Random& random, int64_t elements, int64_t first, bool may_repeat) {
  RandomGraph::End end;
  std::vector<int64_t>& indices = end.indices;
  indices.resize(elements);
  std::iota(indices.begin(), indices.end(), 0);
  const int64_t rows = elements / 20;
  switch (elements == 0 ? 0 : random.between(0, 4)) {
    case 0:
      end.type = float64;
      end.count = elements;
      break;
    case 1:
      end.type = vector(elements, 1, 2, float64);
      for (int64_t& index : indices) index *= 2;
      break;
    case 2:
      end.type = resized(0, 23 * 8, contiguous(20, float64));
      end.count = rows;
      for (int64_t& index : indices) index = index / 20 * 23 + index % 20;
      break;
    case 3:
      end.type = resized(0, 8, vector(rows, 1, 20, float64));
      end.count = 20;
      for (int64_t& index : indices) index = index % rows * 20 + index / rows;
      break;
    default:
      random.shuffle(indices);
      for (int64_t& index : indices) index /= may_repeat ? 3 : 1;
      end.type = indexed_block(1, indices, float64);
  }
  for (int64_t& index : indices) index += first;
  end.offset_bytes = 8 * first;
  return end;
}

int64_t limit(const RandomGraph::End& end) {
  return end.indices.empty() ? 0 : std::ranges::max(end.indices) + 1;
}

double value(int step, int rank, int array, int64_t index) {
  return 1.0 / static_cast<double>(3 + step + 17 * rank + 5 * array) + 0.1 * double(index);
}

}  // namespace

RandomGraph::RandomGraph(std::uint64_t seed, int ranks, int arrays) {
  Random random(seed);
  const auto below = [&](int bound) { return static_cast<int>(random.between(0, bound - 1)); };
  const auto longest = random.pick<int64_t>({200, 2400, 9000, 44'000});
  for (int64_t i = random.between(ranks, 4 * ranks); i > 0; --i) {
    const auto elements = random.pick<int64_t>({0, 20, 20, 200, longest / 40 * 20, longest});
    Edge& edge = edges_.emplace_back();
    edge.tag = below(3);
    edge.from = random_end(random, elements, random.between(0, 50), true);
    edge.from.rank = below(ranks);
    edge.from.array = below(arrays);
    length_ = std::max(length_, limit(edge.from));
  }
  const int64_t first_written = random.one_in(4) ? 0 : length_;
  std::map<std::pair<int, int>, int64_t> written;
  for (Edge& edge : edges_) {
    const std::pair place = {below(ranks), below(arrays)};
    int64_t& next = written.try_emplace(place, first_written).first->second;
    edge.to = random_end(random, std::ssize(edge.from.indices), next, false);
    std::tie(edge.to.rank, edge.to.array) = place;
    next = std::max(next, limit(edge.to));
    length_ = std::max(length_, next);
  }
}

void RandomGraph::fill(std::span<double> values, int step, int rank, int array) const {
  for (int64_t i = 0; i < length_; ++i) values[i] = value(step, rank, array, i);
}

std::vector<double> RandomGraph::after(int step, int rank, int array, bool accumulates) const {
  std::vector<double> values(length_);
  fill(values, step, rank, array);
  std::vector<const Edge*> order;
  order.reserve(edges_.size());
  for (const Edge& edge : edges_) order.push_back(&edge);
  std::ranges::stable_sort(order, {}, [&](const Edge* edge) {
    return std::pair(edge->to.rank == rank ? -1 : edge->to.rank, edge->tag);
  });
  for (const Edge* edge : order) {
    const End& read = accumulates ? edge->to : edge->from;
    const End& written = accumulates ? edge->from : edge->to;
    if (written.rank != rank || written.array != array) continue;
    for (std::size_t i = 0; i < read.indices.size(); ++i) {
      double& element = values[written.indices[i]];
      element = (accumulates ? element : 0) + value(step, read.rank, read.array, read.indices[i]);
    }
  }
  return values;
}

}  // namespace stridepack::support
