// Reading tensor files.
#include "python/files.hpp"

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "python/indexing.hpp"
#include "stridepack/tensor_file.hpp"

namespace stridepack::python {
namespace {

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

/// By name, for the arrays whose elements have no dtype.
std::map<std::string, std::string> record_descrs(const TensorFile& file) {
  std::map<std::string, std::string> descrs;
  if (file.format() == FileFormat::safetensors) return descrs;
  for (const std::string& name : file.names()) {
    if (file.can_read(name) && file.holds_records(name)) descrs[name] = file.descr(name);
  }
  return descrs;
}

}  // namespace

void bind_files(nb::module_& module) {
  nb::class_<TensorFile>(module, "TensorFile")
      .def("__init__",
           [](TensorFile* self, const nb::bytes& path) {
             const std::filesystem::path file = path_of(path);
             const ReleasedGil released;
             new (self) TensorFile(file);
           })
      .def_prop_ro("format", [](const TensorFile& self) { return name(self.format()); })
      .def_prop_ro("names", &TensorFile::names)
      .def_prop_ro("metadata", &TensorFile::metadata)
      .def_prop_ro("record_descrs", record_descrs);

  bind_tensor<StoredTensor>(module, "StoredTensor")
      .def("__init__",
           [](Stored* self, const TensorFile& file, std::string_view name,
              const std::optional<nb::object>& record) {
             new (self) Stored{file[name], record.value_or(nb::object())};
           })
      .def("_read_into", read_stored, anything, anything, anything);
}

}  // namespace stridepack::python
