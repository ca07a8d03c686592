// The ways to save, each of which is a plan and a `Writer`.
#include "stridepack/save.hpp"

#include <cerrno>
#include <ostream>

#include "base/fail.hpp"
#include "files/file.hpp"
#include "files/polling.hpp"
#include "files/writer.hpp"
#include "stridepack/tensor_writer.hpp"

namespace stridepack {
namespace detail {
namespace {

void save_array(SavePlan plan, const Output& output, const Source& array,
                const CopyOptions& options, const Poll& poll) {
  check_source(array, plan.tensors.front().layout.dtype(), options);
  Writer writer(std::move(plan), output, poll);
  writer.write(0, writer.plan().tensors.front().layout, array, options, poll);
  writer.commit(poll);
}

}  // namespace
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
  using namespace detail;
  std::vector<DeclaredTensor> declared;
  declared.reserve(tensors.size());
  for (const auto& [name, source, dtype] : tensors) {
    declared.push_back({name, dtype.value_or(source.dtype()), source.shape()});
  }
  SavePlan plan = plan_safetensors(declared, metadata, output.options);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    about_tensor(tensors[i].name,
                 [&] { check_source(tensors[i].view, declared[i].dtype, options); });
  }
  Writer writer(std::move(plan), output, poll);
  std::vector<const Source*> sources(tensors.size());
  for (const NamedTensor& tensor : tensors) sources[writer.find(tensor.name)] = &tensor.view;
  const Polling pace(writer.with_progress(poll));
  for (std::size_t i = 0; i < sources.size(); ++i) {
    writer.write(i, writer.plan().tensors[i].layout, *sources[i], options, poll);
  }
  writer.commit(poll);
}

void save(const Output& output, const Source& array, std::optional<Dtype> dtype,
          const CopyOptions& options, const Poll& poll) {
  detail::save_array(detail::plan_npy(dtype.value_or(array.dtype()), array.shape(), output.options),
                     output, array, options, poll);
}

void save_records(const Output& output, const Source& records, std::string_view descr,
                  const CopyOptions& options, const Poll& poll) {
  detail::save_array(detail::plan_records_of(records, descr, output.options), output, records,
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
  const std::size_t tensor = writer().find(name);
  return {writer_, tensor, writer_->plan().tensors[tensor].layout};
}

void TensorWriter::commit(const Poll& poll) { writer().commit(poll); }

void TensorWriter::discard() noexcept {
  if (writer_) writer_->discard();
}

}  // namespace stridepack
