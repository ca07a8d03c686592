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

/// Runs `job(poll)` without the GIL, so that Ctrl-C can stop it.
template <class Job>
void interruptibly(const Job& job) {
  const ReleasedGil released;
  job([&] { released.check_signals(); });
}

void save_safetensors(const Path& path,
                      const std::vector<std::tuple<std::string, View, DtypeName>>& entries,
                      const Metadata& metadata, std::string_view overflow, Threads threads) {
  std::vector<NamedTensor> tensors;
  tensors.reserve(entries.size());
  for (const auto& [name, view, dtype] : entries)
    tensors.push_back({name, view, dtype_named(dtype)});
  const CopyOptions options = copy_options(overflow, threads, INT64_MAX);
  interruptibly([&](const Poll& poll) { save(path, tensors, metadata, options, poll); });
}

void save_npy(const Path& path, const View& view, const DtypeName& dtype, std::string_view overflow,
              Threads threads) {
  const CopyOptions options = copy_options(overflow, threads, view.elements());
  interruptibly([&](const Poll& poll) { save(path, view, dtype_named(dtype), options, poll); });
}

void save_npy_records(const Path& path, const View& records, std::string_view descr,
                      std::string_view overflow, Threads threads) {
  const CopyOptions options = copy_options(overflow, threads, records.elements());
  interruptibly([&](const Poll& poll) { save_records(path, records, descr, options, poll); });
}

void read_stored(const StoredTensor& tensor, const View& to, std::string_view overflow,
                 Threads threads) {
  const CopyOptions options = copy_options(overflow, threads, to.elements());
  interruptibly([&](const Poll& poll) { tensor.read_into(to, options, poll); });
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("save_safetensors", save_safetensors);
  module.def("save_npy", save_npy);
  module.def("save_records", save_npy_records);

  bind_laid_out<StoredTensor>(module, "StoredTensor").def("read_into", read_stored);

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
