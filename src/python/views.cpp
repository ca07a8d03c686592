// Views of NumPy's arrays and of plain memory.
#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "python/indexing.hpp"
#include "python/numpy.hpp"

namespace stridepack::python {
namespace {

View view_of_memory(const Memory& memory, bool read_only, Layout layout,
                    std::shared_ptr<const void> owner = nullptr) {
  if (read_only) return {ConstMemory(memory), std::move(layout), {}, std::move(owner)};
  return {memory, std::move(layout), {}, std::move(owner)};
}

/// `record` is the package's `Record`, for a dtype that has no format. NumPy refuses to resize an
/// array while the result holds it.
Array array_of_numpy(nb::handle array, nb::object record) {
  const NumpyArray& described = NumpyArray::of(array);
  const Format* const format = described.format();
  Shape shape(described.shape, described.shape + described.rank);
  Shape strides(described.strides_bytes, described.strides_bytes + described.rank);
  if (format == nullptr) {
    shape.push_back(NumpyDtype::of(described.dtype).item_bytes);
    strides.push_back(1);
  }
  Layout layout =
      Layout::in_bytes(format ? *format : Format(), std::move(shape), std::move(strides));
  const std::span reached(described.data + layout.low_byte(), described.data + layout.high_byte());
  const Memory memory(reached, -layout.low_byte());
  return {view_of_memory(memory, described.read_only(), std::move(layout)),
          format ? nb::object() : std::move(record), nb::borrow(array)};
}

/// A `bytearray` refuses to be resized while the result holds it.
Array array_of_bytes(nb::handle bytes) {
  nb::object held = owned(PyMemoryView_FromObject(bytes.ptr()));
  Py_buffer buffer;
  if (PyObject_GetBuffer(bytes.ptr(), &buffer, PyBUF_SIMPLE) != 0) throw nb::python_error();
  PyBuffer_Release(&buffer);
  const std::span memory(static_cast<std::byte*>(buffer.buf), buffer.len);
  return {view_of_memory(memory, buffer.readonly != 0, Layout(Dtype::uint8, {buffer.len})),
          {},
          std::move(held)};
}

/// The strides and the offset count elements.
Array array_of_storage(nb::object storage, nb::object guard, std::uintptr_t address,
                       std::size_t size_bytes, Format format, Shape shape, Shape strides,
                       std::int64_t offset) {
  const std::span memory(reinterpret_cast<std::byte*>(address), size_bytes);
  const Layout layout = Layout::in_elements(format, std::move(shape), std::move(strides), offset);
  return {View(memory, layout), {}, std::move(storage), std::move(guard)};
}

std::span<std::byte> span_of(const View& view) {
  const Layout& layout = view.layout();
  if (!is_plain_memory(view)) {
    detail::fail(
        ErrorCode::invalid_argument,
        "an array that serves as plain memory must fill whole bytes and be contiguous in C "
        "order; pass the array that this one is a view of, or a contiguous copy");
  }
  return {view.origin() + layout.low_byte(), static_cast<std::size_t>(layout.size_bytes())};
}

Array laid_over(const Array& memory, Format format, nb::handle shape, nb::handle strides,
                std::int64_t offset) {
  const std::span bytes = span_of(memory.core);
  const std::int64_t room = std::ssize(bytes) * 8 / format.storage_bits();
  const Shape lengths = shape.is_none() ? Shape{room - std::clamp<std::int64_t>(offset, 0, room)}
                                        : integers_of(shape, "a length");
  Shape steps = strides.is_none() ? Layout(Dtype::bit, lengths).strides_bits()
                                  : integers_of(strides, "a stride");
  Layout layout = Layout::in_elements(format, lengths, std::move(steps), offset);
  return {view_of_memory(bytes, memory.core.read_only(), std::move(layout), memory.core.owner()),
          {},
          memory.owner,
          memory.guard};
}

void construct_view(Array* self, nb::handle source, nb::handle dtype, nb::handle shape,
                    nb::handle strides, nb::handle offset) {
  const std::int64_t first = integer_of(offset, "offset");
  if (!dtype.is_none()) {
    new (self) Array(laid_over(memory_of(source), format_of(dtype), shape, strides, first));
  } else if (shape.is_none() && strides.is_none() && first == 0) {
    new (self) Array(array_of(source));
  } else {
    refuse_type("a shape, strides or an offset need a dtype");
  }
}

}  // namespace

Array array_of(nb::handle source) {
  if (source.type().is(package.ndarray) && NumpyArray::of(source).format() != nullptr) {
    return array_of_numpy(source, {});
  }
  if (PyBytes_CheckExact(source.ptr()) || PyByteArray_CheckExact(source.ptr())) {
    return array_of_bytes(source);
  }
  if (nb::isinstance<Array>(source)) return nb::cast<const Array&>(source);
  const nb::object view = package.view_of(source);
  return std::move(nb::cast<Array&>(view));
}

Array memory_of(nb::handle source) {
  // Python's numbers have no bytes of their own, and one in this place is meant as a size.
  for (PyTypeObject* number : {&PyBool_Type, &PyLong_Type, &PyFloat_Type, &PyComplex_Type}) {
    if (Py_IS_TYPE(source.ptr(), number) != 0) {
      refuse_type("expected memory, such as a bytearray, not the number {}", text_of(source));
    }
  }
  Array memory = array_of(source);
  memory.require_stored_values();
  return memory;
}

bool is_plain_memory(const View& view) {
  const Layout& layout = view.layout();
  const std::int64_t size_bits = layout.elements() * layout.format().storage_bits();
  return layout.contiguous() && (size_bits == 0 || (layout.offset_bits() | size_bits) % 8 == 0);
}

ConstBytes bytes_of(const View& view) { return span_of(view); }

Bytes writable_bytes_of(const View& view) {
  const std::span bytes = span_of(view);
  detail::require_writable(view);
  return bytes;
}

void bind_views(nb::module_& module) {
  using namespace nb::literals;
  bind_tensor<View>(module, "View")
      .def("__init__", construct_view, "source"_a.none(), "dtype"_a = nb::none(),
           "shape"_a = nb::none(), nb::kw_only(), "strides"_a = nb::none(), "offset"_a.none() = 0,
           nb::sig("def __init__(self, source: object, dtype: object = None, "
                   "shape: int | collections.abc.Sequence[int] | None = None, *, "
                   "strides: int | collections.abc.Sequence[int] | None = None, "
                   "offset: int = 0) -> None"))
      .def_prop_ro("dtype", &Array::dtype_name, "The name of the element type.")
      .def_prop_ro("read_only", [](const Array& self) { return self.core.read_only(); });
  module.def("view_of_numpy", array_of_numpy);
  module.def("view_of_storage", array_of_storage);
}

}  // namespace stridepack::python
