#include "stridepack/tensor_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.hpp"
#include "files/catalogue.hpp"
#include "files/input_file.hpp"
#include "files/messages.hpp"
#include "files/npy.hpp"

namespace stridepack {

TensorFile::TensorFile(const std::filesystem::path& path)
    // Opening a pipe would otherwise wait for a writer.
    : file_(std::make_shared<detail::InputFile>(detail::File::open(path, O_RDONLY | O_NONBLOCK))),
      catalogue_(std::make_shared<detail::Catalogue>(
          detail::with_subject([&] { return "cannot load " + file_->name(); },
                               [&] { return detail::read_catalogue(*file_); }))) {}

FileFormat TensorFile::format() const noexcept { return catalogue_->format; }
const std::vector<std::string>& TensorFile::names() const noexcept { return catalogue_->names; }
const Metadata& TensorFile::metadata() const noexcept { return catalogue_->metadata; }
const std::string& TensorFile::descr() const noexcept { return catalogue_->descr; }
bool TensorFile::fortran_order() const noexcept { return catalogue_->fortran_order; }

bool TensorFile::holds_records() const noexcept {
  return format() == FileFormat::npy && !catalogue_->element.format;
}

bool TensorFile::contains(std::string_view name) const noexcept {
  return std::binary_search(names().begin(), names().end(), name);
}

StoredTensor TensorFile::operator[](std::string_view name) const {
  const auto found = std::lower_bound(names().begin(), names().end(), name);
  if (found == names().end() || *found != name) {
    detail::fail(ErrorCode::invalid_argument, "{} has no tensor {}", file_->name(),
                 detail::excerpt(name));
  }
  return {file_, *found, layout_of(*catalogue_, found - names().begin())};
}

StoredTensor TensorFile::tensor() const {
  if (names().size() != 1) {
    detail::fail(ErrorCode::invalid_argument, "{} has {} tensors, not one", file_->name(),
                 names().size());
  }
  return (*this)[names().front()];
}

std::vector<StoredField> TensorFile::fields() const {
  std::vector<StoredField> found;
  if (!holds_records()) return found;
  const auto add = [&](const std::vector<std::string>& path, Layout layout) {
    found.push_back({path, {file_, fmt::to_string(fmt::join(path, ".")), std::move(layout)}});
  };
  detail::with_subject([&] { return "cannot list the fields of " + file_->name(); },
                       [&] { for_each_field(*catalogue_, add); });
  return found;
}

}  // namespace stridepack
