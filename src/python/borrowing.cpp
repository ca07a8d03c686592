#include "python/borrowing.hpp"

#include <dlpack/dlpack.h>

#include <array>
#include <atomic>

#include "files/mapped_memory.hpp"
#include "python/numpy.hpp"
#include "python/tensor.hpp"

namespace stridepack::python {
namespace {

using detail::BorrowedView;
using std::int64_t;

/// What `_torch.py` tells the extension when it is imported.
struct Torch {
  nb::object tensor_type;
  nb::object parameter_type;
  DLPackDLTensorFromPyObjectNoSync describe;
  nb::object formats;
  nb::object allow_write;
  nb::object empty_like;
  /// Of the tensor's class, and the last of the storage's. A call by name takes twice as long.
  nb::object is_neg, is_conj, storage_offset, untyped_storage, nbytes;
  nb::object dtype_name = nb::steal(PyUnicode_InternFromString("dtype"));
};
constinit std::atomic<const Torch*> torch = nullptr;

void connect_torch(nb::handle module, const nb::capsule& exchange, nb::object formats,
                   nb::object allow_write, nb::object empty_like) {
  const auto* api = static_cast<const DLPackExchangeAPI*>(exchange.data("dlpack_exchange_api"));
  if (api->header.version.major != DLPACK_MAJOR_VERSION ||
      api->dltensor_from_py_object_no_sync == nullptr) {
    return;
  }
  const nb::object type = module.attr("Tensor");
  torch = new Torch{type,
                    module.attr("nn").attr("Parameter"),
                    api->dltensor_from_py_object_no_sync,
                    std::move(formats),
                    std::move(allow_write),
                    std::move(empty_like),
                    type.attr("is_neg"),
                    type.attr("is_conj"),
                    type.attr("storage_offset"),
                    type.attr("untyped_storage"),
                    module.attr("UntypedStorage").attr("nbytes")};
}

nb::object called(nb::handle function, nb::handle argument) {
  // The function may use the place before its arguments.
  std::array<PyObject*, 2> places = {nullptr, argument.ptr()};
  return owned(
      PyObject_Vectorcall(function.ptr(), &places[1], 1 | PY_VECTORCALL_ARGUMENTS_OFFSET, nullptr));
}

bool is_torch_tensor(nb::handle object) {
  const Torch* const known = torch;
  return known != nullptr &&
         (object.type().is(known->tensor_type) || object.type().is(known->parameter_type));
}

/// The package keeps its answers by dtype.
bool is_hashable(nb::handle dtype) {
  if (PyObject_Hash(dtype.ptr()) != -1) return true;
  PyErr_Clear();
  return false;
}

}  // namespace

bool Loan::take(nb::handle tensor, BorrowedView& view) {
  tensor_ = nb::borrow(tensor);
  if (tensor.type().is(package.ndarray)) return take_array(view);
  if (is_torch_tensor(tensor)) return take_from_torch(view);
  const Array* array = nullptr;
  if (!nb::try_cast(tensor, array, false) || array == nullptr || array->has_records()) return false;
  array->use(false);
  return view.borrow(array->core);
}

bool Loan::take_new(const Loan& model, nb::handle dtype, BorrowedView& view) {
  if (!dtype.is_none() && (model.record_.is_valid() || !is_hashable(dtype))) return false;
  if (is_torch_tensor(model.tensor_)) {
    tensor_ = torch.load()->empty_like(model.tensor_, dtype);
    if (!is_torch_tensor(tensor_) || !take_from_torch(view)) return false;
    detail::prefer_huge_pages({view.origin, static_cast<std::size_t>(view.room_bytes)});
    return true;
  }
  if (!model.tensor_.type().is(package.ndarray)) return false;
  const NumpyArray& array = NumpyArray::of(model.tensor_);
  nb::object element = nb::borrow(array.dtype);
  if (!dtype.is_none()) {
    element = called(package.exact_dtype, dtype);
  } else if (const Format* const format = array.format(); format != nullptr && format->swapped) {
    element = element.attr("newbyteorder")("=");
  }
  if (element.is_none()) return false;
  tensor_ = empty_array(array.rank, array.shape, element);
  return take_array(view);
}

void Loan::allow_write() const {
  if (is_torch_tensor(tensor_)) {
    called(torch.load()->allow_write, tensor_);
  } else {
    nb::cast<const Array&>(tensor_).use(true);
  }
}

bool Loan::take_array(BorrowedView& view) {
  const NumpyArray& array = NumpyArray::of(tensor_);
  int64_t record_bytes = 0;
  if (const Format* const format = array.format()) {
    view.bare.format = *format;
  } else {
    const NumpyDtype& element = NumpyDtype::of(array.dtype);
    record_ = nb::borrow(array.dtype);
    record_bytes = element.item_bytes;
    if (record_bytes == 0 || element.has_objects()) return false;
  }
  view.origin = array.data;
  view.read_only = array.read_only();
  return view.bare.set_axes(array.rank, array.shape, array.strides_bytes) &&
         (record_bytes == 0 || view.bare.add_axis(record_bytes, 1));
}

bool Loan::take_from_torch(BorrowedView& view) {
  const Torch& known = *torch;
  const nb::object dtype = nb::getattr(tensor_, known.dtype_name);
  const Format* const format = format_in(known.formats, dtype);
  if (format == nullptr) return false;
  DLTensor described;
  if (known.describe(tensor_.ptr(), &described) != 0) {
    PyErr_Clear();
    return false;
  }
  if (described.device.device_type != kDLCPU || described.data == nullptr) return false;
  view.origin = static_cast<std::byte*>(described.data) + described.byte_offset;
  view.bare.format = *format;
  view.bare.stride_bits = described.dtype.bits;
  if (!view.bare.set_axes(described.ndim, described.shape, described.strides)) return false;

  // DLPack says nothing of these.
  storage_ = called(known.untyped_storage, tensor_);
  const int64_t offset_bytes =
      nb::cast<int64_t>(called(known.storage_offset, tensor_)) * (described.dtype.bits / 8);
  view.room_bytes = nb::cast<int64_t>(called(known.nbytes, storage_)) - offset_bytes;
  const bool has_memory = reinterpret_cast<std::intptr_t>(described.data) != offset_bytes;
  return has_memory && !called(known.is_neg, tensor_).is(Py_True) &&
         (described.dtype.code != kDLComplex || !called(known.is_conj, tensor_).is(Py_True));
}

void bind_borrowing(nb::module_& module) { module.def("connect_torch", connect_torch); }

}  // namespace stridepack::python
