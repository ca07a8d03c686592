// Formats of elements.
#include "convertor/containers.hpp"
#include "files/cast_choice.hpp"
#include "python/arguments.hpp"

namespace stridepack::python {
namespace {

void construct_format(Format* self, nb::handle dtype, bool padded, bool swapped, bool negated,
                      bool conjugated) try {
  new (self) Format(parse_dtype(text_of(dtype)));
  self->padded = padded && bits(self->dtype) < 8;
  self->swapped = swapped;
  self->negated = negated;
  self->conjugated = conjugated;
} catch (const Error& error) {
  throw WrongType(error.what());
}

std::vector<std::string> names_to_cast(const std::vector<std::pair<std::string, Format>>& tensors,
                                       const Format& wanted) {
  std::vector<std::pair<std::string, Dtype>> dtypes;
  dtypes.reserve(tensors.size());
  for (const auto& [tensor, format] : tensors) dtypes.emplace_back(tensor, format.dtype);
  return detail::names_to_cast(dtypes, wanted.dtype,
                               fmt::format("dtype={{name: '{}'}}", name(wanted.dtype)));
}

}  // namespace

void bind_formats(nb::module_& module) {
  using namespace nb::literals;
  module.def("names_to_cast", names_to_cast);
  nb::class_<Format>(module, "Format")
      .def("__init__", construct_format, "dtype"_a, "padded"_a = false, "swapped"_a = false,
           "negated"_a = false, "conjugated"_a = false)
      .def_prop_ro("dtype", [](const Format& self) { return name(self.dtype); })
      .def_prop_ro("scalar", [](const Format& self) { return detail::scalar_name(self.dtype); })
      .def_prop_ro("storage_bits", &Format::storage_bits)
      .def_ro("padded", &Format::padded)
      .def_ro("swapped", &Format::swapped)
      .def("native_dtype", [](const Format& self, std::string_view reason) {
        return name(native_dtype(self, reason));
      });
}

}  // namespace stridepack::python
