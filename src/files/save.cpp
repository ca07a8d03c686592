// The ways to save, each of which is a plan and a `Writer`.
#include "stridepack/save.hpp"

#include <algorithm>
#include <cerrno>
#include <ostream>

#include "base/fail.hpp"
#include "files/file.hpp"
#include "files/polling.hpp"
#include "files/save_as.hpp"
#include "files/shard_index.hpp"
#include "files/writer.hpp"
#include "stridepack/tensor_writer.hpp"

namespace stridepack {
namespace detail {
namespace {

/// There is a source for each of the plan's tensors, in their order.
void save_whole(SavePlan plan, const Output& output, const std::vector<const Source*>& sources,
                const CopyOptions& options, const Poll& poll) {
  for (std::size_t i = 0; i < sources.size(); ++i) {
    plan.about(i, [&] { check_source(*sources[i], plan.tensors[i].layout, options); });
  }
  Writer writer(std::move(plan), output, poll);
  const Polling pace(writer.with_progress(poll));
  for (std::size_t i = 0; i < sources.size(); ++i) {
    writer.write(i, writer.plan().tensors[i].layout, *sources[i], options, poll);
  }
  writer.commit(poll);
}

template <class Named>
void save_safetensors(const Output& output, const std::vector<Named>& tensors,
                      const Metadata& metadata, const CopyOptions& options, const Poll& poll,
                      std::string_view model_index = {}) {
  std::vector<DeclaredTensor> declared;
  declared.reserve(tensors.size());
  for (const Named& each : tensors) {
    declared.push_back({each.name, each.dtype.value_or(each.view.dtype()), each.view.shape()});
  }
  SavePlan plan = plan_safetensors(declared, metadata, output.options);
  if (output.options.max_shard_bytes) {
    const bool casts = std::ranges::any_of(
        tensors, [](const Named& each) { return each.dtype && each.dtype != each.view.dtype(); });
    plan.model_index = casts ? entries_after_cast(model_index) : std::string(model_index);
    plan.has_index = plan.has_index || has_own_entries(plan.model_index);
  }
  std::vector<const Source*> sources(tensors.size());
  for (const Named& each : tensors) sources[plan.find(each.name)] = &each.view;
  save_whole(std::move(plan), output, sources, options, poll);
}

}  // namespace

void save_as(FileFormat format, const Output& output, const std::vector<NamedArray>& arrays,
             const Metadata& metadata, Compression compression, const CopyOptions& options,
             const Poll& poll, std::string_view model_index) {
  switch (format) {
    case FileFormat::safetensors:
      return save_safetensors(output, arrays, metadata, options, poll, model_index);
    case FileFormat::npy:
      return save_whole(plan_npy(arrays.at(0), output.options), output, {&arrays[0].view}, options,
                        poll);
    case FileFormat::npz:
      return save_npz(output, arrays, metadata, compression, options, poll);
  }
}

}  // namespace detail

Output::Output(std::ostream& to, OutputOptions how)
    : sink([&to](std::span<const std::byte> bytes) {
        errno = 0;
        if (to.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)).flush())
          return;
        if (errno == 0) errno = EIO;
        detail::FileName{"the stream"}.fail_to("write");
      }),
      options(std::move(how)) {}

void save(const Output& output, const std::vector<NamedTensor>& tensors, const Metadata& metadata,
          const CopyOptions& options, const Poll& poll) {
  detail::save_safetensors(output, tensors, metadata, options, poll);
}

void save(const Output& output, const Source& array, std::optional<Dtype> dtype,
          const CopyOptions& options, const Poll& poll) {
  detail::save_whole(detail::plan_npy(dtype.value_or(array.dtype()), array.shape(), output.options),
                     output, {&array}, options, poll);
}

void save_records(const Output& output, const Source& records, std::string_view descr,
                  const CopyOptions& options, const Poll& poll) {
  detail::save_whole(detail::plan_records(records, descr, output.options), output, {&records},
                     options, poll);
}

TensorWriter create(const Output& output, const std::vector<DeclaredTensor>& tensors,
                    const Metadata& metadata, const Poll& poll) {
  return TensorWriter(std::make_shared<detail::Writer>(
      detail::plan_safetensors(tensors, metadata, output.options), output, poll));
}

TensorWriter create(const Output& output, Dtype dtype, const Shape& shape, const Poll& poll) {
  return TensorWriter(std::make_shared<detail::Writer>(
      detail::plan_npy(dtype, shape, output.options), output, poll));
}

void OutputTensor::write(const Source& source, const CopyOptions& options, const Poll& poll) const {
  if (!writer_) detail::fail(ErrorCode::invalid_argument, "the tensor was moved from");
  writer_->write(tensor_, layout(), source, options, poll);
}

TensorWriter& TensorWriter::operator=(TensorWriter&& other) noexcept {
  if (this == &other) return *this;
  discard();
  writer_ = std::move(other.writer_);
  return *this;
}

detail::Writer& TensorWriter::writer() const {
  if (!writer_) detail::fail(ErrorCode::invalid_argument, "the writer was moved from");
  return *writer_;
}

std::vector<std::string> TensorWriter::names() const {
  std::vector<std::string> names;
  for (const detail::PlannedTensor& tensor : writer().plan().tensors) names.push_back(tensor.name);
  return names;
}

OutputTensor TensorWriter::operator[](std::string_view name) const {
  const std::size_t tensor = writer().plan().find(name);
  return {writer_, tensor, writer_->plan().tensors[tensor].layout};
}

void TensorWriter::commit(const Poll& poll) { writer().commit(poll); }

void TensorWriter::discard() noexcept {
  if (writer_) writer_->discard();
}

}  // namespace stridepack
