// The arguments of every subcommand. CLI11 is slow to compile, so only this file includes it.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <iostream>
#include <map>
#include <new>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "base/abridged.hpp"
#include "base/threads.hpp"
#include "byte_size.hpp"
#include "commands.hpp"
#include "file.hpp"
#include "signals.hpp"

namespace stridepack::cli {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;

/// Decimal or hexadecimal. CLI11's own conversion reads 010 as 8, and saturates on overflow.
CLI::Validator integer_from(std::int64_t least) {
  const auto normalise = [least](std::string& text) -> std::string {
    std::string_view digits = text;
    if (digits.starts_with('+')) digits.remove_prefix(1);
    const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
    if (hexadecimal) digits.remove_prefix(2);
    std::int64_t value = 0;
    const char* const begin = digits.data();
    const char* const end = begin + digits.size();
    const auto [stop, error] = std::from_chars(begin, end, value, hexadecimal ? 16 : 10);

    if (stop != end || error == std::errc::invalid_argument) {
      return fmt::format("'{}' is not an integer in plain digits", text);
    }
    if (error != std::errc()) return fmt::format("{} overflows a signed 64-bit integer", text);
    if (value < least) {
      return fmt::format("{} is {}", text, value < 0 ? "negative" : "too small");
    }
    text = std::to_string(value);
    return {};
  };
  return {normalise, ""};
}

void add_integer(CLI::App& command, const char* name, const char* label, std::int64_t& value,
                 std::int64_t least, const char* help) {
  command.add_option(name, value, help)
      ->type_name(label)
      ->transform(integer_from(least))
      ->capture_default_str();
}

/// `value` holds the default. It and `choices` must outlive the command.
template <class Enum>
CLI::Option* add_choice(CLI::App& command, const char* name, Enum& value,
                        const std::map<std::string, Enum>& choices, const char* help) {
  const auto choose = [&](const std::string& text) { value = choices.at(text); };
  const auto is_default = [&](const auto& choice) { return choice.second == value; };
  return command.add_option_function<std::string>(name, choose, help)
      ->type_name("NAME")
      ->check(CLI::IsMember(choices))
      ->default_str(std::ranges::find_if(choices, is_default)->first);
}

void add_operand(CLI::App& command, const char* name, std::string& value, const char* help) {
  command.add_option(name, value, help)->type_name("")->required();
}

void add_layout(CLI::App& command, std::string& layout, std::int64_t& count) {
  add_operand(command, "LAYOUT", layout, "A datatype in the notation, or @file");
  add_integer(command, "--count", "N", count, 0, "How many items, each an extent after the last");
}

CLI::Option* add_overflow(CLI::App& command, Overflow& overflow) {
  static const std::map<std::string, Overflow> overflows = {
      {"error", Overflow::error}, {"saturate", Overflow::saturate}, {"nan", Overflow::nan}};
  return add_choice(command, "--overflow", overflow, overflows,
                    "What a cast makes of a value beyond a float's range");
}

void add_convert(CLI::App& command, ConvertArguments& arguments) {
  add_operand(command, "IN", arguments.in,
              "A safetensors, .npy or .npz file, or a sharded checkpoint's folder or index");
  add_operand(command, "OUT", arguments.out,
              "A path that ends in .safetensors, .npy or .npz, or a folder for shards");
  command
      .add_option("--dtype", arguments.dtypes,
                  "Cast the floats to a dtype, such as bf16, or the tensors whose names match")
      ->type_name("[PATTERN=]DTYPE")
      ->allow_extra_args(false);
  add_overflow(command, arguments.overflow)->needs("--dtype");
  const auto limit_shards = [&](const std::string& text) {
    arguments.max_shard_bytes = parse_byte_size(text);
    if (arguments.max_shard_bytes) return;
    throw CLI::ValidationError(fmt::format("'{}' is not a size such as 5GB, 500MiB or 2e9", text));
  };
  command
      .add_option_function<std::string>("--max-shard-size", limit_shards,
                                        "The most data in a shard, such as 5GB or 500MiB")
      ->type_name("SIZE");
  command.add_flag("--compress", arguments.compress, "Deflate the members of a .npz file");
  command.add_flag("--overwrite", arguments.overwrite, "Replace an OUT that exists and is not IN");
  add_integer(command, "--threads", "N", arguments.threads, 1, "The most threads to use");
}

void add_transfer(CLI::App& command, TransferArguments& arguments, const char* in_help,
                  const char* out_help) {
  add_layout(command, arguments.layout, arguments.count);
  add_operand(command, "IN", arguments.in, in_help);
  add_operand(command, "OUT", arguments.out, out_help);
  add_integer(command, "--origin", "BYTES", arguments.origin_bytes, INT64_MIN,
              "Where the layout's offset 0 lies in the memory file");
  add_integer(command, "--fragment", "BYTES", arguments.fragment_bytes, 1,
              "How many packed bytes to move at a time");
  command.add_option("--cast", arguments.cast, "The packed file's element type, such as bfloat16")
      ->type_name("DTYPE");
  add_overflow(command, arguments.overflow)->needs("--cast");
  static const std::map<std::string, Encoding> encodings = {{"native", Encoding::native},
                                                            {"external32", Encoding::external32},
                                                            {"swapped", Encoding::swapped}};
  add_choice(command, "--encoding", arguments.encoding, encodings,
             "How the packed file holds elements. external32 is MPI's portable, big-endian form");
  command
      .add_flag_callback(
          "--external32", [&] { arguments.encoding = Encoding::external32; },
          "Short for --encoding external32")
      ->excludes("--encoding");
  command.add_flag("--checksum", arguments.checksum, "Print the CRC-32C of the packed bytes");
}

/// Whether the arguments left over are files, as from a shell pattern, where one input belongs.
bool has_several_inputs(const CLI::App& app) {
  const std::vector<std::string> extra = app.remaining(true);
  const auto is_option = [](const std::string& text) { return text.starts_with('-'); };
  if (extra.empty() || std::ranges::any_of(extra, is_option)) return false;
  std::error_code missing;
  return app.got_subcommand("convert") ||
         (app.got_subcommand("explain") && std::filesystem::exists(extra.front(), missing));
}

int run(int argc, char** argv) {
  CLI::App app(
      "Explains and times MPI-style layouts, cuts their data out of raw binary files, and converts "
      "tensor files.",
      "stridepack");
  app.set_version_flag("--version", "stridepack " STRIDEPACK_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  stridepack explain 'vector(3, 2, 5, float64)' --count 2\n"
      "  stridepack explain model.safetensors\n"
      "  stridepack convert model.safetensors shards --dtype bf16 --max-shard-size 2GB\n"
      "  stridepack pack 'subarray([64, 64], [8, 8], [4, 4], c, float32)' grid.raw tile.raw\n"
      "  stridepack unpack @tile.layout tile.raw grid.raw\n"
      "  mpirun -n 4 stridepack run ./solver --steps 100");

  ExplainArguments explain;
  CLI::App* command = app.add_subcommand(
      "explain", "Show a layout's bounds, program and bytes, or list a tensor file");
  add_layout(*command, explain.layout, explain.count);
  command->get_option("LAYOUT")->description("A datatype in the notation, @file, or a tensor file");
  command->add_flag("--json", explain.json, "Print JSON");
  command->add_flag("--svg", explain.svg, "Print a picture of the bytes moved and their order")
      ->excludes("--json");
  command->callback([&] { run_explain(explain); });

  TransferArguments transfer;
  command = app.add_subcommand("pack", "Gather a layout's bytes from a file");
  add_transfer(*command, transfer, "The memory file, or - for standard input",
               "The packed file to write, or - for standard output");
  command->callback([&] { run_pack(transfer); });

  command = app.add_subcommand("unpack", "Scatter packed bytes into a file, in place");
  add_transfer(*command, transfer, "The packed file, or - for standard input",
               "The existing memory file to update");
  command->callback([&] { run_unpack(transfer); });

  ConvertArguments convert;
  convert.threads = detail::usable_threads();
  command = app.add_subcommand("convert", "Change a tensor file's format, dtype or shards");
  add_convert(*command, convert);
  command->callback([&] { run_convert(convert); });

  BenchArguments bench;
  command = app.add_subcommand("bench", "Time a layout's pack and unpack beside memcpy");
  add_layout(*command, bench.layout, bench.count);
  add_integer(*command, "--fragment", "BYTES", bench.fragment_bytes, 0,
              "How many packed bytes to move at a time, or 0 for all");
  add_integer(*command, "--threads", "N", bench.threads, 1, "The most threads for one move");
  command->callback([&] { run_bench(bench); });

  // Only for its help and its usage errors: `main` starts the program.
  std::vector<std::string> program;
  command = app.add_subcommand("run", "Start an MPI program under the preload library");
  command->add_option("PROGRAM", program, "The program, and then its own arguments")
      ->type_name("")
      ->required();
  command->callback([] { throw CLI::ValidationError("run must be the first argument"); });

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::cerr
        << "stridepack: "
        << (has_several_inputs(app)
                ? "give one input at a time. For the shards of a checkpoint, give their folder"
                : stridepack::detail::abridged(error.what()))
        << "\nRun with --help for the usage.\n";
    return usage_status;
  }
  if (!app.get_subcommands().empty()) return 0;
  std::cerr << app.help();
  return usage_status;
}

/// What follows `run`, unless that is nothing or an option of stridepack's.
char** program_to_run(int argc, char** argv) {
  if (argc < 3 || std::string_view(argv[1]) != "run") return nullptr;
  if (std::string_view(argv[2]) == "--") return argc > 3 ? &argv[3] : nullptr;
  return argv[2][0] != '-' ? &argv[2] : nullptr;
}

/// Keeps a data file from taking the number of a closed standard stream, and so its messages.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace
}  // namespace stridepack::cli

int main(int argc, char** argv) {
  namespace cli = stridepack::cli;
  try {
    // First, so that the program inherits streams and signals as they came.
    if (char** const program = cli::program_to_run(argc, argv)) cli::run_preloaded(program);
    cli::occupy_closed_streams();
    cli::handle_signals();
    const int status = cli::run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      cli::FileName{"standard output"}.fail_to("write");
    }
    return status;
  } catch (const std::bad_alloc&) {
    std::cerr << "stridepack: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "stridepack: " << stridepack::detail::abridged(error.what()) << '\n';
  }
  return cli::failure_status;
}
