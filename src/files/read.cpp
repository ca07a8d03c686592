// Reading a stored tensor into a view.
#include "convertor/shares.hpp"
#include "files/input_file.hpp"
#include "files/polling.hpp"
#include "files/tiles.hpp"
#include "files/wording.hpp"
#include "stridepack/tensor_file.hpp"
#include "tensor/checks.hpp"

namespace stridepack {
namespace detail {
namespace {

void read_stored(const File& file, const Layout& stored, const View& to,
                 const CopyOptions& options) {
  require_same_shape(stored.shape(), to.shape());
  require_destination(to);
  require_copy_possible(stored.format(), to.layout().format(), options);
  if (stored.elements() == 0) return;

  if (is_verbatim(stored, to.layout())) {
    const std::span<std::byte> bytes = spanned_bytes(to);
    constexpr std::int64_t page_bytes = 4096;
    in_shares(useful_threads(options.threads, std::ssize(bytes)), 0, std::ssize(bytes), page_bytes,
              [&](std::int64_t begin, std::int64_t end) {
                file.read_at(stored.low_byte() + begin, bytes.subspan(begin, end - begin));
              });
    return;
  }
  for_each_file_tile(stored, to, FileAccess::read, options, [&](const FileTile& tile) {
    tile.runs.for_each(tile.buffer, [&](std::int64_t offset, std::span<std::byte> run) {
      file.read_at(offset, run);
    });
    tile.copy(tile.runs.in(tile.buffer, stored.format()), tile.view);
  });
}

}  // namespace
}  // namespace detail

void StoredTensor::read_into(const View& to, const CopyOptions& options, const Poll& poll) const {
  const detail::Polling polling(poll);
  detail::about([&] { return "cannot read tensor " + detail::excerpt(name_); },
                [&] { detail::read_stored(*file_, layout(), to, options); });
}

View StoredTensor::read(std::optional<Dtype> dtype, const CopyOptions& options,
                        const Poll& poll) const {
  View view = View::allocate(dtype.value_or(this->dtype()), shape());
  read_into(view, options, poll);
  return view;
}

}  // namespace stridepack
