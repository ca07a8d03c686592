#include "c/boundary.hpp"

#include <array>
#include <cstdio>
#include <new>
#include <stdexcept>

namespace stridepack::c {
namespace {

constinit thread_local std::array<char, 1024> last_error{};

stridepack_status note(stridepack_status status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

stridepack_status status_of(ErrorCode code) noexcept {
  static_assert(static_cast<int>(ErrorCode::mpi) + 1 == STRIDEPACK_ERROR_MPI);
  // The later codes belong to parts that have no C API.
  if (code > ErrorCode::mpi) return STRIDEPACK_ERROR_UNKNOWN;
  return static_cast<stridepack_status>(static_cast<int>(code) + 1);
}

}  // namespace

stridepack_status report_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return note(status_of(error.code()), error.what());
  } catch (const HookFailure& failure) {
    std::snprintf(last_error.data(), last_error.size(), "the %s hook returned %d", failure.hook,
                  failure.status);
    return STRIDEPACK_ERROR_HOOK;
  } catch (const std::bad_alloc&) {
    return note(STRIDEPACK_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::length_error&) {
    return note(STRIDEPACK_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return note(STRIDEPACK_ERROR_UNKNOWN, error.what());
  } catch (...) {
    return note(STRIDEPACK_ERROR_UNKNOWN, "a hook threw an exception");
  }
}

}  // namespace stridepack::c

const char* stridepack_last_error() { return stridepack::c::last_error.data(); }

const char* stridepack_version() { return STRIDEPACK_VERSION; }
