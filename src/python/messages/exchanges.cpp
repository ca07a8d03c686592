// Halos and redistributions, which the core plans and runs.
#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include "exchange/backoff.hpp"
#include "exchange/geometry/halo.hpp"
#include "exchange/geometry/redistribution.hpp"
#include "python/messages/network.hpp"
#include "python/tensor.hpp"
#include "stridepack/shared_array.hpp"

namespace stridepack::python {
namespace {

using ArrayList = std::vector<Array>;

Array exchanged_array_of(nb::handle source) {
  Array array = array_of(source);
  if (array.has_records()) {
    refuse_type("an exchange moves numbers, not {}; pass each field of a structure by itself",
                array.dtype_name());
  }
  return array;
}

bool is_list(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

/// One may stand alone.
template <class Convert>
auto list_of(nb::handle items, const Convert& convert) {
  std::vector<decltype(convert(items))> converted;
  if (is_list(items)) {
    for (const nb::handle item : items) converted.push_back(convert(item));
  } else {
    converted.push_back(convert(items));
  }
  return converted;
}

Widths widths_of(nb::handle widths) {
  return list_of(widths, [](nb::handle width) {
    const Shape sides = integers_of(width, "a width");
    if (sides.empty() || sides.size() > 2) refuse_type("a width is an integer, or a pair of them");
    return Width(sides.front(), sides.back());
  });
}

/// From the package's `Field`.
FieldOptions field_options_of(nb::handle field) {
  FieldOptions options;
  if (const nb::object width = field.attr("width"); !width.is_none()) {
    options.width = widths_of(width);
  }
  options.axes = list_of(field.attr("axes"), [](nb::handle axis) {
    return axis.is_none() ? std::nullopt : std::optional(clamped_int_of(axis, "an axis"));
  });
  options.staggered = list_of(field.attr("staggered"), [](nb::handle dimension) {
    return clamped_int_of(dimension, "a dimension");
  });
  return options;
}

/// The arrays that a step reads, or those that it writes.
struct StepSide {
  /// None stands for the planned ones.
  StepSide(nb::handle arrays, const ArrayList& planned, bool writes) {
    if (!arrays.is_none()) {
      given = list_of(arrays, exchanged_array_of);
      cores.emplace();
      for (const Array& array : given) cores->push_back(array.core);
    }
    for (const Array& array : cores ? given : planned) array.use(writes);
  }

  [[nodiscard]] Views views() const { return cores ? Views(*cores) : Views(); }

  ArrayList given;
  std::optional<std::vector<View>> cores;
};

class Exchanger {
 public:
  /// A halo has no `sources` but its destinations.
  Exchanger(nb::handle comm, ArrayList sources, ArrayList destinations,
            const exchange::Planner& planner)
      : sources_(std::move(sources)), destinations_(std::move(destinations)) {
    auto network = network_of(comm);
    over_network(false, [&] {
      steps_ = std::make_unique<exchange::ViewExchange>(std::move(network), planner);
    });
  }

  void run(nb::handle to, nb::handle from) {
    const Claim claim = claimed();
    step(to, from, [&](const Views& in, const Views& out) { steps_->run(in, out); });
    held_.clear();
  }

  void start(nb::handle to, nb::handle from) {
    const Claim claim = claimed();
    step(to, from, [&](const Views& in, const Views& out) { steps_->start(in, out); });
  }

  void start_accumulation(nb::handle arrays, nb::handle reduction) {
    const Claim claim = claimed();
    step(arrays, nb::none(), [&, chosen = reduction_of(reduction)](const Views& in, const Views&) {
      steps_->start_accumulation(in, chosen);
    });
  }

  /// Returns whether the step is over.
  bool finish(bool blocks) {
    const Claim claim = claimed();
    for (const Array& array : held_.empty() ? destinations_ : held_) array.use(true);
    bool over = true;
    until_signal([&] {
      if (blocks) return steps_->wait();
      over = steps_->test();
    });
    if (over) held_.clear();
    return over;
  }

  /// Leaves, and returns whether the neighbours have left too. Until then it must not be destroyed.
  bool end() {
    const Claim claim = try_claim();
    return claim && leave();
  }

 private:
  /// While it lasts, no other call may use the exchanger, even on the same thread.
  using Claim = std::unique_ptr<std::atomic_flag, void (*)(std::atomic_flag*)>;

  /// Null if another call has one.
  Claim try_claim() {
    return {busy_.test_and_set() ? nullptr : &busy_, [](std::atomic_flag* busy) { busy->clear(); }};
  }

  Claim claimed() {
    if (Claim claim = try_claim()) return claim;
    detail::fail(ErrorCode::invalid_argument, "the exchange is in use by another call");
  }

  bool leave() {
    bool settled = false;
    over_network(false, [&] {
      steps_->executor()->leave();
      settled = steps_->executor()->settle();
    });
    return settled;
  }

  template <class Job>
  void until_signal(const Job& job) try {
    over_network(true, std::cref(job));
  } catch (const nb::python_error&) {
    // The executor has left, but could not yet take the messages that its neighbours wait with.
    leave();
    throw;
  }

  template <class Step>
  void step(nb::handle to, nb::handle from, const Step& take) {
    StepSide written(to, destinations_, true);
    const StepSide read(from, sources_, false);
    try {
      until_signal([&] { take((sources_.empty() ? written : read).views(), written.views()); });
    } catch (const nb::python_error&) {
      lent_.push_back(read.given);
      lent_.push_back(std::move(written.given));
      throw;
    }
    held_ = std::move(written.given);
  }

  ArrayList sources_;
  ArrayList destinations_;
  ArrayList held_;               ///< What a step that is under way was given to write.
  std::vector<ArrayList> lent_;  ///< What MPI may still use after an interrupted step.
  std::unique_ptr<exchange::ViewExchange> steps_;
  std::atomic_flag busy_;
};

/// `agree(step)` calls `step`, and raises on all ranks if that does on any.
void construct_halo(Exchanger* self, nb::handle comm, nb::handle agree,
                    const std::vector<std::pair<int, bool>>& dimensions, nb::handle given,
                    nb::handle width, nb::handle corners) {
  ArrayList arrays;
  std::vector<Field> fields;
  HaloOptions options;
  agree(nb::cpp_function([&] {
    options = {widths_of(width), static_cast<bool>(nb::bool_(corners))};
    for (const nb::handle field : given) {
      arrays.push_back(exchanged_array_of(field.attr("array")));
      fields.emplace_back(arrays.back().core, field_options_of(field));
    }
  }));
  std::vector<exchange::Dimension> grid;
  grid.reserve(dimensions.size());
  for (const auto& [ranks, periodic] : dimensions) grid.push_back({ranks, periodic});
  new (self) Exchanger(comm, {}, std::move(arrays), [&](exchange::Network& network) {
    return plan_halo(network, grid, fields, options);
  });
}

void construct_redistribution(Exchanger* self, nb::handle comm, nb::handle agree, nb::handle dst,
                              nb::handle dst_origin, nb::handle src, nb::handle src_origin,
                              nb::handle overflow) {
  ArrayList to;
  ArrayList from;
  Shape to_origin;
  Shape from_origin;
  Overflow chosen{};
  agree(nb::cpp_function([&] {
    to = {exchanged_array_of(dst)};
    from = {exchanged_array_of(src)};
    to_origin = integers_of(dst_origin, "an index of an origin");
    from_origin = integers_of(src_origin, "an index of an origin");
    chosen = overflow_of(overflow);
  }));
  new (self) Exchanger(comm, from, to, [&](exchange::Network& network) {
    return plan_redistribution(network, from[0].core, from_origin, to[0].core, to_origin, chosen);
  });
}

/// Starts a collective and waits for it. No signal's handler runs between, which could free its
/// buffers. Unlike MPICH's own waits, it lets other ranks have the core.
void run_collective(nb::handle start, nb::handle sent, nb::handle received) {
  nb::object request = start(sent, received);
  exchange::wait_until([&] { return has_finished(request); });
}

/// The address of the memory, and a capsule that owns it.
std::pair<std::uintptr_t, nb::capsule> allocate_shared_bytes(std::size_t bytes) {
  void* const memory = detail::allocate_shared(bytes);
  return {reinterpret_cast<std::uintptr_t>(memory), nb::capsule(memory, detail::free_shared)};
}

}  // namespace

void bind_exchanges(nb::module_& module) {
  const auto& any = anything;
  nb::class_<Exchanger>(module, "Exchanger")
      .def("__init__", construct_halo, any, any, nb::arg(), any, any, any)
      .def("__init__", construct_redistribution, any, any, any, any, any, any, any)
      .def("run", &Exchanger::run, any, any)
      .def("start", &Exchanger::start, any, any)
      .def("start_accumulation", &Exchanger::start_accumulation, any, any)
      .def("finish", &Exchanger::finish)
      .def("end", &Exchanger::end);
  module.def("run_collective", run_collective);
  module.def("allocate_shared", allocate_shared_bytes);
  module.def("keep_forever", [](nb::handle object) { object.inc_ref(); });
}

}  // namespace stridepack::python
