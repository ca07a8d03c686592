// Tensor files.
#include <filesystem>
#include <string>
#include <tuple>
#include <vector>

#include "python/binding.hpp"
#include "stridepack/tensor_file.hpp"

namespace stridepack::python {
namespace {

using Path = std::filesystem::path;

void save_safetensors(const Path& path,
                      const std::vector<std::tuple<std::string, View, DtypeName>>& entries,
                      const Metadata& metadata, std::string_view overflow, Threads threads) {
  std::vector<NamedTensor> tensors;
  tensors.reserve(entries.size());
  for (const auto& [name, view, dtype] : entries)
    tensors.push_back({name, view, dtype_named(dtype)});
  save(path, tensors, metadata, copy_options(overflow, threads, INT64_MAX));
}

void save_npy(const Path& path, const View& view, const DtypeName& dtype, std::string_view overflow,
              Threads threads) {
  save(path, view, dtype_named(dtype), copy_options(overflow, threads, view.elements()));
}

void save_npy_records(const Path& path, const View& records, std::string_view descr,
                      std::string_view overflow, Threads threads) {
  save_records(path, records, descr, copy_options(overflow, threads, records.elements()));
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("save_safetensors", save_safetensors, WithoutGil());
  module.def("save_npy", save_npy, WithoutGil());
  module.def("save_records", save_npy_records, WithoutGil());

  bind_laid_out<StoredTensor>(module, "StoredTensor")
      .def(
          "read_into",
          [](const StoredTensor& self, const View& to, std::string_view overflow, Threads threads) {
            self.read_into(to, copy_options(overflow, threads, to.elements()));
          },
          WithoutGil());

  nb::class_<TensorFile>(module, "TensorFile")
      .def_static(
          "open", [](const Path& path) { return TensorFile(path); }, WithoutGil())
      .def_prop_ro("format",
                   [](const TensorFile& self) {
                     return self.format() == FileFormat::npy ? "npy" : "safetensors";
                   })
      .def_prop_ro("names", &TensorFile::names)
      .def_prop_ro("metadata", &TensorFile::metadata)
      .def_prop_ro("holds_records", &TensorFile::holds_records)
      .def_prop_ro("descr", &TensorFile::descr)
      .def("tensor", &TensorFile::operator[]);
}

}  // namespace stridepack::python
