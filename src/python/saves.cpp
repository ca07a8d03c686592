// Saving tensor files.
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "python/files.hpp"
#include "stridepack/save.hpp"

namespace stridepack::python {
namespace {

using DtypeName = std::optional<std::string>;

std::optional<Dtype> dtype_named(const DtypeName& text) {
  return text ? std::optional(parse_dtype(*text)) : std::nullopt;
}

void save_safetensors(const nb::bytes& path,
                      const std::vector<std::tuple<std::string, Array, DtypeName>>& entries,
                      const Metadata& metadata, nb::handle overflow, nb::handle threads) {
  const CopyOptions options = copy_options_of(overflow, threads, INT64_MAX);
  std::vector<NamedTensor> tensors;
  tensors.reserve(entries.size());
  for (const auto& [name, array, dtype] : entries) {
    array.use(false);
    tensors.push_back({name, array.core, dtype_named(dtype)});
  }
  interruptibly([&, file = path_of(path)](const Poll& poll) {
    save(file, tensors, metadata, options, poll);
  });
}

/// `element` is the `descr` of records, or else any dtype to cast to.
void save_npy(const nb::bytes& path, const Array& array, const DtypeName& element,
              nb::handle overflow, nb::handle threads) {
  const CopyOptions options = copy_options_of(overflow, threads, array.core.elements());
  array.use(false);
  interruptibly([&, file = path_of(path)](const Poll& poll) {
    if (array.has_records()) return save_records(file, array.core, element.value(), options, poll);
    save(file, array.core, dtype_named(element), options, poll);
  });
}

}  // namespace

void bind_saves(nb::module_& module) {
  module.def("save_safetensors", save_safetensors, nb::arg(), nb::arg(), nb::arg(), anything,
             anything);
  module.def("save_npy", save_npy, nb::arg(), nb::arg(), anything, anything, anything);
}

}  // namespace stridepack::python
