// The commonest tensors, taken for the length of one call and without allocating.
#pragma once

#include "python/binding.hpp"
#include "tensor/kept_copies.hpp"

namespace stridepack::python {

/// Keeps the memory of a tensor alive, and NumPy from resizing it.
class Loan {
 public:
  /// Fills `view`. Returns false for all but NumPy's arrays, PyTorch's dense tensors and `View`s,
  /// and for the unusual among those. `array_of` takes or refuses the rest.
  [[nodiscard]] bool take(nb::handle tensor, detail::BorrowedView& view);
  /// The same for a new tensor like that of another loan, in C order and of `dtype` unless that is
  /// None. It is then `tensor()`.
  [[nodiscard]] bool take_new(const Loan& model, nb::handle dtype, detail::BorrowedView& view);

  /// Whether `allow_write` must come before a write. That may throw, and PyTorch counts it as one.
  [[nodiscard]] bool is_guarded() const { return !tensor_.type().is(package.ndarray); }
  void allow_write() const;

  [[nodiscard]] const nb::object& tensor() const { return tensor_; }
  /// NumPy's dtype, if elements are only bytes to the core. The view has one more axis then.
  [[nodiscard]] const nb::object& record() const { return record_; }

 private:
  bool take_array(detail::BorrowedView& view);
  bool take_from_torch(detail::BorrowedView& view);

  nb::object tensor_;
  nb::object record_;
  nb::object storage_;
};

}  // namespace stridepack::python
