// The buffer that goes to mpi4py with a datatype.
#include <cstdint>

#include "python/binding.hpp"

namespace stridepack::python {
namespace {

/// mpi4py divides `nominal_bytes` by the datatype's extent to get the count. So many bytes from
/// `address` may reach past the array. Each request first calls `lease(writes)`, which may raise.
struct MessageBuffer {
  std::uintptr_t address;
  std::int64_t nominal_bytes;
  nb::object lease;
};

/// mpi4py asks so only if it has a datatype. Consumers that take the bytes as they lie ask for
/// their format, or for C order.
bool comes_with_datatype(int flags) { return (flags & ~PyBUF_WRITABLE) == PyBUF_ANY_CONTIGUOUS; }

int get_buffer(PyObject* self, Py_buffer* request, int flags) noexcept {
  request->obj = nullptr;
  if (!nb::inst_ready(self) || !comes_with_datatype(flags)) {
    PyErr_SetString(PyExc_BufferError,
                    "this buffer means nothing without its datatype; pass the whole result of "
                    "stridepack.mpi to mpi4py");
    return -1;
  }
  const MessageBuffer& buffer = *nb::inst_ptr<MessageBuffer>(self);
  const bool writes = (flags & PyBUF_WRITABLE) != 0;
  if (!nb::steal(PyObject_CallOneArg(buffer.lease.ptr(), writes ? Py_True : Py_False))) return -1;
  return PyBuffer_FillInfo(request, self, reinterpret_cast<void*>(buffer.address),
                           buffer.nominal_bytes, writes ? 0 : 1, flags);
}

}  // namespace

void bind_message_buffer(nb::module_& module) {
  static const PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
                                      {0, nullptr}};
  nb::class_<MessageBuffer>(module, "MessageBuffer", nb::type_slots(slots))
      .def(nb::init<std::uintptr_t, std::int64_t, nb::object>())
      .def_ro("nominal_bytes", &MessageBuffer::nominal_bytes);
}

}  // namespace stridepack::python
