// Saving tensor files, whole or in parts.
#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "exchange/joint_writer.hpp"
#include "files/catalogue.hpp"
#include "files/path_meaning.hpp"
#include "files/save_as.hpp"
#include "python/files.hpp"
#include "python/indexing.hpp"
#include "python/messages/network.hpp"
#include "stridepack/tensor_writer.hpp"

namespace stridepack::python {
namespace {

using OutputPart = Tensor<OutputTensor>;

/// `target` is a path as bytes, or a function that writes. Only if it `borrows` is it given the
/// core's own memory. Python keeps both functions alive.
void construct_output(Output* self, nb::handle target, bool borrows, bool durable,
                      nb::handle max_shard_bytes, bool fortran, nb::handle progress) {
  OutputOptions options{.durable = durable, .order = fortran ? Order::fortran : Order::c};
  if (!max_shard_bytes.is_none()) {
    options.max_shard_bytes = integer_of(max_shard_bytes, "max_shard_bytes");
  }
  if (!progress.is_none()) {
    options.progress = [progress](std::int64_t done, std::int64_t total) {
      call_back([&] { progress(done, total); });
    };
  }
  if (nb::isinstance<nb::bytes>(target)) {
    new (self) Output(path_of(nb::borrow<nb::bytes>(target)), std::move(options));
    return;
  }
  const auto sink = [target, borrows](std::span<const std::byte> bytes) {
    char* const data = reinterpret_cast<char*>(const_cast<std::byte*>(bytes.data()));
    call_back([&] {
      target(owned(borrows ? PyMemoryView_FromMemory(data, std::ssize(bytes), PyBUF_READ)
                           : PyBytes_FromStringAndSize(data, std::ssize(bytes))));
    });
  };
  new (self) Output(sink, std::move(options));
}

Source source_to_save(nb::handle tensor) {
  if (nb::isinstance<Stored>(tensor)) return nb::cast<const Stored&>(tensor).core;
  const auto& array = nb::cast<const Array&>(tensor);
  array.use(false);
  return array.core;
}

/// A name, a tensor, any dtype to cast to, and the `descr` of records.
using SavedEntry = std::tuple<std::string, nb::object, std::optional<std::string>, std::string>;

/// `origin` is the file whose tensors these are, or null.
void save_entries(const Output& output, std::string_view suffix,
                  const std::vector<SavedEntry>& entries, const Metadata& metadata, bool compress,
                  const TensorFile* origin, nb::handle overflow, nb::handle threads) {
  std::vector<NamedArray> arrays;
  arrays.reserve(entries.size());
  std::int64_t elements = 0;
  for (const auto& [name, tensor, dtype, descr] : entries) {
    const std::optional cast = dtype ? std::optional(parse_dtype(*dtype)) : std::nullopt;
    arrays.push_back({name, source_to_save(tensor), cast, descr});
    elements += std::min<std::int64_t>(arrays.back().view.elements(), INT32_MAX);
  }
  const FileFormat format = detail::format_named(suffix).value();
  const Compression compression = compress ? Compression::deflate : Compression::none;
  const CopyOptions options = copy_options_of(overflow, threads, elements);
  const std::string_view index =
      origin != nullptr ? detail::catalogue_of(*origin).index : std::string_view();
  interruptibly([&](const Poll& poll) {
    detail::save_as(format, output, arrays, metadata, compression, options, poll, index);
  });
}

detail::SavePlan plan_of(
    const Output& output, bool npy,
    const std::vector<std::tuple<std::string, nb::object, std::string>>& entries,
    const Metadata& metadata) {
  std::vector<DeclaredTensor> tensors;
  tensors.reserve(entries.size());
  for (const auto& [name, shape, dtype] : entries) {
    tensors.push_back({name, parse_dtype(dtype), integers_of(shape, "a length")});
  }
  return npy ? detail::plan_npy(tensors.at(0).dtype, tensors[0].shape, output.options)
             : detail::plan_safetensors(tensors, metadata, output.options);
}

/// Dropping it waits for no other rank, since Python may do that at any time.
class OpenWriter {
 public:
  OpenWriter(const detail::SavePlan& plan, const Output& output, nb::handle comm) {
    std::unique_ptr<exchange::Network> network = comm.is_none() ? nullptr : network_of(comm);
    interruptibly([&](const Poll& poll) {
      core_ = network ? exchange::JointWriter::make(
                            std::move(network), [&] { return plan; }, output, poll)
                      : std::make_shared<detail::Writer>(plan, output, poll);
    });
    writer = TensorWriter(core_);
  }
  OpenWriter(const OpenWriter&) = delete;
  OpenWriter& operator=(const OpenWriter&) = delete;
  ~OpenWriter() { core_->take_files(); }

  /// Discards the file if it is open. Returns whether the other ranks are done with it.
  bool end() {
    auto* const joint = dynamic_cast<exchange::JointWriter*>(core_.get());
    bool settled = true;
    interruptibly([&](const Poll&) {
      writer.discard();
      settled = joint == nullptr || joint->settle();
    });
    return settled;
  }

  TensorWriter writer{nullptr};

 private:
  std::shared_ptr<detail::Writer> core_;
};

void write_part(const OutputPart& part, nb::handle tensor, nb::handle overflow,
                nb::handle threads) {
  const Source source = source_to_save(tensor);
  const CopyOptions options = copy_options_of(overflow, threads, part.core.elements());
  interruptibly([&](const Poll& poll) { part.core.write(source, options, poll); });
}

}  // namespace

void bind_saves(nb::module_& module) {
  const auto& any = anything;
  nb::class_<Output>(module, "Output")
      .def("__init__", construct_output, any, nb::arg(), nb::arg(), any, nb::arg(), any);
  module.def("format_of_path", [](const nb::bytes& path) -> std::optional<std::string> {
    const std::optional format = detail::meaning_of(path_of(path)).format;
    return format ? std::optional(std::string(name(*format))) : std::nullopt;
  });
  module.def("shard_bytes_of_path", [](const nb::bytes& path) -> std::optional<std::int64_t> {
    if (!detail::meaning_of(path_of(path)).only_shards) return std::nullopt;
    return detail::default_shard_bytes;
  });
  module.def("save", save_entries, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), any, any,
             any);

  const nb::class_<detail::SavePlan> plan(module, "SavePlan");
  module.def("plan_save", plan_of);
  nb::class_<OpenWriter>(module, "TensorWriter")
      .def(nb::init<const detail::SavePlan&, const Output&, nb::handle>(), nb::arg(), nb::arg(),
           any)
      .def_prop_ro("names", [](const OpenWriter& self) { return self.writer.names(); })
      .def("commit",
           [](OpenWriter& self) {
             interruptibly([&](const Poll& poll) { self.writer.commit(poll); });
           })
      .def("end", &OpenWriter::end);
  bind_tensor<OutputTensor>(module, "OutputTensor")
      .def("__init__",
           [](OutputPart* self, const OpenWriter& file, std::string_view name, nb::object owner) {
             new (self) OutputPart{file.writer[name], {}, std::move(owner)};
           })
      .def("_write", write_part, any, any, any);
}

}  // namespace stridepack::python
