// What a view needs to go to mpi4py: its datatype and its buffer.
#include <algorithm>
#include <cstdint>
#include <exception>
#include <tuple>
#include <utility>
#include <vector>

#include "datatype/dtypes.hpp"
#include "python/export.hpp"
#include "python/tensor.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/copy.hpp"

namespace stridepack::python {
namespace {

using std::int64_t;
using Pairs = std::vector<std::pair<int64_t, int64_t>>;

/// Without a dtype it is bytes, at the given starts and stops.
Datatype element_type(const std::optional<std::string>& dtype, const Pairs& spans) {
  if (dtype) return Datatype(detail::facts(parse_dtype(*dtype)).basic);
  if (spans.size() == 1 && spans[0].first == 0) return contiguous(spans[0].second, byte);
  Integers lengths;
  Integers starts;
  for (const auto& [start, stop] : spans) {
    lengths.push_back(stop - start);
    starts.push_back(start);
  }
  return hindexed(std::move(lengths), std::move(starts), byte);
}

/// The last type that it makes starts at the item's lowest element. Returns the offset of that from
/// element 0.
int64_t export_item(const std::optional<std::string>& dtype, const Pairs& spans, const Shape& shape,
                    const Shape& strides_bytes, int64_t extent, const Exporter& exporter) {
  const Datatype element = element_type(dtype, spans);
  Datatype item = element;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1) item = hvector(shape[axis], 1, strides_bytes.at(axis), item);
  }
  const int64_t lowest = item.true_lb() - element.true_lb();
  if (lowest != 0) item = hindexed_block(1, {-lowest}, item);
  if (item.constructor() != Constructor::predefined || extent != item.size()) {
    item = resized(0, extent, item);
  }
  exporter(item);
  return lowest;
}

std::vector<View> data_parts(const Array& array) {
  std::vector<View> parts;
  for_each_part(array, array, [&](const View& part, const View&) { parts.push_back(part); });
  return parts;
}

bool may_share_bytes(const Array& a, const Array& b) {
  const std::vector<View> others = data_parts(b);
  return std::ranges::any_of(data_parts(a), [&](const View& part) {
    return std::ranges::any_of(
        others, [&](const View& other) { return !detail::find_shared(part, other).ruled_out(); });
  });
}

using Numbers = nb::typed<nb::tuple, int, nb::ellipsis>;

/// The name of the dtype, the bits of an element, the shape, and the strides in bytes.
std::tuple<std::string_view, int, Numbers, Numbers> message_layout(const Array& array) {
  array.require_stored_values();
  if (array.swapped()) {
    detail::fail(ErrorCode::invalid_argument,
                 "MPI would take the array's byte order for this machine's; pass "
                 "array.astype(array.dtype.newbyteorder('='))");
  }
  Shape strides = array.core.layout().strides_bits();
  strides.resize(array.rank());
  for (int64_t& stride : strides) stride /= 8;
  return {name(array.core.dtype()), array.format().storage_bits(),
          nb::tuple(nb::cast(array.shape())), nb::tuple(nb::cast(strides))};
}

/// The address, the length, and any dense copy with the view that it stands for.
using Lease = std::tuple<std::uintptr_t, int64_t, std::optional<std::pair<Array, Array>>>;

/// Each request calls `lease(writes)`, which may raise. mpi4py divides the length by the datatype's
/// extent to get the count, so that many bytes may reach past the array.
struct MessageBuffer {
  nb::typed<nb::callable, Lease(bool)> lease;
  Lease latest = {};
  /// From and to. They are made when a request to write is released.
  std::vector<std::pair<View, View>> copies = {};
};

int get_buffer(PyObject* self, Py_buffer* request, int flags) noexcept try {
  request->obj = nullptr;
  auto& buffer = nb::cast<MessageBuffer&>(nb::handle(self));
  const bool writes = (flags & PyBUF_WRITABLE) != 0;
  buffer.latest = nb::cast<Lease>(buffer.lease(writes));
  buffer.copies.clear();
  const auto& [address, length, staged] = buffer.latest;
  if (staged) {
    for_each_part(staged->first, staged->second, [&](const View& stage, const View& view) {
      // On one thread, since other ranks have the other processors.
      without_gil(view.elements(), [&] { copy(view, stage); });
      buffer.copies.emplace_back(stage, view);
    });
  }
  return PyBuffer_FillInfo(request, self, reinterpret_cast<void*>(address), length, writes ? 0 : 1,
                           flags);
} catch (nb::python_error& error) {
  error.restore();
  return -1;
} catch (const std::exception& error) {
  PyErr_SetString(PyExc_BufferError, error.what());
  return -1;
}

/// It runs no Python code, which a signal could end with an exception that nobody would see.
void release_buffer(PyObject* self, Py_buffer* request) noexcept try {
  if (request->readonly != 0) return;
  for (const auto& views : nb::inst_ptr<MessageBuffer>(self)->copies) {
    without_gil(views.second.elements(), [&] { copy(views.first, views.second); });
  }
} catch (const std::exception& error) {
  // Nothing can be raised from here, and the program must not go on without the message.
  Py_FatalError(error.what());
}

}  // namespace

void bind_mpi(nb::module_& module) {
  static const PyType_Slot slots[] = {
      {Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
      {Py_bf_releasebuffer, reinterpret_cast<void*>(release_buffer)},
      {0, nullptr}};
  nb::class_<MessageBuffer>(module, "MessageBuffer", nb::type_slots(slots))
      .def(nb::init<decltype(MessageBuffer::lease)>());
  nb::class_<Exporter>(module, "Exporter").def(nb::init<std::string, int, MakeType>());
  module.def("export_item", export_item);
  module.def("may_share", may_share_bytes);
  module.def("use", &Array::use);
  module.def("require_receivable", [](const Array& array) {
    static_cast<void>(array.core.writable_memory());
    without_gil(array.core.elements(),
                [&] { detail::require_disjoint(array.core.layout().datatype(), 1); });
  });
  module.def("message_layout", message_layout);
  module.def("address", [](const Array& array) {
    return reinterpret_cast<std::uintptr_t>(array.core.origin()) +
           array.core.layout().offset_bits() / 8;
  });
}

}  // namespace stridepack::python
