// Datatypes and their notation.
#include "python/binding.hpp"
#include "stridepack/datatype.hpp"
#include "stridepack/notation.hpp"
#include "stridepack/signature.hpp"

namespace stridepack::python {

void bind_datatypes(nb::module_& module) {
  nb::class_<Datatype>(module, "Datatype")
      .def_static("parse", parse, WithoutGil())
      .def("to_string", [](const Datatype& self) { return to_string(self); })
      .def("signature",
           [](const Datatype& self, std::int64_t count) { return signature(self, count); })
      .def_prop_ro("size", &Datatype::size)
      .def_prop_ro("elements", &Datatype::elements)
      .def_prop_ro("lb", &Datatype::lb)
      .def_prop_ro("extent", &Datatype::extent)
      .def_prop_ro("true_lb", &Datatype::true_lb)
      .def_prop_ro("true_extent", &Datatype::true_extent)
      .def_prop_ro("alignment", &Datatype::alignment);
}

}  // namespace stridepack::python
