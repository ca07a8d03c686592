// The subcommands, one file each. They throw an exception whose message is for the user.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stridepack/options.hpp"

namespace stridepack::cli {

struct ExplainArguments {
  std::string layout;
  std::int64_t count = 1;
  bool json = false;
  bool svg = false;
};

struct TransferArguments {
  std::string layout;
  std::string in;
  std::string out;
  std::int64_t count = 1;
  std::int64_t origin_bytes = 0;
  std::int64_t fragment_bytes = std::int64_t{256} * 1024;
  std::optional<std::string> cast;
  Overflow overflow = Overflow::error;
  Encoding encoding = Encoding::native;
  bool checksum = false;
};

struct ConvertArguments {
  std::string in;
  std::string out;
  std::vector<std::string> dtypes;  ///< Each is "DTYPE" or "PATTERN=DTYPE".
  Overflow overflow = Overflow::error;
  std::optional<std::int64_t> max_shard_bytes;
  bool compress = false;
  bool overwrite = false;
  std::int64_t threads = 1;
};

struct BenchArguments {
  std::string layout;
  std::int64_t count = 1;
  std::int64_t fragment_bytes = 0;  ///< 0 for the whole stream at once.
  std::int64_t threads = 1;
};

void run_bench(const BenchArguments& arguments);
void run_convert(const ConvertArguments& arguments);
void run_explain(const ExplainArguments& arguments);
void run_pack(const TransferArguments& arguments);
/// Replaces this process. `command` ends with a null pointer.
[[noreturn]] void run_preloaded(char** command);
void run_unpack(const TransferArguments& arguments);

}  // namespace stridepack::cli
