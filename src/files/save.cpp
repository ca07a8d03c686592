// Writing views to a file of either format.
#include "stridepack/save.hpp"

#include <fcntl.h>

#include <algorithm>
#include <span>
#include <string>

#include "base/fail.hpp"
#include "base/pieces.hpp"
#include "files/catalogue.hpp"
#include "files/file_copy.hpp"
#include "files/messages.hpp"
#include "files/npy.hpp"
#include "files/output_file.hpp"
#include "files/polling.hpp"
#include "files/safetensors.hpp"
#include "tensor/checks.hpp"
#include "transform/caster.hpp"

namespace stridepack {
namespace detail {
namespace {

/// The disk starts on each piece within these sizes while the next is made, so that the final sync
/// has little to wait for. That takes a third off a transposed save on ext4.
constexpr std::int64_t min_writeback_bytes = std::int64_t{1} << 20;
constexpr std::int64_t max_writeback_bytes = std::int64_t{4} << 20;

/// The format that a view is copied to on its way into the file.
Format cast_format(const TensorToSave& tensor) {
  Format format = tensor.stored.format();
  format.dtype = tensor.cast;
  return format;
}

/// `lay_out` is the file format's way to store a dtype and a shape.
TensorToSave tensor_to_save(std::string_view name, const View& view, std::optional<Dtype> dtype,
                            Layout (*lay_out)(Dtype, const Shape&), const CopyOptions& options) {
  const Dtype cast = dtype.value_or(view.dtype());
  TensorToSave tensor{name, &view,
                      lay_out(cast == Dtype::tfloat32 ? Dtype::float32 : cast, view.shape()), cast};
  require_host(view, "the source");
  require_positive(options.threads, "threads");
  require_cast(view.dtype(), cast);
  return tensor;
}

TensorToSave array_to_save(const View& view, std::optional<Dtype> dtype,
                           const CopyOptions& options) {
  const auto lay_out = [](Dtype stored, const Shape& shape) {
    return Layout(npy_format(stored), shape);
  };
  return tensor_to_save({}, view, dtype, lay_out, options);
}

/// A header, and then tensors one after the other.
class TensorWriter {
 public:
  TensorWriter(const std::filesystem::path& path, std::string_view header, std::int64_t data_bytes)
      : output_(path, checked_add(std::ssize(header), data_bytes)), end_byte_(std::ssize(header)) {
    put(0, std::as_bytes(std::span(header)));
  }

  /// If its bytes are records, their gaps are saved as zeros.
  void append(const TensorToSave& tensor, CopyOptions options, const ElementType& record = {}) {
    options.overflow = options.overflow.value_or(Overflow::error);
    if (tensor.stored.elements() == 0) return;
    const Layout stored = stored_at(end_byte_, cast_format(tensor), tensor.stored.shape());
    const FileCopy transfer(stored, *tensor.view);
    if (const std::span bytes = transfer.verbatim_bytes(); !bytes.empty() && !record.has_gaps) {
      put(end_byte_, bytes);
    } else {
      put_tiles(transfer, stored.format(), options, record);
    }
    end_byte_ += stored.size_bytes();
  }

  void commit() { output_.commit(OutputFile::Durability::synced); }

 private:
  /// An output that is written directly takes its bytes only in order.
  void put(std::int64_t offset, std::span<const std::byte> bytes) {
    File& file = output_.file();
    for (const auto [at, length] : Pieces(0, std::ssize(bytes), max_writeback_bytes)) {
      const auto piece = bytes.subspan(at, length);
      output_.direct() ? file.write(piece) : file.write_at(offset + at, piece);
      if (!output_.direct() && length >= min_writeback_bytes) {
        sync_file_range(file.descriptor(), offset + at, length, SYNC_FILE_RANGE_WRITE);
      }
    }
  }

  void put_tiles(const FileCopy& transfer, Format format, const CopyOptions& options,
                 const ElementType& record) {
    const bool packed = format.storage_bits() < 8;
    const auto value_mask = static_cast<std::byte>((1 << std::min(bits(format.dtype), 8)) - 1);
    // A byte that two tiles share is held back until the second has filled it.
    std::byte shared{};
    const FileAccess access = packed || output_.direct() ? FileAccess::append : FileAccess::write;
    transfer.for_each_tile(access, options, [&](const FileTile& tile) {
      tile.buffer[0] = shared;
      tile.copy();
      tile.runs.for_each(tile.buffer, [&](std::int64_t offset, std::span<std::byte> run) {
        if (tile.runs.ends_inside_byte()) {
          shared = run.back();
          run = run.first(run.size() - 1);
        }
        // A copy between padded elements keeps their spare bits, which may hold anything.
        if (format.padded) {
          for (std::byte& element : run) element &= value_mask;
        }
        clear_gaps(record, offset - end_byte_, run);
        put(offset, run);
      });
    });
  }

  OutputFile output_;
  std::int64_t end_byte_;
};

void save_array(const std::filesystem::path& path, std::string_view header,
                const TensorToSave& array, const CopyOptions& options,
                const ElementType& record = {}) {
  TensorWriter writer(path, header, array.stored.size_bytes());
  writer.append(array, options, record);
  writer.commit();
}

}  // namespace
}  // namespace detail

void save(const std::filesystem::path& path, const std::vector<NamedTensor>& tensors,
          const Metadata& metadata, const CopyOptions& options, const Poll& poll) {
  using namespace detail;
  const Polling polling(poll);
  const auto saving = [](std::string_view name, const auto& work) {
    with_subject([&] { return "cannot save tensor " + excerpt(name); }, work);
  };
  std::vector<TensorToSave> queue;
  queue.reserve(tensors.size());
  std::int64_t data_bytes = 0;
  for (const NamedTensor& tensor : tensors) {
    saving(tensor.name, [&] {
      queue.push_back(
          tensor_to_save(tensor.name, tensor.view, tensor.dtype, safetensors_layout, options));
    });
    data_bytes = checked_add(data_bytes, queue.back().stored.size_bytes());
  }
  TensorWriter writer(path, safetensors_header(queue, metadata), data_bytes);
  for (const TensorToSave& tensor : queue)
    saving(tensor.name, [&] { writer.append(tensor, options); });
  writer.commit();
}

void save(const std::filesystem::path& path, const View& view, std::optional<Dtype> dtype,
          const CopyOptions& options, const Poll& poll) {
  using namespace detail;
  const Polling polling(poll);
  const TensorToSave array = array_to_save(view, dtype, options);
  save_array(path, npy_header(npy_descr(array.stored.dtype()), view.shape()), array, options);
}

void save_records(const std::filesystem::path& path, const View& records, std::string_view descr,
                  const CopyOptions& options, const Poll& poll) {
  using namespace detail;
  const Polling polling(poll);
  if (std::ssize(descr) > max_npy_header_bytes) {
    fail(ErrorCode::limit, "the descr has {} bytes, but the limit is {}", descr.size(),
         max_npy_header_bytes);
  }
  std::string text;
  ElementType element;
  try {
    Literal literal = parse_literal(descr, Charset::utf8, 1);
    element = parse_element(literal);
    text = to_python(literal);
  } catch (const Error& error) {
    fail(error.code() == ErrorCode::limit ? ErrorCode::limit : ErrorCode::invalid_argument,
         "in the descr: {}", error.what());
  }
  Shape shape = records.shape();
  if (records.dtype() != Dtype::uint8 || shape.empty() || shape.back() != element.size_bytes) {
    fail(ErrorCode::invalid_argument, "the records must be uint8, with a last axis of {} bytes",
         element.size_bytes);
  }
  shape.pop_back();
  save_array(path, npy_header(text, shape), array_to_save(records, std::nullopt, options), options,
             element);
}

}  // namespace stridepack
