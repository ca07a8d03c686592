#include "files/zip_library.hpp"

#include <new>
#include <utility>

#include "base/fail.hpp"

namespace stridepack::detail {
namespace {

struct ZipError : zip_error_t {
  explicit ZipError(int code = ZIP_ER_OK) : zip_error_t() { zip_error_init_with_code(this, code); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(this); }
};

struct ZipSourceState {
  ZipCallback callback;
  std::exception_ptr& thrown;
};

zip_int64_t answer_libzip(void* state, void* data, zip_uint64_t bytes,
                          zip_source_cmd_t command) noexcept {
  auto* const source = static_cast<ZipSourceState*>(state);
  if (command == ZIP_SOURCE_FREE) {
    delete source;
    return 0;
  }
  if (command == ZIP_SOURCE_ERROR) {
    const ZipError error(ZIP_ER_INCONS);
    return zip_error_to_data(&error, data, bytes);
  }
  try {
    return source->callback(command, {static_cast<std::byte*>(data), bytes});
  } catch (...) {
    if (!source->thrown) source->thrown = std::current_exception();
    return -1;
  }
}

}  // namespace

ZipHandle::ZipHandle(ZipCallback bytes, int flags) {
  Source source = source_of(std::move(bytes));
  ZipError error;
  archive_.reset(zip_open_from_source(source.get(), flags, &error));
  if (archive_) std::ignore = source.release();
  check(archive_ != nullptr, &error);
}

ZipHandle::Source ZipHandle::source_of(ZipCallback callback) {
  auto state = std::make_unique<ZipSourceState>(ZipSourceState{std::move(callback), thrown_});
  Source source(zip_source_function_create(answer_libzip, state.get(), nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  std::ignore = state.release();
  return source;
}

std::int64_t ZipHandle::add(const char* utf8_name, ZipCallback contents) {
  Source source = source_of(std::move(contents));
  const std::int64_t index = zip_file_add(get(), utf8_name, source.get(), ZIP_FL_ENC_UTF_8);
  if (index >= 0) std::ignore = source.release();
  check(index >= 0);
  return index;
}

void ZipHandle::close() {
  if (zip_close(get()) == 0) std::ignore = archive_.release();
  check(archive_ == nullptr);
}

void ZipHandle::check(bool succeeded, zip_error_t* error) const {
  if (thrown_) std::rethrow_exception(thrown_);
  if (succeeded) return;
  if (error == nullptr) error = zip_get_error(get());
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) throw std::bad_alloc();
  if (zip_error_code_zip(error) == ZIP_ER_NOZIP) {
    fail(ErrorCode::format, "it is a zip archive that is truncated, or whose directory is damaged");
  }
  fail(ErrorCode::format, "libzip refuses it: {}", zip_error_strerror(error));
}

std::int64_t zip_seek_target(std::span<std::byte> data, std::int64_t position,
                             std::int64_t size_bytes) {
  return zip_source_seek_compute_offset(position, size_bytes, data.data(), data.size(), nullptr);
}

}  // namespace stridepack::detail
