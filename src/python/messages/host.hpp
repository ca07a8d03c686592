// Calls of mpi4py, from code that runs without the GIL as much as it can.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "python/binding.hpp"

namespace stridepack::python {

/// Set by `_host.py` when it is imported.
struct Host {
  nb::handle module;
  nb::handle packed;  ///< The datatype of bytes that match any other.
  nb::handle probe_status;
  int any_source = 0;
  int any_tag = 0;
  int proc_null = 0;
};
inline constinit Host host;

// Neither does anything if the GIL is as asked already. So it changes hands only between a call of
// Python and a long copy or a pause, and not around each.
void take_gil() noexcept;
void drop_gil() noexcept;

/// For a function that Python calls, if it drops the GIL.
struct ReturnsWithGil {
  ReturnsWithGil() = default;
  ReturnsWithGil(const ReturnsWithGil&) = delete;
  ReturnsWithGil& operator=(const ReturnsWithGil&) = delete;
  ~ReturnsWithGil() { take_gil(); }
};

/// Takes the GIL, runs the handlers of any signals, and throws what they raise.
void check_signals();

/// Its memory must outlive the request.
struct HostBuffer {
  /// As mpi4py takes it. This needs the GIL.
  [[nodiscard]] nb::object specification() const;

  const std::byte* origin;
  std::int64_t count;
  nb::handle datatype = host.packed;
};

/// A method of mpi4py's objects. A call takes the GIL, and leaves it held.
class Method {
 public:
  constexpr explicit Method(const char* name) : name_(name) {}

  template <class... Arguments>
  nb::object operator()(nb::handle self, const Arguments&... arguments) {
    take_gil();
    const std::array<nb::object, sizeof...(Arguments)> objects{object_of(arguments)...};
    std::array<PyObject*, sizeof...(Arguments) + 1> pointers{self.ptr()};
    for (std::size_t i = 0; i < objects.size(); ++i) pointers[i + 1] = objects[i].ptr();
    return call(pointers.data(), pointers.size());
  }

 private:
  static nb::object object_of(nb::handle object) { return nb::borrow(object); }
  static nb::object object_of(int number) { return nb::int_(number); }
  static nb::object object_of(const HostBuffer& buffer) { return buffer.specification(); }
  nb::object call(PyObject* const* arguments, std::size_t count);

  const char* name_;
  std::atomic<PyObject*> interned_ = nullptr;
};

namespace mpi4py {

inline constinit Method isend("Isend");
inline constinit Method irecv("Irecv");
inline constinit Method recv("Recv");
inline constinit Method iprobe("Iprobe");
inline constinit Method improbe("Improbe");
inline constinit Method test("Test");
inline constinit Method get_source("Get_source");
inline constinit Method get_tag("Get_tag");
inline constinit Method get_count("Get_count");

}  // namespace mpi4py

inline bool is_true(nb::handle answer) { return answer.ptr() == Py_True; }

/// Whether there is no request, or no longer one.
inline bool has_finished(nb::object& request) {
  if (request.is_valid() && is_true(mpi4py::test(request))) request.reset();
  return !request.is_valid();
}

}  // namespace stridepack::python
