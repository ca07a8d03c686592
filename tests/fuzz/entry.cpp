// What libFuzzer calls. Its first argument, a corpus or a finding to replay, lies in a directory
// that has the name of the target.
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "fuzz/targets.hpp"

namespace {

const stridepack::fuzz::Target* chosen_target = nullptr;

}  // namespace

/// Also adds the seeds to a corpus.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  using stridepack::fuzz::targets;
  const std::filesystem::path given = *count > 1 ? (*arguments)[1] : "";
  const auto* const found = std::ranges::find(targets, given.parent_path().filename().string(),
                                              &stridepack::fuzz::Target::name);
  if (found == targets.end()) {
    fmt::print(stderr, "usage: fuzzer .../TARGET/CORPUS_OR_FINDING [OPTION...]\n");
    std::exit(2);
  }
  chosen_target = *found;
  if (!std::filesystem::is_directory(given)) return 0;
  int number = 0;
  for (const std::string& seed : chosen_target->seeds()) {
    std::ofstream(given / fmt::format("seed-{}", ++number), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen_target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
