// The ways to look at a part of a tensor, which views and stored tensors share.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string_view>
#include <vector>

#include "python/tensor.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::python {

/// One integer of an index. NumPy reads a bool or an array as a list, even if it has only one.
inline std::int64_t position_of(nb::handle item, std::string_view advice) {
  const auto is_list = [&] {
    return PyBool_Check(item.ptr()) ||
           nb::getattr(item, "ndim", nb::int_(0)).not_equal(nb::int_(0)) ||
           text_of(nb::getattr(item, "dtype", nb::none())).ends_with("bool");
  };
  if (!PyLong_CheckExact(item.ptr()) && (PyIndex_Check(item.ptr()) == 0 || is_list())) {
    refuse_type("an index is an integer, a slice, ... or None, not {}{}", type_name_of(item),
                advice);
  }
  try {
    return integer_of(item, "an index");
  } catch (const Error& error) {
    if (error.code() != ErrorCode::overflow) throw;
    throw Error(ErrorCode::out_of_bounds, error.what());
  }
}

template <class Core>
Tensor<Core> indexed(const Tensor<Core>& tensor, nb::handle index) {
  const auto items =
      nb::isinstance<nb::tuple>(index) ? nb::borrow<nb::tuple>(index) : nb::make_tuple(index);
  int ellipses = 0;
  std::int64_t given = 0;
  for (const nb::handle item : items) {
    if (item.is(Py_Ellipsis)) {
      if (++ellipses > 1)
        detail::fail(ErrorCode::out_of_bounds, "an index may have only one ellipsis");
    } else if (!item.is_none()) {
      ++given;
    }
  }
  if (given > tensor.rank()) {
    detail::fail(ErrorCode::out_of_bounds, "too many indices: {} for the shape {}", given,
                 detail::shape_text(tensor.shape()));
  }

  const auto* const advice = std::same_as<Core, View> ? "; stridepack.gather takes a list" : "";
  Core part = tensor.core;
  int axis = 0;
  int old_axis = 0;
  for (const nb::handle item : items) {
    if (item.is_none()) {
      part = part.new_axis(axis++);
    } else if (item.is(Py_Ellipsis)) {
      axis += tensor.rank() - static_cast<int>(given);
      old_axis += tensor.rank() - static_cast<int>(given);
    } else if (nb::isinstance<nb::slice>(item)) {
      Slice range{0, 0};
      if (PySlice_Unpack(item.ptr(), &*range.start, &*range.stop, &range.step) != 0) {
        throw nb::python_error();
      }
      const bool whole = range.start == 0 && range.stop >= part.shape()[axis] && range.step == 1;
      if (!whole) part = part.slice(axis, range);
      ++axis;
      ++old_axis;
    } else {
      part = part.select(
          axis, detail::resolve_index(position_of(item, advice), old_axis++, part.shape()[axis]));
    }
  }
  return tensor.with(std::move(part));
}

template <class Core>
Tensor<Core> in_order(const Tensor<Core>& tensor, std::vector<int> axes) {
  if (tensor.has_records()) {
    // An error should count the axes that the user sees.
    static_cast<void>(Layout(Format(), tensor.shape()).permute(axes));
    axes.push_back(-1);
  }
  return tensor.with(tensor.core.permute(axes));
}

template <class Core>
Tensor<Core> permuted(const Tensor<Core>& tensor, nb::handle axes) {
  if (!nb::isinstance<nb::iterable>(axes)) return in_order(tensor, {axis_of(axes, tensor.rank())});
  std::vector<int> order;
  for (const nb::handle axis : axes) order.push_back(axis_of(axis, tensor.rank()));
  return in_order(tensor, std::move(order));
}

template <class Core>
Tensor<Core> transposed(const Tensor<Core>& tensor) {
  std::vector<int> order(tensor.rank());
  std::iota(order.rbegin(), order.rend(), 0);
  return in_order(tensor, std::move(order));
}

template <class Core>
Tensor<Core> broadcast(const Tensor<Core>& tensor, nb::handle shape) {
  Shape lengths = integers_of(shape, "a length");
  if (tensor.has_records()) lengths.push_back(tensor.core.shape().back());
  return tensor.with(tensor.core.broadcast(lengths));
}

template <class Core>
Tensor<Core> reinterpreted(const Tensor<Core>& tensor, nb::handle dtype) {
  tensor.require_stored_values();
  const Format& old = tensor.format();
  Format format = format_of(dtype);
  if (tensor.has_records()) {
    if (8 * tensor.core.shape().back() != format.storage_bits()) {
      refuse_type("{} and {} are not of one width", tensor.dtype_name(), name(format.dtype));
    }
    return {tensor.core.reinterpret(format).select(-1, 0), {}, tensor.owner, tensor.guard};
  }
  // Between these, only the reading of the bits changes, and not how they are stored.
  format.padded = old.padded && bits(format.dtype) == bits(old.dtype);
  if (std::minmax(old.dtype, format.dtype) == std::minmax(Dtype::float32, Dtype::tfloat32)) {
    format.swapped = format.swapped || old.swapped;
  }
  return tensor.with(tensor.core.reinterpret(format));
}

/// Makes a method of `part_of`, whose result is of the same Python class as the tensor.
template <class Core, class... Arguments>
auto same_class(Tensor<Core> (*part_of)(const Tensor<Core>&, Arguments...)) {
  return [part_of](nb::pointer_and_handle<Tensor<Core>> self, Arguments... arguments) {
    Tensor<Core> part = part_of(*self.p, arguments...);
    nb::object result = nb::inst_alloc(self.h.type());
    new (nb::inst_ptr<Tensor<Core>>(result)) Tensor<Core>(std::move(part));
    nb::inst_mark_ready(result);
    return result;
  };
}

/// Takes the items of a list as separate arguments.
template <class Core, Tensor<Core> (*part_of)(const Tensor<Core>&, nb::handle)>
Tensor<Core> spread(const Tensor<Core>& tensor, const nb::args& items) {
  return part_of(tensor, items);
}

/// An `AttributeError`, since NumPy's functions would call a method of that name.
[[noreturn]] inline void refuse_transpose(nb::handle /*tensor*/) {
  throw nb::attribute_error(
      "there is no transpose, since NumPy and PyTorch read its arguments differently; give all "
      "the axes to permute, as in permute(0, 2, 1), or use .T to reverse them");
}

template <class Core>
nb::class_<Tensor<Core>> bind_tensor(nb::module_& module, const char* name) {
  using Self = Tensor<Core>;
  using namespace nb::literals;
  return nb::class_<Self>(module, name, guard_slots<Self>())
      .def_prop_ro(
          "shape",
          [](const Self& self) {
            return nb::typed<nb::tuple, int, nb::ellipsis>(nb::tuple(nb::cast(self.shape())));
          })
      .def_prop_ro("ndim", &Self::rank)
      .def_prop_ro(
          "size", [](const Self& self) { return Layout(Dtype::bit, self.shape()).elements(); },
          "The number of elements.")
      .def("__len__",
           [](const Self& self) {
             if (self.rank() == 0) refuse_type("a tensor without axes has no length");
             return self.core.shape()[0];
           })
      .def(
          "__iter__",
          [](nb::handle self) {
            const nb::dict builtins = nb::builtins();
            return builtins["map"](self.attr("__getitem__"), builtins["range"](nb::len(self)));
          },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[typing.Self]"))
      .def("__copy__", same_class(+[](const Self& self) { return self; }),
           nb::sig("def __copy__(self) -> typing.Self"))
      .def("__getitem__", same_class(indexed<Core>), anything,
           nb::sig("def __getitem__(self, index: stridepack._arguments.Index, /) -> typing.Self"),
           "NumPy's basic indexing. Nothing is copied or read.")
      .def("permute", same_class(permuted<Core>), "axes"_a.none(),
           nb::sig("def permute(self, axes: collections.abc.Sequence[int]) -> typing.Self"),
           "Axis i of the result is axis `axes[i]`.")
      .def("permute", same_class(spread<Core, permuted<Core>>),
           nb::sig("def permute(self, *axes: int) -> typing.Self"))
      .def_prop_ro("transpose", refuse_transpose, nb::sig("def transpose(self) -> typing.NoReturn"),
                   "Use `permute` or `T`.")
      .def_prop_ro("T", same_class(transposed<Core>), nb::sig("def T(self) -> typing.Self"),
                   "The axes in reverse order.")
      .def(
          "broadcast", same_class(broadcast<Core>), "shape"_a.none(),
          nb::sig("def broadcast(self, shape: int | collections.abc.Sequence[int]) -> typing.Self"),
          "By NumPy's rules: axes are added in front, and those of length 1 are repeated.")
      .def("broadcast", same_class(spread<Core, broadcast<Core>>),
           nb::sig("def broadcast(self, *shape: int) -> typing.Self"))
      .def("reinterpret", same_class(reinterpreted<Core>), "dtype"_a.none(),
           nb::sig("def reinterpret(self, dtype: object) -> typing.Self"),
           "The same bits as other elements. For another width the last axis changes its length.")
      .def_prop_ro("_dtype_name", &Self::dtype_name)
      .def_prop_ro("_format", [](const Self& self) { return self.format(); })
      .def_prop_ro(
          "_record", [](const Self& self) { return self.has_records() ? self.record : nb::none(); },
          nb::sig("def _record(self) -> stridepack._records.Record | None"));
}

}  // namespace stridepack::python
