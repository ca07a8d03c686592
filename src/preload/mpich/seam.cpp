// MPICH's types are read through their envelopes. Those that it builds for itself have none, so
// only types that the program commits are taken.
#include "preload/seam.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "mpi/types/contents.hpp"
#include "preload/mpich/ucx.hpp"
#include "preload/raised.hpp"
#include "preload/self_test.hpp"
#include "preload/symbols.hpp"
#include "preload/types.hpp"

namespace stridepack::mpi::preload {
namespace {

using detail::fail;

constexpr std::array<std::string_view, 5> tested_releases = {"4.0", "4.1", "4.2", "4.3", "5.0"};

// What stridepack saves, at least, on a Zen 5. The number of blocks is not known without an import.
constexpr std::int64_t saving_ns_per_call = 50;
constexpr double saving_ns_per_byte = 0.01;
constexpr double saving_ns_per_entry = 1;

constinit int keyval = MPI_KEYVAL_INVALID;
std::int8_t (*host_create_generic)(const GenericOps*, void*, std::uint64_t*) = nullptr;
/// Then the host holds a lock while UCX calls back, so it can't be asked about a type there.
constinit bool threaded = false;
/// Set once UCX's callbacks have passed the test.
constinit bool serves_messages = false;
constinit void* context_on_trial = nullptr;
/// Whether this thread is in a commit of the program's, or of the test.
constinit thread_local bool committing = false;
/// A delete callback may still pack with a type, but must not get it taken again.
constinit thread_local bool freeing = false;

std::int8_t create_generic(const GenericOps* ops, void* context, std::uint64_t* result) {
  if (std::exchange(committing, false)) {
    if (!active) {
      host_ops = *ops;
      context_on_trial = context;
    } else if (serves_messages && *ops == host_ops) {
      ops = &serving_ops;
    }
  }
  return host_create_generic(ops, context, result);
}

/// The host calls this when the type is destroyed, which may be long after `MPI_Type_free`. It lets
/// go of its lock meanwhile, even in the middle of UCX's progress, so threads can't have it.
int forget(MPI_Datatype handle, int /*keyval*/, void* /*value*/, void* /*state*/) {
  known_types.erase(handle);
  return MPI_SUCCESS;
}

int copy_nothing(MPI_Datatype /*handle*/, int /*keyval*/, void* /*state*/, void* /*value*/,
                 void* /*copy*/, int* copied) {
  *copied = 0;
  return MPI_SUCCESS;
}

/// With threads, a type is instead erased when another with its handle is committed.
int free_type(MPI_Datatype* handle) {
  if (KnownType* const known = handle != nullptr ? known_types.find(*handle) : nullptr) {
    known->freed = true;
  }
  const Raised raised(freeing);
  return STRIDEPACK_HOST(Type_free)(handle);
}

/// False if the handle has been reused, which may be for a predefined type such as a Fortran kind.
/// It may instead have been freed only as a second reference, from `MPI_Type_get_contents`.
bool keep_type(MPI_Datatype handle, KnownType& known) {
  int found = known.freed ? 0 : 1;
  if (void* value = nullptr; threaded && !Envelope(handle).predefined()) {
    STRIDEPACK_CALL(Type_get_attr, handle, keyval, static_cast<void*>(&value), &found);
  }
  known.freed = found == 0;
  return found != 0;
}

void take_type(MPI_Datatype handle) noexcept try {
  if (KnownType* const known = known_types.find(handle)) {
    if (keep_type(handle, *known)) return;
    known_types.erase(handle);
  }
  if (!Envelope(handle).predefined()) STRIDEPACK_CALL(Type_set_attr, handle, keyval, nullptr);
  add_type(handle, threaded);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): it stays with the host
}

/// `call` may commit `*result`.
template <class Call>
int commit_by(const Call& call, const MPI_Datatype* result) {
  if (!active.load(std::memory_order_acquire) || result == nullptr) return call();
  const Raised raised(committing);
  const int status = call();
  if (status == MPI_SUCCESS && *result != MPI_DATATYPE_NULL) take_type(*result);
  return status;
}

int commit(MPI_Datatype* handle) {
  return commit_by([&] { return STRIDEPACK_HOST(Type_commit)(handle); }, handle);
}

int duplicate(MPI_Datatype original, MPI_Datatype* copy) {
  return commit_by([&] { return STRIDEPACK_HOST(Type_dup)(original, copy); },
                   find_unfreed(original) != nullptr ? copy : nullptr);
}

/// Packs the trial in two fragments, as UCX would.
SelfTest::Packed pack_through(const GenericOps& ops, const SelfTest& trial) {
  // `finish` releases a reference to the type, such as the one that its parent hands out.
  MPI_Datatype parent = MPI_DATATYPE_NULL;
  STRIDEPACK_CALL(Type_contiguous, 1, trial.type.get(), &parent);
  const Type owner(parent);
  int count = 0;
  MPI_Aint unused = 0;
  MPI_Datatype reference = MPI_DATATYPE_NULL;
  STRIDEPACK_CALL(Type_get_contents, parent, 1, 0, 1, &count, &unused, &reference);

  SelfTest::Packed packed{};
  void* const state = ops.start_pack(context_on_trial, trial.memory.data(), SelfTest::count);
  const std::size_t first = ops.pack(state, 0, packed.data(), 17);
  const std::size_t second = ops.pack(state, first, &packed[first], packed.size() - first);
  const bool as_expected = first == 14 && first + second == ops.packed_size(state);
  ops.finish(state);
  SelfTest::require(as_expected, "its fragments");
  return packed;
}

}  // namespace

void open_seam(std::string_view host_version) {
  std::string_view release =
      host_version.substr(0, std::min<std::size_t>(host_version.find('\n'), 60));
  release.remove_prefix(release.find_last_of(" \t") + 1);
  if (std::ranges::count(tested_releases, release.substr(0, release.find('.', 2))) == 0) {
    fail(ErrorCode::mpi, "MPICH {} is not one of 4.0 to 4.3 and 5.0, which have been tested",
         release);
  }
  const auto configured = [&](const char* option) {
    return host_version.find(option) != std::string_view::npos;
  };
  if ((configured("--enable-g ") || configured("--enable-g=")) && !configured("--enable-g=no")) {
    fail(ErrorCode::mpi, "this MPICH is a debug build");
  }
  // 4.1 has been tested only without UCX.
  if (!release.starts_with("4.1") && shim.find_function("ucp_dt_create_generic") != nullptr) {
    host_create_generic = replace("ucp_dt_create_generic", create_generic);
  }
}

void test_seam() {
  int level = MPI_THREAD_SINGLE;
  STRIDEPACK_CALL(Query_thread, &level);
  threaded = level == MPI_THREAD_MULTIPLE;
  STRIDEPACK_CALL(Type_create_keyval, copy_nothing, threaded ? MPI_TYPE_NULL_DELETE_FN : forget,
                  &keyval, nullptr);
  SelfTest trial;
  MPI_Datatype handle = trial.type.get();
  {
    const Raised raised(committing);
    STRIDEPACK_CALL(Type_commit, &handle);
  }
  take_type(handle);
  KnownType* const known = known_types.find(handle);
  SelfTest::require(known != nullptr, "its datatypes");
  known->compile();
  SelfTest::require(known->verdict(Direction::pack, SelfTest::count) == Outcome::served,
                    "its datatypes");
  if (context_on_trial != nullptr) {
    SelfTest::require(*static_cast<MPI_Datatype*>(context_on_trial) == handle,
                      "its callbacks for UCX");
    const SelfTest::Packed expected = trial.pack();
    SelfTest::require(pack_through(host_ops, trial) == expected, "its callbacks for UCX");
    active = true;
    const SelfTest::Packed served = pack_through(serving_ops, trial);
    active = false;
    SelfTest::require(served == expected, "its callbacks for UCX");
    serves_messages = true;
  }
  trial.type = Type();
  if (threaded) known_types.erase(handle);
  SelfTest::require(known_types.find(handle) == nullptr, "its attributes");
  hook("MPI_Type_commit", commit);
  hook("MPI_Type_dup", duplicate);
  if (threaded) hook("MPI_Type_free", free_type);
}

void close_seam() noexcept { STRIDEPACK_HOST(Type_free_keyval)(&keyval); }

const char* why_unseen(bool /*saw_contiguous*/) noexcept {
  return serves_messages
             ? "every message was contiguous, or MPICH moved it without UCX"
             : "this MPICH is 4.1 or does not use UCX, and no MPI_Pack or MPI_Unpack had gaps";
}

Survey survey(MPI_Datatype handle) {
  const Envelope envelope(handle);
  MPI_Count size = 0;
  STRIDEPACK_CALL(Type_size_x, handle, &size);
  if (size == 0) return {};
  const auto entries = static_cast<double>(envelope.entries());
  return {size, saving_ns_per_call,
          saving_ns_per_byte + saving_ns_per_entry * entries / static_cast<double>(size),
          2 * work_per_type + envelope.entries()};
}

std::optional<Imported> read_type(MPI_Datatype handle, std::int64_t max_work) {
  return import_within(handle, max_work);
}

void note_packed_type(MPI_Datatype handle) noexcept try {
  if (KnownType* const known = known_types.find(handle)) {
    if (!freeing) keep_type(handle, *known);
  } else if (Envelope(handle).predefined()) {
    add_type(handle);
  }
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): it stays with the host
}

}  // namespace stridepack::mpi::preload
