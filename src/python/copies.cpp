// Copies between views.
#include <span>

#include "python/binding.hpp"

namespace stridepack::python {
namespace {

void copy_views(const View& from, const View& to, std::string_view overflow, Threads threads) {
  const CopyOptions options = copy_options(overflow, threads, to.elements());
  without_gil(to.elements(), [&] { copy(from, to, options); });
}

/// `indices` holds `int64`.
template <auto move>
void move_indexed(const View& from, int axis, const View& indices, const View& to,
                  std::string_view overflow, Threads threads) {
  const auto* first = reinterpret_cast<const std::int64_t*>(bytes_of(indices).data());
  move(from, axis, std::span(first, first + indices.elements()), to,
       copy_options(overflow, threads, to.elements()));
}

}  // namespace

void bind_copies(nb::module_& module) {
  module.def("copy", copy_views);
  module.def("copy_arrays", [](nb::handle from, Format from_format, nb::handle to, Format to_format,
                               std::string_view overflow, Threads threads) {
    // NumPy refuses to resize an array that has more references.
    const nb::object held[] = {nb::borrow(from), nb::borrow(to)};
    copy_views(view_of_array(held[0], from_format), view_of_array(held[1], to_format), overflow,
               threads);
  });
  module.def("gather", move_indexed<gather>, WithoutGil());
  module.def("scatter", move_indexed<scatter>, WithoutGil());
  module.def(
      "copy_where",
      [](const View& from, const View& mask, const View& to, std::string_view overflow,
         Threads threads) {
        copy_where(from, mask, to, copy_options(overflow, threads, to.elements()));
      },
      WithoutGil());
}

}  // namespace stridepack::python
