#include "exchange/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "exchange/letter.hpp"

namespace stridepack::exchange {
namespace {

std::string failure_letter(ErrorCode code, std::string_view text, int error_number = 0) {
  std::string letter;
  append(letter, code);
  append(letter, error_number);
  return letter += text;
}

[[noreturn]] void throw_letter(std::string_view letter, int rank) {
  const auto code = take<ErrorCode>(letter);
  const auto error_number = take<int>(letter);
  const std::string text = fmt::format("on rank {}: {}", rank, letter);
  if (code == ErrorCode::io) throw IoError(text, error_number, {});
  throw Error(code, text);
}

}  // namespace

void agree(Network& network, const std::function<void()>& step) {
  std::string own;
  std::exception_ptr kept;
  try {
    step();
  } catch (const IoError& error) {
    own = failure_letter(error.code(), error.what(), error.error_number());
    kept = std::current_exception();
  } catch (const Error& error) {
    own = failure_letter(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    own = failure_letter(ErrorCode::limit, "out of memory");
  } catch (...) {
    // A thread that is cancelled unwinds with no C++ exception, and must go on.
    kept = std::current_exception();
    if (!kept) throw;
    own = failure_letter(ErrorCode::invalid_argument, "the call was stopped by an exception");
  }
  // One byte goes first, so that only one rank's text is gathered.
  const auto marks = network.all_gather(own.substr(0, 1));
  const auto first = std::ranges::find_if_not(marks, &std::string::empty);
  if (first == marks.end()) return;
  const auto rank = static_cast<int>(first - marks.begin());
  const auto letters = network.all_gather(rank == network.rank() ? own : "");
  if (kept) std::rethrow_exception(kept);
  throw_letter(letters[rank], rank);
}

}  // namespace stridepack::exchange
