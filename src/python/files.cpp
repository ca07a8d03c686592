// Reading tensor files.
#include "python/files.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "python/indexing.hpp"
#include "stridepack/tensor_file.hpp"

namespace stridepack::python {
namespace {

using Objects = nb::typed<nb::list, nb::any>;

void read_stored(const Objects& tensors, const Objects& outs, nb::handle overflow,
                 nb::handle threads) {
  std::vector<StoredTensor> parts;
  std::vector<View> views;
  std::vector<Array> targets;
  targets.reserve(outs.size());
  std::int64_t elements = 0;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const nb::object tensor = tensors[i];
    const auto& source = nb::cast<const Stored&>(tensor);
    const Array& target = targets.emplace_back(array_of(outs[i]));
    require_same_shape(source, target);
    require_same_records(source, target);
    elements += std::min<std::int64_t>(target.core.elements(), INT32_MAX);
    for_each_part(source, target, [&](const StoredTensor& from, const View& to) {
      parts.push_back(from);
      views.push_back(to);
    });
  }
  const CopyOptions options = copy_options_of(overflow, threads, elements);
  for (const Array& target : targets) target.use(true);
  interruptibly([&](const Poll& poll) { StoredTensor::read_each(parts, views, options, poll); });
}

/// New NumPy arrays in C order for a file without records. Python's own loop takes twice as long
/// for small tensors.
nb::typed<nb::list, nb::any> read_for_numpy(const TensorFile& file, nb::handle threads) {
  std::array<nb::handle, dtype_count> dtypes;
  for (const auto [dtype, element] : nb::borrow<nb::dict>(package.formats)) {
    const auto format = nb::cast<Format>(element);
    if (!format.swapped) dtypes[static_cast<int>(format.dtype)] = dtype;
  }
  nb::list arrays;
  std::vector<StoredTensor> tensors;
  std::vector<View> views;
  tensors.reserve(file.names().size());
  views.reserve(file.names().size());
  std::int64_t elements = 0;
  for (const std::string& name : file.names()) {
    const StoredTensor& tensor = tensors.emplace_back(file[name]);
    const nb::object array =
        package.ndarray(tensor.shape(), dtypes[static_cast<int>(tensor.dtype())]);
    arrays.append(array);
    elements += views.emplace_back(array_of(array).core).elements();
  }
  const CopyOptions options = copy_options_of(nb::str("saturate"), threads, elements);
  interruptibly([&](const Poll& poll) { StoredTensor::read_each(tensors, views, options, poll); });
  return arrays;
}

Stored reshaped(const Stored& tensor, const nb::args& lengths) {
  Shape shape = integers_of(lengths.size() == 1 ? lengths[0] : nb::handle(lengths), "a length");
  if (tensor.has_records()) {
    // An error should count the elements that the user sees.
    shape = detail::completed_shape(shape, tensor.shape());
    shape.push_back(tensor.core.shape().back());
  }
  return tensor.with(tensor.core.reshape(shape));
}

Stored taken(const Stored& tensor, int axis, nb::handle indices) {
  return tensor.with(tensor.core.take(axis, indices_of(indices)));
}

std::optional<TensorFile> file_from_stream(nb::handle next_bytes) {
  return TensorFile::from_stream([&](std::span<std::byte> buffer) {
    const auto piece = nb::cast<nb::bytes>(next_bytes(buffer.size()));
    std::memcpy(buffer.data(), piece.data(), std::min(piece.size(), buffer.size()));
    return piece.size();
  });
}

/// The bytes of each tensor that has a view.
std::vector<std::optional<Array>> mapped_bytes(const TensorFile& file) {
  std::vector<std::optional<Array>> arrays;
  for (const std::optional<View>& view : file.map()) {
    std::optional<Array>& array = arrays.emplace_back();
    if (!view) continue;
    const Memory memory = view->writable_memory();
    array = Array{View(Memory(std::span(memory.data(), memory.size())),
                       Layout(Dtype::uint8, {memory.size()}), {}, view->owner())};
  }
  return arrays;
}

std::vector<std::string> fortran_names(const TensorFile& file) {
  std::vector<std::string> names;
  if (file.format() == FileFormat::safetensors) return names;
  std::ranges::copy_if(file.names(), std::back_inserter(names), [&](const std::string& name) {
    return file.can_read(name) && file.fortran_order(name);
  });
  return names;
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
      .def_static("from_stream", file_from_stream)
      .def_static(
          "from_bytes",
          [](const Array& data) { return TensorFile::from_bytes(bytes_of(data.core)); },
          nb::keep_alive<0, 1>())
      .def("read_for_numpy", read_for_numpy, anything)
      .def("map", mapped_bytes)
      .def_prop_ro("fortran_names", fortran_names)
      .def_prop_ro("names", &TensorFile::names)
      .def_prop_ro("metadata", &TensorFile::metadata)
      .def_prop_ro("record_descrs", record_descrs);

  bind_tensor<StoredTensor>(module, "StoredTensor")
      .def(
          "__init__",
          [](Stored* self, const TensorFile& file, std::string_view name,
             const std::optional<nb::object>& record) {
            new (self) Stored{file[name], record.value_or(nb::object())};
          },
          nb::arg(), nb::arg(), anything)
      .def("reshape", same_class(reshaped),
           nb::sig("def reshape(self, *shape: int | collections.abc.Sequence[int]) -> typing.Self"),
           "The elements in C order, in another shape. One length may be -1. Nothing is read.")
      .def("_take", same_class(taken),
           nb::sig("def _take(self, axis: int, indices: object, /) -> typing.Self"));
  module.def("read_each", read_stored, nb::arg(), nb::arg(), anything, anything);
}

}  // namespace stridepack::python
