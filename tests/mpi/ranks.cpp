#include "mpi/ranks.hpp"

#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <stdexcept>

#include "stridepack/constructors.hpp"

namespace stridepack::support {
namespace {

constexpr std::int64_t mib = 1 << 20;

std::vector<MPI_Comm> open_duplicates;

void show(const void* buffer, int count, MPI_Datatype type) {
  if (!tamper || type != MPI_BYTE) return;
  tamper(std::span(static_cast<std::byte*>(const_cast<void*>(buffer)), count));
}

}  // namespace

std::function<void(std::span<std::byte>)> tamper;
std::function<void(std::span<const std::byte>)> after_send;
int open_communicators() { return static_cast<int>(open_duplicates.size()); }

bool refuse_segments = false;
bool hide_segments = false;
int last_segment = -1;
thread_local std::int64_t started_sends = 0;
thread_local std::int64_t allocations = 0;
thread_local std::int64_t allocated_bytes = 0;
thread_local std::int64_t failing_allocation = 0;

Ranks::Ranks() {
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  peer = rank ^ 1;
  first = rank < peer;
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
}

Ranks::~Ranks() { MPI_Comm_free(&comm); }

void Ranks::TearDown() {
  tamper = nullptr;
  refuse_segments = hide_segments = false;
  MPI_Barrier(MPI_COMM_WORLD);
  for (MPI_Comm each : open_duplicates) {
    int stray = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, each, &stray, MPI_STATUS_IGNORE);
    EXPECT_EQ(stray, 0);
  }
}

Items::Items(const Datatype& of, std::int64_t items, std::uint64_t seed)
    : type(of), count(items), oracle_(of, items) {
  bytes = Random(seed).bytes(oracle_.high() - oracle_.low());
}

std::vector<std::byte> Items::after(std::span<const std::byte> message) const {
  std::vector<std::byte> result = bytes;
  oracle_.unpack(message, address(result.data(), -oracle_.low()));
  return result;
}

std::vector<Datatype> layouts(std::int64_t doubles) {
  return {vector(doubles, 1, 3, float64), vector(doubles / 256, 256, 300, float64),
          hindexed({doubles}, {40}, float64)};
}

HugeMessage::HugeMessage()
    : source(Random(1).bytes(mib + 24)), repeated(hvector(2049, std::ssize(source), 0, byte)) {
  const std::int64_t mapped = (repeated.size() / mib + 1) * mib;
  const int pages = memfd_create("pages", 0);
  void* const start = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  bool mapping = ftruncate(pages, mib) == 0 && start != MAP_FAILED;
  for (std::int64_t at = 0; mapping && at < mapped; at += mib) {
    mapping = mmap(address(start, at), mib, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_FIXED | MAP_POPULATE, pages, 0) != MAP_FAILED;
  }
  close(pages);
  if (!mapping) throw std::runtime_error("cannot map the destination");
  destination = std::span(static_cast<std::byte*>(start), repeated.size());
}

HugeMessage::~HugeMessage() { munmap(destination.data(), (destination.size() / mib + 1) * mib); }

bool HugeMessage::arrived() const {
  return std::ranges::equal(destination.last(mib), std::span(source).last(mib));
}

}  // namespace stridepack::support

using namespace stridepack::support;

extern "C" {

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  show(buf, count, datatype);
  ++started_sends;
  const int result = PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
  if (after_send && datatype == MPI_BYTE)
    after_send(std::span(static_cast<const std::byte*>(buf), count));
  return result;
}

int MPI_Issend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request* request) {
  show(buf, count, datatype);
  return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

int shmget(key_t key, std::size_t size, int shmflg) noexcept {
  if (refuse_segments) return -1;
  return last_segment = static_cast<int>(syscall(SYS_shmget, key, size, shmflg));
}

int shmctl(int shmid, int cmd, shmid_ds* buf) noexcept {
  if (hide_segments && cmd == IPC_STAT) return -1;
  return static_cast<int>(syscall(SYS_shmctl, shmid, cmd, buf));
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* newcomm) {
  const int result = PMPI_Comm_dup(comm, newcomm);
  open_duplicates.push_back(*newcomm);
  return result;
}

int MPI_Comm_free(MPI_Comm* comm) {
  std::erase(open_duplicates, *comm);
  return PMPI_Comm_free(comm);
}
}

// A sanitizer defines every form itself, so the array forms do not go through the plain ones.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  if (++allocations == failing_allocation) return nullptr;
  allocated_bytes += static_cast<std::int64_t>(bytes);
  return std::malloc(bytes);
}
void* operator new(std::size_t bytes) {
  if (void* const memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void* operator new[](std::size_t bytes) { return operator new(bytes); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete[](void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
