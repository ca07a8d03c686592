#include "mpi/exchange/host_network.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/pieces.hpp"
#include "exchange/backoff.hpp"
#include "mpi/communicator.hpp"
#include "mpi/messages/operation.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/explain.hpp"

namespace stridepack::mpi {
namespace {

using std::int64_t;

/// What Open MPI sends without a handshake, less its headers: between ranks of a machine, and over
/// TCP.
constexpr int64_t near_eager_bytes = 4000;
constexpr int64_t far_eager_bytes = 65000;

/// A message a little longer than that arrives sooner in parts. Set by halos on a Zen 5.
int64_t count_parts(int64_t bytes, bool near) {
  if (!host_is_open_mpi) return 1;
  if (near && bytes <= 2 * near_eager_bytes)
    return std::max<int64_t>(1, detail::divide_up(bytes, near_eager_bytes));
  return bytes <= 4 * far_eager_bytes ? detail::divide_up(bytes, far_eager_bytes) : 1;
}

bool has_finished(MPI_Request& request) {
  int finished = 1;
  if (request != MPI_REQUEST_NULL) STRIDEPACK_CALL(Test, &request, &finished, MPI_STATUS_IGNORE);
  return finished != 0;
}

/// Unlike MPICH's own waits, it lets other ranks have the core.
void wait_for(MPI_Request& request) {
  exchange::wait_until([&] { return has_finished(request); });
}

class HostTransfer : public exchange::Transfer {
 public:
  /// Throws `limit` if the host can't be given the type.
  HostTransfer(MPI_Comm comm, int peer, int tag, const Datatype& type, int64_t count)
      : comm_(comm), peer_(peer), tag_(tag) {
    const int64_t bytes = packed_size(type, count);
    if (bytes <= INT_MAX && (bytes == 0 || mean_block_bytes(type, count) == bytes)) {
      offset_bytes_ = type.true_lb();
      count_ = static_cast<int>(bytes);
    } else {
      exported_ = export_type(contiguous(count, type));
      handle_ = exported_.get();
    }
  }

  /// Between the ranks of one machine, Open MPI fills one block two to three times as fast through
  /// its pipeline as by a single copy, on a Zen 5. It takes the pipeline for a layout with a gap.
  /// Messages fit exactly, so the last byte of this one is never used.
  void prefer_pipeline() {
    if (handle_ != MPI_PACKED || count_ <= StagingPolicy::small_message_bytes) return;
    gapped_ = export_type(hindexed({count_, 1}, {0, count_ + int64_t{1}}, byte));
  }

  void send(const std::byte* origin) override {
    STRIDEPACK_CALL(Isend, detail::displaced(origin, offset_bytes_), count_, handle_, peer_, tag_,
                    comm_, operation_.as_send());
  }

  void receive(std::byte* origin) override {
    const bool gapped = gapped_.get() != MPI_DATATYPE_NULL;
    STRIDEPACK_CALL(Irecv, detail::displaced(origin, offset_bytes_), gapped ? 1 : count_,
                    gapped ? gapped_.get() : handle_, peer_, tag_, comm_, operation_.as_receive());
  }

  bool test() override { return has_finished(operation_.request); }

  bool cancel() override {
    MPI_Status status;
    int cancelled = 0;
    STRIDEPACK_CALL(Cancel, &operation_.request);
    STRIDEPACK_CALL(Wait, &operation_.request, &status);
    STRIDEPACK_CALL(Test_cancelled, &status, &cancelled);
    return cancelled != 0;
  }

 private:
  MPI_Comm comm_;
  int peer_;
  int tag_;
  int64_t offset_bytes_ = 0;
  int count_ = 1;
  MPI_Datatype handle_ = MPI_PACKED;  ///< This matches any type at the other end.
  Type exported_;
  Type gapped_;
  Operation operation_;
};

/// One block, as several messages that follow each other.
class SplitTransfer : public exchange::Transfer {
 public:
  struct Part {
    int64_t offset_bytes;
    std::unique_ptr<Transfer> transfer;
  };

  explicit SplitTransfer(std::vector<Part> parts) : parts_(std::move(parts)) {}

  void send(const std::byte* origin) override {
    for (const Part& part : parts_) part.transfer->send(origin + part.offset_bytes);
  }

  void receive(std::byte* origin) override {
    origin_ = origin;
    for (const Part& part : parts_) part.transfer->receive(origin + part.offset_bytes);
  }

  bool test() override {
    return std::ranges::all_of(parts_, [](const Part& part) { return part.transfer->test(); });
  }

  /// From the last, so that no part takes another's message. If one has come, the rest are coming.
  bool cancel() override {
    auto part = parts_.end();
    while (part != parts_.begin() && !part[-1].transfer->test() && part[-1].transfer->cancel())
      --part;
    if (part == parts_.begin()) return true;
    for (; part != parts_.end(); ++part) part->transfer->receive(origin_ + part->offset_bytes);
    exchange::wait_until([&] { return test(); });
    return false;
  }

 private:
  std::vector<Part> parts_;
  std::byte* origin_ = nullptr;
};

class HostNetwork final : public exchange::Network {
 public:
  explicit HostNetwork(MPI_Comm comm) : comm_(comm) {
    if (comm_.is_inter()) {
      detail::fail(ErrorCode::invalid_argument, "an exchange or a file needs an intracommunicator");
    }
    if (!host_is_open_mpi) return;
    std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
    int length = 0;
    MPI_Get_processor_name(name.data(), &length);
    std::ranges::transform(all_gather(name.data()), std::back_inserter(machines_),
                           std::hash<std::string>());
  }

  [[nodiscard]] int rank() const override { return comm_.rank(); }
  [[nodiscard]] int size() const override { return comm_.peers(); }

  std::vector<std::string> all_gather(const std::string& own) override {
    require_running();
    std::vector<int64_t> lengths(size(), std::ssize(own));
    MPI_Request request = MPI_REQUEST_NULL;
    STRIDEPACK_CALL(Iallgather, MPI_IN_PLACE, 0, MPI_INT64_T, lengths.data(), 1, MPI_INT64_T,
                    comm_.get(), &request);
    wait_for(request);
    std::vector<std::string> all(size());
    const int64_t total = std::reduce(lengths.begin(), lengths.end());
    if (total == 0) return all;
    if (total > INT_MAX) detail::fail(ErrorCode::limit, "the ranks would gather {} bytes", total);

    const std::vector<int> counts(lengths.begin(), lengths.end());
    std::vector<int> starts(size());
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    std::string joined(total, '\0');
    STRIDEPACK_CALL(Iallgatherv, own.data(), counts[rank()], MPI_BYTE, joined.data(), counts.data(),
                    starts.data(), MPI_BYTE, comm_.get(), &request);
    wait_for(request);
    for (int i = 0; i < size(); ++i) all[i] = joined.substr(starts[i], counts[i]);
    return all;
  }

  std::map<int, std::string> all_to_all(const std::map<int, std::string>& letters) override {
    std::vector<int64_t> sent(size());
    std::vector<int64_t> coming(size());
    for (const auto& [peer, letter] : letters) sent[peer] = std::ssize(letter);
    MPI_Request request = MPI_REQUEST_NULL;
    STRIDEPACK_CALL(Ialltoall, sent.data(), 1, MPI_INT64_T, coming.data(), 1, MPI_INT64_T,
                    comm_.get(), &request);
    wait_for(request);

    std::map<int, std::string> arrived;
    std::vector<std::unique_ptr<exchange::Transfer>> transfers;
    const auto transfer = [&](int peer, int64_t bytes) {
      return transfers.emplace_back(open(peer, 0, byte, bytes)).get();
    };
    for (int peer = 0; peer < size(); ++peer) {
      if (coming[peer] == 0) continue;
      std::string& letter = arrived[peer] = std::string(coming[peer], '\0');
      transfer(peer, coming[peer])->receive(reinterpret_cast<std::byte*>(letter.data()));
    }
    for (const auto& [peer, letter] : letters) {
      if (letter.empty()) continue;
      transfer(peer, sent[peer])->send(reinterpret_cast<const std::byte*>(letter.data()));
    }
    for (const auto& each : transfers) exchange::wait_until([&] { return each->test(); });
    return arrived;
  }

  std::unique_ptr<exchange::Transfer> open(int peer, int tag, const Datatype& type,
                                           int64_t count) override {
    comm_.require_address(peer, tag);
    const int64_t bytes = packed_size(type, count);
    const int64_t block_bytes = bytes == 0 ? 0 : mean_block_bytes(type, count);
    const bool near = !machines_.empty() && machines_[peer] == machines_[rank()];
    const auto whole = [&](const Datatype& items, int64_t length) {
      auto transfer = std::make_unique<HostTransfer>(comm_.get(), peer, tag, items, length);
      if (near) transfer->prefer_pipeline();
      return transfer;
    };
    if (const int64_t parts = count_parts(bytes, near); parts > 1) {
      if (block_bytes != bytes) return nullptr;
      std::vector<SplitTransfer::Part> list;
      for (const auto [at, length] : detail::Pieces(0, bytes, detail::divide_up(bytes, parts))) {
        list.push_back({type.true_lb() + at, whole(byte, length)});
      }
      return std::make_unique<SplitTransfer>(std::move(list));
    }
    try {
      return StagingPolicy().suits_host(bytes, block_bytes) ? whole(type, count) : nullptr;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::limit) throw;
      return nullptr;
    }
  }

 private:
  Communicator comm_;
  std::vector<std::size_t> machines_;  ///< Under Open MPI, a hash of each rank's name for its own.
};

}  // namespace

std::unique_ptr<exchange::Network> network_of(MPI_Comm comm) {
  return std::make_unique<HostNetwork>(comm);
}

std::vector<exchange::Dimension> grid_of(MPI_Comm comm) {
  int topology = MPI_UNDEFINED;
  STRIDEPACK_CALL(Topo_test, comm, &topology);
  if (topology != MPI_CART) {
    detail::fail(ErrorCode::invalid_argument, "a halo needs a communicator from MPI_Cart_create");
  }
  int dimensions = 0;
  STRIDEPACK_CALL(Cartdim_get, comm, &dimensions);
  std::vector<int> ranks(dimensions);
  std::vector<int> periodic(dimensions);
  std::vector<int> coordinates(dimensions);
  STRIDEPACK_CALL(Cart_get, comm, dimensions, ranks.data(), periodic.data(), coordinates.data());
  std::vector<exchange::Dimension> grid(dimensions);
  for (int i = 0; i < dimensions; ++i) grid[i] = {ranks[i], periodic[i] != 0};
  return grid;
}

}  // namespace stridepack::mpi
