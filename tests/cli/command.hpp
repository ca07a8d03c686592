// The fixture of the command's tests.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "shell.hpp"

namespace stridepack::support {

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

/// Starts with the file `memory`, and a layout file `pairs` that picks "abfgkl" from it.
class Command : public testing::Test, protected Shell {
 protected:
  Command() {
    write("memory", "abcdefghijklmnop");
    write("pairs", "vector(3, 2, 5, char)\n");
  }

  /// The standard output of a script that must succeed in silence.
  std::string output(const std::string& script) {
    const Outcome outcome = run("set -e; " + script);
    EXPECT_EQ(outcome.status, 0) << script;
    EXPECT_EQ(outcome.err, "") << script;
    return outcome.out;
  }

  /// No file may appear or change.
  void expect_refused(const std::string& script, const std::string& cause, int status = 1) {
    SCOPED_TRACE(script);
    const auto before = files();
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, status);
    EXPECT_TRUE(contains(outcome.err, cause)) << outcome.err;
    EXPECT_EQ(outcome.out, "");
    EXPECT_TRUE(files() == before);
  }
};

}  // namespace stridepack::support
