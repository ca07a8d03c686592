// Views from and to DLPack's capsules.
#include <dlpack/dlpack.h>

#include <memory>
#include <utility>

#include "python/tensor.hpp"
#include "stridepack/dlpack.hpp"

namespace stridepack::python {
namespace {

using Unversioned = DLManagedTensor;
using Versioned = DLManagedTensorVersioned;

/// A consumer renames the capsule, and from then on answers for the tensor.
template <class Managed>
struct CapsuleOf;
template <>
struct CapsuleOf<Versioned> {
  static constexpr const char* fresh = "dltensor_versioned";
  static constexpr const char* used = "used_dltensor_versioned";
};
template <>
struct CapsuleOf<Unversioned> {
  static constexpr const char* fresh = "dltensor";
  static constexpr const char* used = "used_dltensor";
};

/// Null unless it is a fresh capsule of this kind.
template <class Managed>
Managed* tensor_in(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, CapsuleOf<Managed>::fresh) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, CapsuleOf<Managed>::fresh));
}

template <class Managed>
std::optional<View> consume(nb::handle capsule) {
  auto* tensor = tensor_in<Managed>(capsule.ptr());
  if (tensor == nullptr) return std::nullopt;
  PyCapsule_SetName(capsule.ptr(), CapsuleOf<Managed>::used);
  return from_dlpack(tensor);
}

Array view_of_capsule(nb::handle capsule) {
  // A write to a copy would be lost. An older capsule can't say that it is read-only, and libraries
  // of immutable arrays give one.
  const Versioned* const versioned = tensor_in<Versioned>(capsule.ptr());
  const bool shared =
      versioned != nullptr && (versioned->flags & DLPACK_FLAG_BITMASK_IS_COPIED) == 0;
  std::optional<View> view = consume<Versioned>(capsule);
  if (!view) view = consume<Unversioned>(capsule);
  if (!view) detail::fail(ErrorCode::invalid_argument, "__dlpack__ gave no unused DLPack capsule");
  // Throws for memory that the processor can't reach.
  const ConstMemory memory = view->memory();
  if (shared) return {std::move(*view)};
  return {View(memory, view->layout(), view->device(), view->owner())};
}

template <class Managed>
nb::object offer(Managed* tensor) {
  PyObject* capsule = PyCapsule_New(tensor, CapsuleOf<Managed>::fresh, [](PyObject* self) {
    const nb::error_scope pending;
    if (auto* unused = tensor_in<Managed>(self)) unused->deleter(unused);
  });
  if (capsule == nullptr) tensor->deleter(tensor);
  return owned(capsule);
}

/// A view that keeps its memory alive by itself. Its last copy may go on any thread.
View owning_view(const Array& array) {
  const View& view = array.core;
  if (!array.owner.is_valid()) return view;
  const std::shared_ptr<const void> owner(array.owner.inc_ref().ptr(), [](PyObject* held) {
    if (!nb::is_alive()) return;
    if (const nb::gil_scoped_acquire gil; gil.is_valid()) Py_DECREF(held);
  });
  if (view.read_only()) return {view.memory(), view.layout(), view.device(), owner};
  return {view.writable_memory(), view.layout(), view.device(), owner};
}

nb::object capsule_of_view(const Array& array, bool versioned, bool copied) {
  const View view = owning_view(array);
  if (!versioned && (view.read_only() || view.layout().format().padded)) {
    detail::fail(ErrorCode::invalid_argument,
                 "DLPack before version 1 can't say that a tensor is read-only or padded");
  }
  auto* exported = to_dlpack(view);
  if (copied) exported->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  if (versioned) return offer(exported);
  return offer(new Unversioned{exported->dl_tensor, exported, [](Unversioned* self) {
                                 auto* inner = static_cast<Versioned*>(self->manager_ctx);
                                 delete self;
                                 inner->deleter(inner);
                               }});
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("from_dlpack", view_of_capsule);
  module.def("to_dlpack", capsule_of_view);
}

}  // namespace stridepack::python
