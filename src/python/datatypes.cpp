// Datatypes and their notation.
#include "python/arguments.hpp"
#include "stridepack/datatype.hpp"
#include "stridepack/notation.hpp"
#include "stridepack/picture.hpp"
#include "stridepack/signature.hpp"

namespace stridepack::python {

void bind_datatypes(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Datatype>(module, "Datatype")
      .def(
          "__init__",
          [](Datatype* self, nb::handle text) {
            if (!nb::isinstance<nb::str>(text)) {
              refuse_type("a datatype's notation is str, not {}", type_name_of(text));
            }
            const std::string notation = text_of(text);
            new (self) Datatype(without_gil(std::ssize(notation), [&] { return parse(notation); }));
          },
          "text"_a.none(), nb::sig("def __init__(self, text: str) -> None"))
      .def("_print", [](const Datatype& self) { return to_string(self); })
      .def(
          "svg",
          [](const Datatype& self, nb::handle count) {
            const std::int64_t items = integer_of(count, "count");
            const ReleasedGil released;
            return to_svg(self, items);
          },
          "count"_a.none() = 1, nb::sig("def svg(self, count: int = 1) -> str"),
          "A picture of which bytes `count` items move, and in what order.")
      .def(
          "signature",
          [](const Datatype& self, nb::handle count) {
            return signature(self, integer_of(count, "count"));
          },
          "count"_a.none() = 1, nb::sig("def signature(self, count: int = 1) -> int"),
          "A hash of the predefined types in `count` items, whatever their layout.")
      .def_prop_ro("size", &Datatype::size, "The bytes of data in one item, without gaps.")
      .def_prop_ro("elements", &Datatype::elements,
                   "The number of predefined elements in one item.")
      .def_prop_ro("lb", &Datatype::lb)
      .def_prop_ro("ub", &Datatype::ub)
      .def_prop_ro("extent", &Datatype::extent,
                   "The distance from one item to the next. It may be zero or negative.")
      .def_prop_ro("true_lb", &Datatype::true_lb,
                   "Where the data itself starts, whatever `resized` or padding say.")
      .def_prop_ro("true_ub", &Datatype::true_ub)
      .def_prop_ro("true_extent", &Datatype::true_extent)
      .def_prop_ro("alignment", &Datatype::alignment);
}

}  // namespace stridepack::python
