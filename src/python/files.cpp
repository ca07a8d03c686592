// Tensor files.
#include <filesystem>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "python/indexing.hpp"
#include "stridepack/tensor_file.hpp"

namespace stridepack::python {
namespace {

using Stored = Tensor<StoredTensor>;
using DtypeName = std::optional<std::string>;

std::filesystem::path path_of(const nb::bytes& encoded) {
  return std::string(encoded.c_str(), encoded.size());
}

std::optional<Dtype> dtype_named(const DtypeName& text) {
  return text ? std::optional(parse_dtype(*text)) : std::nullopt;
}

/// Runs `job(poll)` without the GIL, so that Ctrl-C can stop it.
template <class Job>
void interruptibly(const Job& job) {
  const ReleasedGil released;
  job([&] { released.check_signals(); });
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

void read_stored(const Stored& source, nb::handle out, nb::handle overflow, nb::handle threads) {
  const Array target = array_of(out);
  const CopyOptions options = copy_options_of(overflow, threads, target.core.elements());
  require_same_shape(source, target);
  require_same_records(source, target);
  target.use(true);
  for_each_part(source, target, [&](const StoredTensor& from, const View& to) {
    interruptibly([&](const Poll& poll) { from.read_into(to, options, poll); });
  });
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("save_safetensors", save_safetensors, nb::arg(), nb::arg(), nb::arg(), anything,
             anything);
  module.def("save_npy", save_npy, nb::arg(), nb::arg(), anything, anything, anything);

  nb::class_<TensorFile>(module, "TensorFile")
      .def("__init__",
           [](TensorFile* self, const nb::bytes& path) {
             const std::filesystem::path file = path_of(path);
             const ReleasedGil released;
             new (self) TensorFile(file);
           })
      .def_prop_ro("is_npy",
                   [](const TensorFile& self) { return self.format() == FileFormat::npy; })
      .def_prop_ro("names", &TensorFile::names)
      .def_prop_ro("metadata", &TensorFile::metadata)
      .def_prop_ro("holds_records", &TensorFile::holds_records)
      .def_prop_ro("descr", &TensorFile::descr);

  bind_tensor<StoredTensor>(module, "StoredTensor")
      .def("__init__",
           [](Stored* self, const TensorFile& file, std::string_view name,
              const std::optional<nb::object>& record) {
             new (self) Stored{file[name], record.value_or(nb::object())};
           })
      .def("_read_into", read_stored, anything, anything, anything);
}

}  // namespace stridepack::python
