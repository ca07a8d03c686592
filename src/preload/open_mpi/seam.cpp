// Making sure of Open MPI's internals before any is used. Each check reads only what the ones
// before it have shown to be there.
#include "preload/seam.hpp"

#include <algorithm>
#include <utility>

#include "preload/open_mpi/convertor.hpp"
#include "preload/open_mpi/descriptors.hpp"
#include "preload/self_test.hpp"
#include "preload/types.hpp"

namespace stridepack::mpi::preload {
namespace {

using detail::fail;
using opal::Convertor;

constinit int major_version = 0;
void (*host_destruct_type)(void*) = nullptr;

void destruct_type(void* type) {
  known_types.erase(static_cast<MPI_Datatype>(type));
  host_destruct_type(type);
}

opal::Class& class_named(const char* name) {
  return *static_cast<opal::Class*>(host_variable(name));
}

// What the test has in hand.
constinit const SelfTest* trial = nullptr;
constinit opal::Advance* advance_on_trial = nullptr;
constinit int convertors_as_expected = 0;

constexpr std::uint32_t state_flags = Convertor::sends | Convertor::receives |
                                      Convertor::homogeneous | Convertor::no_op |
                                      Convertor::completed;

std::int32_t check_advance(Convertor* convertor, iovec* fragments, std::uint32_t* count,
                           std::size_t* bytes) {
  const std::int32_t result = advance_on_trial(convertor, fragments, count, bytes);
  if (convertor->position == convertor->size && (convertor->flags & Convertor::completed) != 0) {
    ++convertors_as_expected;
  }
  return result;
}

bool check_convertor(Convertor& convertor) {
  if (handle_of(convertor.type) == trial->type.get() && convertor.count == SelfTest::count &&
      convertor.buffer == trial->memory.data() && convertor.size == sizeof(SelfTest::Packed) &&
      convertor.position == 0 && convertor.description == &convertor.type->optimised &&
      (convertor.flags & state_flags) == (Convertor::sends | Convertor::homogeneous)) {
    advance_on_trial = std::exchange(convertor.advance, check_advance);
  }
  return false;
}

SelfTest::Packed pack_inspecting(bool (*inspect)(Convertor&)) {
  inspect_convertor = inspect;
  const SelfTest::Packed packed = trial->pack();
  inspect_convertor = nullptr;
  return packed;
}

}  // namespace

void open_seam(std::string_view host_version) {
  const std::string_view release =
      host_version.substr(0, std::min<std::size_t>(host_version.find(','), 40));
  major_version = release.starts_with("Open MPI v4.1.")   ? 4
                  : release.starts_with("Open MPI v5.0.") ? 5
                                                          : 0;
  if (major_version == 0)
    fail(ErrorCode::mpi, "{} is not 4.1 or 5.0, which have been tested", release);
  opal::Class& types = class_named("opal_datatype_t_class");
  if (types.object_bytes != sizeof(opal::Type) ||
      std::ranges::count(Convertor::sizes, class_named("opal_convertor_t_class").object_bytes) ==
          0) {
    fail(ErrorCode::mpi, "{} has other structs than expected, as in a debug build", release);
  }
  // A class copies its own and its parents' destructors when it is first used.
  if (types.initialized != 0 || class_named("ompi_datatype_t_class").initialized != 0) {
    fail(ErrorCode::mpi, "Open MPI was started before MPI_Init, as by a session or MPI_T");
  }
  hook_convertor();
  host_destruct_type = std::exchange(types.destruct, destruct_type);
}

void test_seam() {
  SelfTest own;
  trial = &own;
  MPI_Datatype handle = own.type.get();
  STRIDEPACK_CALL(Type_commit, &handle);
  const opal::Type& type = internals_of(handle);
  const HostBounds bounds(handle);
  SelfTest::require(type.size == bounds.size && type.true_lb == bounds.true_lb &&
                        type.ub - type.lb == bounds.extent && type.as_built.used == 4 &&
                        (type.flags & (opal::Type::contiguous | opal::Type::no_gaps)) == 0,
                    "its datatypes");

  const SelfTest::Packed expected = pack_inspecting(check_convertor);
  SelfTest::require(convertors_as_expected == 1, "its convertor");

  start_descriptors(major_version);
  KnownType* const known = add_type(handle);
  SelfTest::require(known != nullptr, "its descriptors");
  known->compile();
  SelfTest::require(known->verdict(Direction::pack, SelfTest::count) == Outcome::served &&
                        pack_inspecting([](Convertor&) { return true; }) == expected,
                    "its descriptors");
  own.type = Type();
  SelfTest::require(known_types.find(handle) == nullptr, "its destructors");
}

void close_seam() noexcept {}

const char* why_unseen(bool contiguous) noexcept {
  return contiguous ? "every message was contiguous" : "no data was moved";
}

void note_packed_type(MPI_Datatype handle) noexcept {
  if (known_types.find(handle) == nullptr) add_type(handle);
}

}  // namespace stridepack::mpi::preload
