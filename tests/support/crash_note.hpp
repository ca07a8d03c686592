// Telling which random case touched a guard page or failed an assertion.
#pragma once

#include <string_view>

namespace stridepack::support {

/// While it lives, a segmentation fault or an abort prints `text` and then takes its usual course.
/// One may live at a time, and `text` must outlive it.
class CrashNote {
 public:
  explicit CrashNote(std::string_view text);
  CrashNote(const CrashNote&) = delete;
  CrashNote& operator=(const CrashNote&) = delete;
  ~CrashNote();
};

}  // namespace stridepack::support
