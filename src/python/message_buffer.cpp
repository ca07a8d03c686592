// The buffer that goes to mpi4py with a datatype.
#include <cstdint>
#include <exception>
#include <tuple>
#include <vector>

#include "python/binding.hpp"

namespace stridepack::python {
namespace {

/// Each request calls `lease(writes)`, which may raise. It returns the address, the length and the
/// copies. mpi4py divides the length by the datatype's extent to get the count, so that many bytes
/// may reach past the array.
struct MessageBuffer {
  nb::object lease;
  /// From and to. They are made when a request to write is released.
  std::vector<std::tuple<View, View>> copies = {};
};

int get_buffer(PyObject* self, Py_buffer* request, int flags) noexcept try {
  request->obj = nullptr;
  auto& buffer = nb::cast<MessageBuffer&>(nb::handle(self));
  const bool writes = (flags & PyBUF_WRITABLE) != 0;
  std::uintptr_t address = 0;
  std::int64_t length = 0;
  std::tie(address, length, buffer.copies) =
      nb::cast<std::tuple<std::uintptr_t, std::int64_t, decltype(buffer.copies)>>(
          buffer.lease(writes));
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
    const View& from = std::get<0>(views);
    const View& to = std::get<1>(views);
    without_gil(to.elements(), [&] { copy(from, to); });
  }
} catch (const std::exception& error) {
  // Nothing can be raised from here, and the program must not go on without the message.
  Py_FatalError(error.what());
}

}  // namespace

void bind_message_buffer(nb::module_& module) {
  static const PyType_Slot slots[] = {
      {Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
      {Py_bf_releasebuffer, reinterpret_cast<void*>(release_buffer)},
      {0, nullptr}};
  nb::class_<MessageBuffer>(module, "MessageBuffer", nb::type_slots(slots))
      .def(nb::init<nb::object>());
}

}  // namespace stridepack::python
