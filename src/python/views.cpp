// Formats, and views of NumPy arrays and of plain memory.
#include <cstddef>
#include <span>
#include <utility>

#include "base/fail.hpp"
#include "python/binding.hpp"
#include "stridepack/convertor.hpp"
#include "tensor/checks.hpp"

namespace stridepack::python {
namespace {

/// What `__array_struct__` points to, in version 3 of NumPy's array interface.
struct ArrayInterface {
  static constexpr int writeable = 0x400;

  int two;
  int rank;
  char kind;
  int item_bytes;
  int flags;
  const std::intptr_t* shape;
  const std::intptr_t* strides_bytes;
  std::byte* data;
};

/// Keeps `object` alive. The last copy may go on any thread.
std::shared_ptr<const void> share(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* owned) {
            if (!nb::is_alive()) return;
            if (const nb::gil_scoped_acquire gil; gil.is_valid()) Py_DECREF(owned);
          }};
}

View view_of_memory(const Memory& memory, bool read_only, Layout layout,
                    std::shared_ptr<const void> owner) {
  if (read_only) return {ConstMemory(memory), std::move(layout), {}, std::move(owner)};
  return {memory, std::move(layout), {}, std::move(owner)};
}

Layout layout_of(Format format, Shape shape, std::optional<Shape> strides, std::int64_t offset) {
  if (!strides) {
    strides = Layout(format, shape).strides_bits();
    for (std::int64_t& stride : *strides) stride /= format.storage_bits();
  }
  return Layout::in_elements(format, std::move(shape), std::move(*strides), offset);
}

std::span<std::byte> span_of(const View& view) {
  const Layout& layout = view.layout();
  const std::int64_t size_bits = layout.elements() * layout.format().storage_bits();
  if (!layout.contiguous() || (size_bits != 0 && (layout.offset_bits() | size_bits) % 8 != 0)) {
    detail::fail(
        ErrorCode::invalid_argument,
        "an array that serves as plain memory must fill whole bytes and be contiguous in C "
        "order; pass the array that this one is a view of, or a contiguous copy");
  }
  return {view.origin() + layout.low_byte(), static_cast<std::size_t>(layout.size_bytes())};
}

void bind_format(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Format>(module, "Format")
      .def(
          "__init__",
          [](Format* self, std::string_view dtype, bool padded, bool swapped, bool negated,
             bool conjugated) {
            new (self) Format(parse_dtype(dtype));
            self->padded = padded;
            self->swapped = swapped;
            self->negated = negated;
            self->conjugated = conjugated;
          },
          "dtype"_a, "padded"_a = false, "swapped"_a = false, "negated"_a = false,
          "conjugated"_a = false)
      .def_prop_ro("dtype", [](const Format& self) { return name(self.dtype); })
      .def_prop_ro("storage_bits", &Format::storage_bits)
      .def_ro("padded", &Format::padded)
      .def_ro("swapped", &Format::swapped)
      .def_ro("negated", &Format::negated)
      .def_ro("conjugated", &Format::conjugated);
}

}  // namespace

View view_of_array(nb::handle array, const std::optional<Format>& format,
                   std::shared_ptr<const void> owner) {
  const auto capsule = nb::cast<nb::capsule>(array.attr("__array_struct__"));
  const auto& described = *static_cast<const ArrayInterface*>(capsule.data());
  Shape shape(described.shape, described.shape + described.rank);
  Shape strides(described.strides_bytes, described.strides_bytes + described.rank);
  if (!format) {
    shape.push_back(described.item_bytes);
    strides.push_back(1);
  }
  Layout layout = Layout::in_bytes(format.value_or(Format()), std::move(shape), std::move(strides));
  const std::span reached(described.data + layout.low_byte(), described.data + layout.high_byte());
  const Memory memory(reached, -layout.low_byte());
  // NumPy clears the flags of an array that has fields.
  const auto flags =
      format ? described.flags : nb::cast<std::int64_t>(array.attr("flags").attr("num"));
  return view_of_memory(memory, (flags & ArrayInterface::writeable) == 0, std::move(layout),
                        std::move(owner));
}

ConstBytes bytes_of(const View& view) { return span_of(view); }

Bytes writable_bytes_of(const View& view) {
  if (view.read_only()) detail::fail(ErrorCode::invalid_argument, "the destination is read-only");
  return span_of(view);
}

void bind_views(nb::module_& module) {
  bind_format(module);
  bind_laid_out<View>(module, "View")
      .def_static("of_array",
                  [](nb::handle array, const std::optional<Format>& format) {
                    return view_of_array(array, format, share(array));
                  })
      .def_static("of_memory",
                  [](nb::handle owner, std::uintptr_t address, std::size_t size_bytes,
                     Format format, Shape shape, Shape strides, std::int64_t offset) {
                    const std::span memory(reinterpret_cast<std::byte*>(address), size_bytes);
                    return view_of_memory(
                        memory, false,
                        layout_of(format, std::move(shape), std::move(strides), offset),
                        share(owner));
                  })
      .def("laid_over",
           [](const View& self, Format format, Shape shape, std::optional<Shape> strides,
              std::int64_t offset) {
             const std::span memory = span_of(self);
             return view_of_memory(memory, self.read_only(),
                                   layout_of(format, std::move(shape), std::move(strides), offset),
                                   self.owner());
           })
      .def_prop_ro("read_only", &View::read_only)
      .def_prop_ro("size_bytes", [](const View& self) { return self.layout().size_bytes(); })
      .def_prop_ro("strides_bits", [](const View& self) { return self.layout().strides_bits(); })
      .def_prop_ro("offset_bits", [](const View& self) { return self.layout().offset_bits(); })
      .def_prop_ro("origin",
                   [](const View& self) { return reinterpret_cast<std::uintptr_t>(self.origin()); })
      .def_prop_ro("low_byte", [](const View& self) { return self.layout().low_byte(); })
      .def_prop_ro("high_byte", [](const View& self) { return self.layout().high_byte(); })
      .def("may_share",
           [](const View& self, const View& other) {
             return !detail::find_shared(self, other).ruled_out();
           })
      .def(
          "require_no_overlap",
          [](const View& self) { Unpacker(self.layout().datatype(), 1, self.writable_memory()); },
          WithoutGil());
}

}  // namespace stridepack::python
