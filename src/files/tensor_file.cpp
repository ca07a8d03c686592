#include "stridepack/tensor_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <utility>

#include "base/fail.hpp"
#include "files/catalogue.hpp"
#include "files/checkpoint.hpp"
#include "files/input_stream.hpp"
#include "files/messages.hpp"
#include "files/npy.hpp"
#include "files/polling.hpp"

namespace stridepack {

std::string_view name(FileFormat format) noexcept {
  return format == FileFormat::safetensors ? "safetensors"
         : format == FileFormat::npy       ? "npy"
                                           : "npz";
}

const detail::Catalogue& detail::catalogue_of(const TensorFile& file) noexcept {
  return *file.catalogue_;
}

TensorFile::TensorFile(detail::Catalogue&& catalogue)
    : catalogue_(std::make_shared<detail::Catalogue>(std::move(catalogue))) {}

TensorFile::TensorFile(const std::filesystem::path& path)
    : TensorFile(detail::open_checkpoint(path)) {}

TensorFile TensorFile::from_bytes(ConstBytes bytes, std::shared_ptr<const void> owner) {
  const View view(ConstMemory(bytes, 0), Layout(Dtype::uint8, {bytes.size()}), {},
                  std::move(owner));
  const auto source = std::make_shared<detail::MemorySource>("the buffer", view);
  return TensorFile(detail::with_subject([&] { return "cannot load " + source->name(); },
                                         [&] { return detail::read_catalogue(source); }));
}

std::optional<TensorFile> TensorFile::from_stream(const ReadBytes& read, const Poll& poll) {
  const detail::Polling polling(poll);
  std::optional catalogue = detail::receive_catalogue(read);
  return catalogue ? std::optional(TensorFile(std::move(*catalogue))) : std::nullopt;
}

FileFormat TensorFile::format() const noexcept { return catalogue_->format; }
const std::vector<std::string>& TensorFile::names() const noexcept { return catalogue_->names; }
const Metadata& TensorFile::metadata() const noexcept { return catalogue_->metadata; }

const std::vector<std::filesystem::path>& TensorFile::shards() const noexcept {
  return catalogue_->shards;
}

bool TensorFile::contains(std::string_view name) const noexcept {
  return catalogue_->find(name) != nullptr;
}

bool TensorFile::can_read(std::string_view name) const noexcept {
  const detail::CatalogueEntry* const found = catalogue_->find(name);
  return found != nullptr && !found->refusal;
}

const detail::CatalogueEntry& TensorFile::entry(std::string_view name) const {
  const detail::CatalogueEntry* const found = catalogue_->find(name);
  if (found == nullptr) {
    detail::fail(ErrorCode::invalid_argument, "{} has no tensor {}", catalogue_->name,
                 detail::excerpt(name));
  }
  if (found->refusal) {
    detail::fail(found->refusal->code(), "cannot load tensor {} of {}: {}", detail::excerpt(name),
                 catalogue_->name, found->refusal->what());
  }
  return *found;
}

StoredTensor TensorFile::operator[](std::string_view name) const {
  const detail::CatalogueEntry& found = entry(name);
  return {found.source, std::string(name), layout_of(found)};
}

StoredTensor TensorFile::tensor() const {
  if (names().size() != 1) {
    detail::fail(ErrorCode::invalid_argument, "{} has {} tensors, not one", catalogue_->name,
                 names().size());
  }
  return (*this)[names().front()];
}

std::vector<std::optional<View>> TensorFile::map() const {
  std::map<const detail::ByteSource*, std::optional<View>> mapped;
  std::vector<std::optional<View>> views;
  views.reserve(names().size());
  for (const detail::CatalogueEntry& entry : catalogue_->entries) {
    std::optional<View>& view = views.emplace_back();
    if (entry.refusal) continue;
    Layout layout = layout_of(entry);
    if (layout.elements() == 0 || layout.format().swapped) continue;
    const auto [place, first] = mapped.try_emplace(entry.source.get());
    std::optional<View>& bytes = place->second;
    if (first) {
      entry.source->require_unchanged();
      bytes = entry.source->map();
    }
    if (!bytes) continue;
    view = bytes->read_only()
               ? View(bytes->memory(), std::move(layout), {}, bytes->owner())
               : View(bytes->writable_memory(), std::move(layout), {}, bytes->owner());
  }
  return views;
}

const detail::CatalogueEntry* TensorFile::array_entry(ArrayName name) const {
  if (!name && format() != FileFormat::npy) return nullptr;
  const detail::CatalogueEntry& found = name ? entry(*name) : catalogue_->entries.front();
  return found.array ? &found : nullptr;
}

bool TensorFile::holds_records(ArrayName name) const {
  const detail::CatalogueEntry* const found = array_entry(name);
  return found != nullptr && !found->array->element.format;
}

const std::string& TensorFile::descr(ArrayName name) const {
  static const std::string none;
  const detail::CatalogueEntry* const found = array_entry(name);
  return found == nullptr ? none : found->array->descr;
}

bool TensorFile::fortran_order(ArrayName name) const {
  const detail::CatalogueEntry* const found = array_entry(name);
  return found != nullptr && found->array->fortran_order;
}

std::vector<StoredField> TensorFile::fields(ArrayName name) const {
  std::vector<StoredField> found;
  if (!holds_records(name)) return found;
  const detail::CatalogueEntry& records = *array_entry(name);
  const auto add = [&](const std::vector<std::string>& path, Layout layout) {
    found.push_back(
        {path, {records.source, fmt::to_string(fmt::join(path, ".")), std::move(layout)}});
  };
  detail::with_subject([&] { return "cannot list the fields of " + catalogue_->name; },
                       [&] { for_each_field(records, add); });
  return found;
}

}  // namespace stridepack
