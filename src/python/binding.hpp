// What the parts of the extension module share. The package's Python code is its only caller.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "stridepack/view.hpp"
#include "stridepack/view_copy.hpp"

namespace stridepack::python {

namespace nb = nanobind;

/// Unlike nanobind's, it does not abort the process if Python ends meanwhile.
class ReleasedGil {
 public:
  ReleasedGil() noexcept : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() { restore(); }

  /// Takes the GIL back to run the handlers of any signals, and throws what they raise.
  void check_signals() const;

 private:
  void restore() const noexcept;

  PyThreadState* state_;
};

using WithoutGil = nb::call_guard<ReleasedGil>;
/// None stands for the default.
using Threads = std::optional<int>;
using DtypeName = std::optional<std::string>;

void bind_views(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_message_buffer(nb::module_& module);
void bind_copies(nb::module_& module);
void bind_files(nb::module_& module);
void bind_options(nb::module_& module);
void bind_datatypes(nb::module_& module);
void bind_convertors(nb::module_& module);

std::optional<Dtype> dtype_named(const DtypeName& text);
/// The default for `threads` suits a copy of so many elements.
CopyOptions copy_options(std::string_view overflow, Threads threads, std::int64_t elements);

/// The elements of a NumPy array, valid while `owner` or the array lives. Without a format they are
/// bytes along one more axis.
View view_of_array(nb::handle array, const std::optional<Format>& format,
                   std::shared_ptr<const void> owner = nullptr);

/// The bytes of a view without gaps. Both throw `invalid_argument` for any other view, and the
/// second also for a read-only one.
ConstBytes bytes_of(const View& view);
Bytes writable_bytes_of(const View& view);

/// Runs a job of `size` elements or bytes. A small one keeps the GIL, since it is over sooner than
/// a busy thread would hand that back.
template <class Job>
auto without_gil(std::int64_t size, Job job) {
  constexpr std::int64_t min_size = 1024;
  if (size < min_size) return job();
  const ReleasedGil released;
  return job();
}

template <class Tensor>
nb::class_<Tensor> bind_laid_out(nb::module_& module, const char* name) {
  return nb::class_<Tensor>(module, name)
      .def_prop_ro("format", [](const Tensor& self) { return self.layout().format(); })
      .def_prop_ro("shape", [](const Tensor& self) { return self.shape(); })
      .def("slice",
           [](const Tensor& self, int axis, std::int64_t start, std::optional<std::int64_t> stop,
              std::int64_t step) { return self.slice(axis, {start, stop, step}); })
      .def("select", [](const Tensor& self, int axis,
                        std::int64_t index) { return self.select(axis, index); })
      .def("permute",
           [](const Tensor& self, const std::vector<int>& axes) { return self.permute(axes); })
      .def("new_axis", [](const Tensor& self, int axis) { return self.new_axis(axis); })
      .def("broadcast",
           [](const Tensor& self, const Shape& shape) { return self.broadcast(shape); })
      .def("reinterpret",
           [](const Tensor& self, Format format) { return self.reinterpret(format); });
}

}  // namespace stridepack::python
