// Exchanges, halos and redistributions, for C.
#include <algorithm>
#include <cstring>
#include <vector>

#include "c/boundary.hpp"
#include "c/memory.hpp"
#include "c/mpi/collective.hpp"
#include "stridepack/mpi.h"
#include "stridepack/mpi.hpp"

namespace sp = stridepack;
namespace mpi = stridepack::mpi;
using namespace stridepack::c;

struct stridepack_mpi_exchange {
  mpi::Exchange plan;
  std::vector<mpi::Face> sends;
  std::vector<mpi::Face> receives;
};

struct stridepack_mpi_halo {
  mpi::Halo plan;
  /// One for each field, so that a step allocates nothing.
  std::vector<sp::Views::Reference> given;
};

struct stridepack_mpi_redistribution {
  mpi::Redistribution plan;
};

namespace {

template <class Handle>
auto& plan_of(Handle* handle) {
  return required(handle, "the handle").plan;
}

std::vector<mpi::Face> faces_of(const stridepack_mpi_face* given, int64_t count, const char* what) {
  std::vector<mpi::Face> faces;
  for (const stridepack_mpi_face& face : array_of(given, count, what)) {
    faces.push_back({type_of(face.type, "a face's type"), face.neighbour, face.tag, face.count});
  }
  return faces;
}

template <class CMemory>
auto memory_for(const std::vector<mpi::Face>& faces, const CMemory& memory, const char* what) {
  const auto at_null = [&](const mpi::Face& face) {
    return face.neighbour != MPI_PROC_NULL && touches_null(face.type, face.count, memory, nullptr);
  };
  if (memory.data == nullptr && std::ranges::any_of(faces, at_null)) refuse_null(what);
  return memory_of(memory, what);
}

stridepack_status step_forwards(stridepack_mpi_exchange* handle, stridepack_const_memory from,
                                stridepack_memory to, bool whole) {
  return guarded([&] {
    auto& [plan, sends, receives] = required(handle, "the handle");
    const sp::ConstMemory read = memory_for(sends, from, "from.data");
    const sp::Memory written = memory_for(receives, to, "to.data");
    whole ? plan.run(read, written) : plan.start(read, written);
  });
}

sp::Field field_of(const stridepack_mpi_field& given, int dimensions) {
  sp::Field field(view_of(given.view, "a field's view"));
  sp::FieldOptions& options = field.options;
  if (given.widths != nullptr) options.width.emplace(std::vector<sp::Width>());
  for (int d = 0; d < dimensions; ++d) {
    if (options.width) options.width->each.emplace_back(given.widths[d][0], given.widths[d][1]);
    if (given.axes != nullptr) {
      options.axes.push_back(given.axes[d] != STRIDEPACK_NO_AXIS ? std::optional(given.axes[d])
                                                                 : std::nullopt);
    }
    if (given.staggered != nullptr && given.staggered[d]) options.staggered.push_back(d);
  }
  return field;
}

sp::Views views_for(stridepack_mpi_halo* halo, stridepack_view* const* views) {
  if (views == nullptr) return {};
  auto& given = required(halo, "the handle").given;
  for (std::size_t i = 0; i < given.size(); ++i) given[i] = view_of(views[i], "one of views");
  return std::span<const sp::Views::Reference>(given);
}

sp::Views view_if_given(const stridepack_view* view) {
  return view != nullptr ? sp::Views(view->view) : sp::Views();
}

}  // namespace

stridepack_status stridepack_mpi_allocate(size_t bytes, void** result) {
  return produce(
      result, [&] { return std::memset(mpi::SharedAllocator<char>().allocate(bytes), 0, bytes); });
}

void stridepack_mpi_free(void* array) { sp::detail::free_shared(array); }

stridepack_status stridepack_mpi_exchange_create(int64_t send_count,
                                                 const stridepack_mpi_face* sends,
                                                 int64_t receive_count,
                                                 const stridepack_mpi_face* receives, MPI_Comm comm,
                                                 stridepack_mpi_exchange** result) {
  return guarded([&] {
    const auto [sent, received] = on_every_rank(comm, [&] {
      required(result, "result");
      return std::pair(faces_of(sends, send_count, "sends"),
                       faces_of(receives, receive_count, "receives"));
    });
    *result = new stridepack_mpi_exchange{{sent, received, comm}, sent, received};
  });
}

stridepack_status stridepack_mpi_exchange_run(stridepack_mpi_exchange* exchange,
                                              stridepack_const_memory from, stridepack_memory to) {
  return step_forwards(exchange, from, to, true);
}

stridepack_status stridepack_mpi_exchange_start(stridepack_mpi_exchange* exchange,
                                                stridepack_const_memory from,
                                                stridepack_memory to) {
  return step_forwards(exchange, from, to, false);
}

stridepack_status stridepack_mpi_exchange_accumulate(stridepack_mpi_exchange* exchange,
                                                     stridepack_const_memory ghosts,
                                                     stridepack_memory owners,
                                                     stridepack_reduction reduction) {
  const auto status =
      stridepack_mpi_exchange_start_accumulation(exchange, ghosts, owners, reduction);
  return status != STRIDEPACK_OK ? status : stridepack_mpi_exchange_wait(exchange);
}

stridepack_status stridepack_mpi_exchange_start_accumulation(stridepack_mpi_exchange* exchange,
                                                             stridepack_const_memory ghosts,
                                                             stridepack_memory owners,
                                                             stridepack_reduction reduction) {
  return guarded([&] {
    auto& [plan, sends, receives] = required(exchange, "the handle");
    plan.start_accumulation(memory_for(receives, ghosts, "ghosts.data"),
                            memory_for(sends, owners, "owners.data"), reduction_of(reduction));
  });
}

stridepack_status stridepack_mpi_exchange_test(stridepack_mpi_exchange* exchange, bool* result) {
  return produce(result, [&] { return plan_of(exchange).test(); });
}

stridepack_status stridepack_mpi_exchange_wait(stridepack_mpi_exchange* exchange) {
  return guarded([&] { plan_of(exchange).wait(); });
}

void stridepack_mpi_exchange_free(stridepack_mpi_exchange* exchange) { delete exchange; }

stridepack_status stridepack_mpi_halo_create(MPI_Comm cartesian, int64_t count,
                                             const stridepack_mpi_field* fields, int64_t width,
                                             bool corners, stridepack_mpi_halo** result) {
  return guarded([&] {
    const std::vector<sp::Field> converted = on_every_rank(cartesian, [&] {
      required(result, "result");
      std::vector<sp::Field> all;
      for (const stridepack_mpi_field& field : array_of(fields, count, "fields")) {
        all.push_back(field_of(field, dimensions_of(cartesian)));
      }
      return all;
    });
    std::vector<sp::Views::Reference> given;
    given.reserve(converted.size());
    for (const sp::Field& field : converted) given.emplace_back(field.view);
    *result = new stridepack_mpi_halo{{cartesian, converted, {width, corners}}, std::move(given)};
  });
}

stridepack_status stridepack_mpi_halo_exchange(stridepack_mpi_halo* halo,
                                               stridepack_view* const* views) {
  return guarded([&] { plan_of(halo).exchange(views_for(halo, views)); });
}

stridepack_status stridepack_mpi_halo_start(stridepack_mpi_halo* halo,
                                            stridepack_view* const* views) {
  return guarded([&] { plan_of(halo).start(views_for(halo, views)); });
}

stridepack_status stridepack_mpi_halo_accumulate(stridepack_mpi_halo* halo,
                                                 stridepack_view* const* views,
                                                 stridepack_reduction reduction) {
  return guarded(
      [&] { plan_of(halo).accumulate(views_for(halo, views), reduction_of(reduction)); });
}

stridepack_status stridepack_mpi_halo_start_accumulation(stridepack_mpi_halo* halo,
                                                         stridepack_view* const* views,
                                                         stridepack_reduction reduction) {
  return guarded(
      [&] { plan_of(halo).start_accumulation(views_for(halo, views), reduction_of(reduction)); });
}

stridepack_status stridepack_mpi_halo_test(stridepack_mpi_halo* halo, bool* result) {
  return produce(result, [&] { return plan_of(halo).test(); });
}

stridepack_status stridepack_mpi_halo_wait(stridepack_mpi_halo* halo) {
  return guarded([&] { plan_of(halo).wait(); });
}

void stridepack_mpi_halo_free(stridepack_mpi_halo* halo) { delete halo; }

stridepack_status stridepack_mpi_redistribution_create(MPI_Comm comm, const stridepack_view* from,
                                                       const int64_t* from_origin,
                                                       const stridepack_view* to,
                                                       const int64_t* to_origin,
                                                       stridepack_overflow overflow,
                                                       stridepack_mpi_redistribution** result) {
  return guarded([&] {
    const auto [had, wanted, policy] = on_every_rank(comm, [&] {
      required(result, "result");
      return std::tuple(shape_of(from_origin, view_of(from, "from").rank(), "from_origin"),
                        shape_of(to_origin, view_of(to, "to").rank(), "to_origin"),
                        overflow_of(overflow));
    });
    *result = new stridepack_mpi_redistribution{{comm, from->view, had, to->view, wanted, policy}};
  });
}

stridepack_status stridepack_mpi_redistribution_run(stridepack_mpi_redistribution* redistribution,
                                                    const stridepack_view* from,
                                                    const stridepack_view* to) {
  return guarded([&] { plan_of(redistribution).run(view_if_given(from), view_if_given(to)); });
}

stridepack_status stridepack_mpi_redistribution_start(stridepack_mpi_redistribution* redistribution,
                                                      const stridepack_view* from,
                                                      const stridepack_view* to) {
  return guarded([&] { plan_of(redistribution).start(view_if_given(from), view_if_given(to)); });
}

stridepack_status stridepack_mpi_redistribution_test(stridepack_mpi_redistribution* redistribution,
                                                     bool* result) {
  return produce(result, [&] { return plan_of(redistribution).test(); });
}

stridepack_status stridepack_mpi_redistribution_wait(
    stridepack_mpi_redistribution* redistribution) {
  return guarded([&] { plan_of(redistribution).wait(); });
}

void stridepack_mpi_redistribution_free(stridepack_mpi_redistribution* redistribution) {
  delete redistribution;
}
