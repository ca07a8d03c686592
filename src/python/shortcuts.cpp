// The usual calls of the package's copies, made from kept plans. Python calls these directly. Each
// passes what it does not serve, or what the core refuses, to the package's function of its name.
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "python/borrowing.hpp"
#include "python/numpy.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::python {
namespace {

using detail::CopyRequest;
using std::int64_t;

constexpr int max_parameters = 6;
/// In the order of the parameters, with `overflow` and `threads` as the last of all. Those that
/// were left out are null.
using Given = std::array<nb::handle, max_parameters>;

using Names = nb::typed<nb::tuple, nb::str, nb::ellipsis>;

bool is_none(nb::handle argument) { return !argument.is_valid() || argument.is_none(); }

/// `threads` is 0 for the default. No Python code runs between finding a copy and making it, since
/// that might make one of its own.
bool make_copy(const CopyRequest& request, int threads) {
  detail::KeptCopy* const kept = kept_copy(request);
  if (kept == nullptr) return false;
  if (threads == 0) threads = default_threads(kept->size_bytes());
  return without_gil(kept->elements(), [&] { return kept->run(request, threads); });
}

/// Copies only the bytes of structures that hold data. A `fresh` destination gets zeros in its
/// gaps.
bool copy_fields(const CopyRequest& whole, nb::handle record, bool fresh, int threads) {
  const auto spans = nb::borrow<nb::tuple>(package.data_spans(record));
  const auto bound = [&](std::size_t span, int end) {
    return nb::cast<int64_t>(nb::borrow<nb::tuple>(spans[span])[end]);
  };
  if (spans.size() == 1 && bound(0, 1) - bound(0, 0) == NumpyDtype::of(record).item_bytes) {
    return make_copy(whole, threads);
  }
  detail::KeptCopy* const kept = kept_copy(whole);
  if (kept == nullptr || spans.empty() || kept->may_overlap(whole)) return false;
  if (fresh) std::fill_n(whole.to.origin, kept->elements(), std::byte{0});
  for (std::size_t span = 0; span < spans.size(); ++span) {
    CopyRequest part = whole;
    for (detail::BorrowedView* side : {&part.from, &part.to}) {
      side->origin += bound(span, 0);
      side->bare.axes[side->bare.rank - 1].length = bound(span, 1) - bound(span, 0);
    }
    if (!make_copy(part, threads)) return false;
  }
  return true;
}

struct ShortCall {
  /// Returns whether it has made the copy, once all of the loans have been taken.
  bool run(const Given& given, bool fresh = false) {
    const nb::handle overflow = given[max_parameters - 2];
    if (overflow.is_valid()) request.overflow = overflow_of(overflow);
    int threads = 0;
    if (!is_none(given.back())) {
      threads = clamped_int_of(given.back(), "threads");
      if (threads <= 0) return false;
    }
    const nb::object& record = from.record();
    if (record.is_valid() != to.record().is_valid()) return false;
    if (!record.is(to.record()) && record.not_equal(to.record())) return false;
    if (!fresh && to.is_guarded()) {
      kept_copy(request);  // What it refuses must not count as a write.
      to.allow_write();
    }
    if (!record.is_valid() || !NumpyDtype::of(record).has_fields())
      return make_copy(request, threads);
    return copy_fields(request, record, fresh, threads);
  }

  bool run_into(const Given& given) { return to.take(given[0], request.to) && run(given); }

  CopyRequest request;
  Loan from;
  Loan to;
};

// Each returns the result of its call, or null.

nb::object short_copy(const Given& given) {
  ShortCall call;
  Loan mask;
  CopyRequest& request = call.request;
  if (!call.from.take(given[1], request.from)) return {};
  request.masked = !is_none(given[2]);
  if (request.masked && (call.from.record().is_valid() || !mask.take(given[2], request.mask)))
    return {};
  return call.run_into(given) ? nb::none() : nb::object();
}

nb::object short_contiguous(const Given& given) {
  ShortCall call;
  const nb::handle dtype = given[1].is_valid() ? given[1] : nb::handle(Py_None);
  const bool done = call.from.take(given[0], call.request.from) &&
                    call.to.take_new(call.from, dtype, call.request.to) && call.run(given, true);
  return done ? call.to.tensor() : nb::object();
}

/// Only a row of aligned integers of 32 or 64 bits, without gaps.
std::optional<detail::Indices> indices_in(const detail::BorrowedView& view) {
  const detail::BareLayout& bare = view.bare;
  const bool wide = bare.format == Dtype::int64;
  const int64_t width = wide ? 8 : 4;
  if (bare.rank != 1 || !(wide || bare.format == Dtype::int32)) return std::nullopt;
  const auto [count, stride] = bare.axes[0];
  if (stride != 8 * width / bare.stride_bits || count > view.room_bytes / width ||
      detail::bytes_to_boundary(view.origin, width) != 0) {
    return std::nullopt;
  }
  return detail::Indices{view.origin, count, wide};
}

/// Only plain integers. Under the limited API, nanobind would first copy the whole sequence.
template <class Sequence>
bool read_integers(nb::handle sequence, std::vector<int64_t>& values) {
  const auto items = nb::borrow<Sequence>(sequence);
  values.resize(items.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto item = items[i];
    // Without a GIL, another thread may have shortened a list.
    if (item.ptr() == nullptr) throw nb::python_error();
    if (!nb::try_cast(nb::handle(item.ptr()), values[i], false)) return false;
  }
  return true;
}

template <int indexed_side>
nb::object short_indexed(const Given& given) {
  ShortCall call;
  CopyRequest& request = call.request;
  if (!call.from.take(given[1], request.from)) return {};
  const int rank = request.from.bare.rank - (call.from.record().is_valid() ? 1 : 0);
  const int axis = given[3].is_valid() ? clamped_int_of(given[3], "an axis") : 0;
  request.indexed = {indexed_side, detail::resolve_axis(axis, rank)};

  Loan array;
  std::vector<int64_t> list;
  if (const bool is_list = PyList_CheckExact(given[2].ptr());
      is_list || PyTuple_CheckExact(given[2].ptr())) {
    if (!(is_list ? read_integers<nb::list> : read_integers<nb::tuple>)(given[2], list)) return {};
    request.indices = {list.data(), std::ssize(list)};
  } else {
    detail::BorrowedView view;
    const auto indices = array.take(given[2], view) ? indices_in(view) : std::nullopt;
    if (!indices) return {};
    request.indices = *indices;
  }
  return call.run_into(given) ? nb::none() : nb::object();
}

/// Stands for a function of the package, whose first `required` parameters have no default.
template <nb::object (*serve)(const Given&), int required, int positional>
class Shortcut {
 public:
  /// `doc` starts with the signature, as Python's built-in functions have it.
  static nb::object make(nb::handle general, const Names& parameters, const std::string& doc) {
    general_ = general.inc_ref();
    const int count = static_cast<int>(parameters.size());
    for (int i = 0; i < count; ++i) {
      names_[i < count - 2 ? i : i + max_parameters - count] = nb::object(parameters[i]).release();
    }
    // These last as long as the process.
    const char* const name = strdup(text_of(general.attr("__name__")).c_str());
    const auto function = reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call));
    definition_ = {name, function, METH_FASTCALL | METH_KEYWORDS, strdup(doc.c_str())};
    return nb::steal(PyCFunction_New(&definition_, nullptr));
  }

 private:
  static bool sort(PyObject* const* arguments, Py_ssize_t count, PyObject* keywords, Given& given) {
    if (count > positional) return false;
    std::copy_n(arguments, count, given.begin());
    for (Py_ssize_t i = 0; keywords != nullptr && i < NB_TUPLE_GET_SIZE(keywords); ++i) {
      // Keywords that are written in a call are interned, as the parameters are.
      const auto* const name = std::ranges::find(names_, NB_TUPLE_GET_ITEM(keywords, i),
                                                 [](nb::handle h) { return h.ptr(); });
      if (name == names_.end() || name - names_.begin() < count) return false;
      given[name - names_.begin()] = arguments[count + i];
    }
    return std::all_of(given.begin(), given.begin() + required,
                       [](nb::handle h) { return h.is_valid(); });
  }

  static PyObject* call(PyObject* /*self*/, PyObject* const* arguments, Py_ssize_t count,
                        PyObject* keywords) {
    try {
      if (Given given; sort(arguments, count, keywords, given)) {
        if (nb::object result = serve(given); result.is_valid()) return result.release().ptr();
      }
    } catch (nb::python_error& error) {
      error.restore();
      return nullptr;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is met again below
    }
    return PyObject_Vectorcall(general_.ptr(), arguments, count, keywords);
  }

  static inline nb::handle general_;
  static inline Given names_;
  static inline PyMethodDef definition_;
};

}  // namespace

void bind_shortcuts(nb::module_& module) {
  using detail::destination_side;
  using detail::source_side;
  module.def("shortcut_to_copy", Shortcut<short_copy, 2, 2>::make);
  module.def("shortcut_to_contiguous", Shortcut<short_contiguous, 1, 2>::make);
  module.def("shortcut_to_gather", Shortcut<short_indexed<source_side>, 3, 4>::make);
  module.def("shortcut_to_scatter", Shortcut<short_indexed<destination_side>, 3, 4>::make);
}

}  // namespace stridepack::python
