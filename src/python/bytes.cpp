// The bytes of views, as Python's objects.
#include <nanobind/ndarray.h>

#include <cstdint>
#include <span>

#include "files/mapped_memory.hpp"
#include "python/tensor.hpp"

namespace stridepack::python {
namespace {

/// A NumPy array of `uint8` that keeps the view alive. None unless the view fills whole bytes in C
/// order, and they hold its values.
nb::object bytes_under(nb::pointer_and_handle<Array> array) {
  const View& view = array.p->core;
  if (!is_plain_memory(view) || array.p->format().negated || array.p->format().conjugated) {
    return nb::none();
  }
  array.p->use(false);
  const ConstBytes bytes = bytes_of(view);
  const std::size_t size = bytes.size();
  if (view.read_only()) {
    return nb::ndarray<nb::numpy, const std::uint8_t>(bytes.data(), {size}, array.h).cast();
  }
  void* const data = const_cast<std::byte*>(bytes.data());
  return nb::ndarray<nb::numpy, std::uint8_t>(data, {size}, array.h).cast();
}

/// The values of a view without records, in C order and this machine's byte order.
nb::bytes packed_bytes(const Array& array) {
  const View& view = array.core;
  const CopyOptions options = copy_options_of(nb::str("saturate"), nb::none(), view.elements());
  const NewBytes packed(Layout(view.dtype(), view.shape()).size_bytes());
  array.use(false);
  without_gil(view.elements(), [&] { pack(view, packed.memory, std::nullopt, options); });
  return packed.object;
}

}  // namespace

NewBytes::NewBytes(std::int64_t size)
    : object(owned<nb::bytes>(PyBytes_FromStringAndSize(nullptr, size))),
      memory(reinterpret_cast<std::byte*>(PyBytes_AsString(object.ptr())), size) {
  detail::prefer_huge_pages(memory);
}

void bind_bytes(nb::module_& module) {
  module.def("bytes_under", bytes_under, nb::sig("def bytes_under(view: View, /) -> typing.Any"));
  module.def("tobytes", packed_bytes);
  module.def("prefer_huge_pages", [](std::uintptr_t address, std::size_t size_bytes) {
    detail::prefer_huge_pages({reinterpret_cast<std::byte*>(address), size_bytes});
  });
}

}  // namespace stridepack::python
