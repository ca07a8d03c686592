#include "python/messages/host.hpp"

#include <unistd.h>

#include <utility>

namespace stridepack::python {
namespace {

constinit thread_local PyThreadState* dropped_state = nullptr;

}  // namespace

void take_gil() noexcept {
  if (PyThreadState* state = std::exchange(dropped_state, nullptr)) restore_thread(state);
}

void drop_gil() noexcept {
  if (dropped_state == nullptr) dropped_state = PyEval_SaveThread();
}

void check_signals() {
  take_gil();
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

nb::object HostBuffer::specification() const {
  // Given a count, mpi4py takes only the address.
  auto* const address = reinterpret_cast<char*>(const_cast<std::byte*>(origin));
  return nb::make_tuple(owned(PyMemoryView_FromMemory(address, 1, PyBUF_WRITE)), count, datatype);
}

nb::object Method::call(PyObject* const* arguments, std::size_t count) {
  if (interned_ == nullptr) interned_ = PyUnicode_InternFromString(name_);
  PyObject* result = nullptr;
  try {
    if (interned_ != nullptr) result = PyObject_VectorcallMethod(interned_, arguments, count, {});
  } catch (...) {
    // mpi4py gives up the GIL too, so this is as in `restore_thread`.
    for (;;) pause();
  }
  return owned(result);
}

}  // namespace stridepack::python
