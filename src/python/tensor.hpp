// A tensor as Python sees it, in memory or in a file.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "python/arguments.hpp"
#include "stridepack/view.hpp"
#include "tensor/checks.hpp"

namespace stridepack::python {

/// `Core` is `View` or `StoredTensor`. Only `core` may be used without the GIL.
template <class Core>
struct Tensor {
  Core core;
  /// The package's `Record`, for elements that are only bytes to the core. It has one more axis
  /// then, over those bytes.
  nb::object record = {};
  /// Keeps the memory alive, if `core` does not.
  nb::object owner = {};
  /// For memory that can't be pinned: `guard(writes)` raises if it is no longer fit for that use.
  nb::object guard = {};

  [[nodiscard]] bool has_records() const { return record.is_valid(); }
  [[nodiscard]] const Format& format() const { return core.layout().format(); }
  [[nodiscard]] int rank() const { return core.rank() - (has_records() ? 1 : 0); }
  [[nodiscard]] Shape shape() const {
    return {core.shape().begin(), core.shape().begin() + rank()};
  }
  [[nodiscard]] std::string dtype_name() const {
    return has_records() ? text_of(record) : std::string(name(core.dtype()));
  }
  [[nodiscard]] Tensor with(Core part) const { return {std::move(part), record, owner, guard}; }

  /// Comes just before the memory is read or written.
  void use(bool writes) const {
    if (guard.is_valid()) guard(writes);
  }

  /// The ranges of bytes of a record that hold data.
  [[nodiscard]] std::vector<Slice> data_spans() const {
    std::vector<Slice> spans;
    for (const nb::handle span : nb::object(record.attr("spans"))) {
      spans.push_back({nb::cast<std::int64_t>(span[0]), nb::cast<std::int64_t>(span[1])});
    }
    return spans;
  }

  /// For a use that looks at the stored bits.
  void require_stored_values() const {
    if (format().negated || format().conjugated) {
      detail::fail(ErrorCode::invalid_argument,
                   "the memory of a lazily negated or conjugated tensor does not hold its values; "
                   "pass stridepack.contiguous(tensor)");
    }
  }

  [[nodiscard]] bool swapped() const {
    return has_records() ? nb::cast<bool>(record.attr("swapped")) : format().swapped;
  }
};

using Array = Tensor<View>;

/// Anything that serves as a tensor.
Array array_of(nb::handle source);
/// The same for a use as plain memory.
Array memory_of(nb::handle source);

/// One axis of integers.
Integers indices_of(nb::handle indices);

/// Whether it fills whole bytes, in C order without gaps.
bool is_plain_memory(const View& view);
/// The bytes of a view without gaps. Both throw `invalid_argument` for any other view, and the
/// second also for a read-only one.
ConstBytes bytes_of(const View& view);
Bytes writable_bytes_of(const View& view);

/// A `bytes` object, all of which must be written before Python sees it.
struct NewBytes {
  explicit NewBytes(std::int64_t size);

  nb::bytes object;
  std::span<std::byte> memory;
};

/// Lets Python collect a cycle through the guard of `(instance->*array)`, or of the instance.
template <class Class, auto... array>
nb::type_slots guard_slots() {
  static const traverseproc traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self)) Py_VISIT((*nb::inst_ptr<Class>(self).*....*array).guard.ptr());
    return 0;
  };
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse)}, {}};
  return {slots};
}

/// The core sees only bytes in records, so it would copy them to or from any others.
template <class Core>
void require_same_records(const Tensor<Core>& source, const Array& target) {
  if (source.has_records() != target.has_records() ||
      (source.has_records() && source.record.not_equal(target.record))) {
    refuse_type(
        "there is no cast from {} to {}: structures, strings, dates and the like are copied only "
        "between equal dtypes",
        source.dtype_name(), target.dtype_name());
  }
}

template <class Core>
void require_same_shape(const Tensor<Core>& source, const Array& target) try {
  detail::require_same_shape(source.shape(), target.shape());
} catch (const Error& error) {
  detail::fail(error.code(),
               "{}; to repeat the source, use numpy.broadcast_to, Tensor.expand or stridepack's "
               "broadcast method",
               error.what());
}

/// Calls `move(from, to)` for parts that together reach the data, and none of the gaps in records.
template <class Core, class Move>
void for_each_part(const Tensor<Core>& source, const Array& target, const Move& move) {
  if (!target.has_records()) return move(source.core, target.core);
  for (const Slice& span : target.data_spans()) {
    move(source.core.slice(-1, span), target.core.slice(-1, span));
  }
}

}  // namespace stridepack::python
