// The group "lists": particles that move to the other rank, by lists that are used once.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include "pair.hpp"
#include "solver_groups.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::benchmarks {
namespace {

/// Where the particles that arrive are put.
enum class Arrival : std::uint8_t { appended, probed, in_holes };

/// One particle in 16 leaves on each step. The lists take turns, as if they were fresh.
template <int doubles>
class Migration {
 public:
  Migration(const PairRace& race, int count, Arrival arrival)
      : peer_(race.peer()),
        count_(count),
        arrival_(arrival),
        particles_(17 * count),
        outgoing_(count),
        incoming_(count) {
    std::vector<int> all(16 * count);
    std::iota(all.begin(), all.end(), 0);
    std::mt19937 random(count);
    for (std::vector<int>& list : lists_) {
      std::ranges::sample(all, std::back_inserter(list), count, random);
    }
  }

  void by_hand() {
    const std::vector<int>& list = next_list();
    for (int i = 0; i < count_; ++i) outgoing_[i] = particles_[list[i]];
    Particle* const to = arrival_ == Arrival::in_holes ? incoming_.data() : end().data();
    exchange(outgoing_.data(), doubles * count_, MPI_DOUBLE, to);
    if (arrival_ != Arrival::in_holes) return;
    for (int i = 0; i < count_; ++i) particles_[list[i]] = incoming_[i];
  }

  void by_datatype() {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_indexed_block(count_, 1, next_list().data(), handle_.get(), &type);
    MPI_Type_commit(&type);
    if (arrival_ == Arrival::in_holes) {
      MPI_Sendrecv_replace(particles_.data(), 1, type, peer_, 0, peer_, 0, comm, MPI_STATUS_IGNORE);
    } else {
      exchange(particles_.data(), 1, type, end().data());
    }
    MPI_Type_free(&type);
  }

  void by_stridepack() {
    const Datatype leaving = indexed_block(1, next_list(), particle_);
    if (arrival_ == Arrival::probed) {
      mpi::Request sending = mpi::isend(leaving, 1, particles_, peer_, 0, comm);
      const std::int64_t count = mpi::probe(particle_, peer_, 0, comm).counts.items;
      mpi::recv(particle_, count, end(), peer_, 0, comm);
      sending.wait();
    } else if (arrival_ == Arrival::appended) {
      mpi::sendrecv(leaving, 1, particles_, peer_, 0, particle_, count_, end(), peer_, 0, comm);
    } else {
      mpi::sendrecv(leaving, 1, particles_, peer_, 0, leaving, 1, particles_, peer_, 0, comm);
    }
  }

  Contestant checked(const char* name, void (Migration::*step)()) {
    for (int i = 0; i < std::ssize(particles_); ++i) particles_[i].fill(2 * i + 1 - peer_);
    (this->*step)();
    for (int i = 0; const int index : lists_[steps_ % lists_.size()]) {
      const Particle& got = arrival_ == Arrival::in_holes ? particles_[index] : end()[i++];
      if (std::ranges::count(got, 2 * index + peer_) == doubles) continue;
      throw std::runtime_error(std::string(name) + " delivers other particles");
    }
    return {name, [this, step] { (this->*step)(); }};
  }

 private:
  using Particle = std::array<double, doubles>;

  const std::vector<int>& next_list() { return lists_[++steps_ % lists_.size()]; }
  std::span<Particle> end() { return std::span(particles_).last(count_); }

  void exchange(const void* from, int count, MPI_Datatype type, Particle* to) const {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(from, count, type, peer_, 0, comm, &request);
    int arriving = doubles * count_;
    if (arrival_ == Arrival::probed) {
      MPI_Status status;
      MPI_Probe(peer_, 0, comm, &status);
      MPI_Get_count(&status, MPI_DOUBLE, &arriving);
    }
    MPI_Recv(to, arriving, MPI_DOUBLE, peer_, 0, comm, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }

  MPI_Comm comm = MPI_COMM_WORLD;
  int peer_;
  int count_;
  Arrival arrival_;
  std::vector<Particle> particles_;
  std::vector<Particle> outgoing_;
  std::vector<Particle> incoming_;
  std::array<std::vector<int>, 8> lists_;
  std::size_t steps_ = 0;
  Datatype particle_ = contiguous(doubles, float64);
  mpi::Type handle_ = mpi::export_type(particle_);
};

template <int doubles>
void add_migration(const std::string& family, Arrival arrival, int count) {
  const std::string row = std::to_string(count) + "_of_" + std::to_string(8 * doubles) + "B";
  add_pair_race("lists/" + family + "/" + row, [=](const PairRace& race) {
    using Steps = Migration<doubles>;
    Steps migration(race, count, arrival);
    race.note("bytes", 8 * doubles * count);
    race.run({migration.checked("hand", &Steps::by_hand),
              migration.checked("typed", &Steps::by_datatype),
              migration.checked("stridepack", &Steps::by_stridepack)});
  });
}

}  // namespace

void add_list_races() {
  for (const auto& [family, arrival] : {std::pair("appended", Arrival::appended),
                                        {"probed", Arrival::probed},
                                        {"in_holes", Arrival::in_holes}}) {
    add_migration<4>(family, arrival, 100);
    add_migration<3>(family, arrival, 1000);
    add_migration<4>(family, arrival, 1000);
    add_migration<11>(family, arrival, 1000);
    add_migration<4>(family, arrival, 30000);
  }
}

}  // namespace stridepack::benchmarks
