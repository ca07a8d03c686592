#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "commands.hpp"
#include "file.hpp"
#include "files/output_file.hpp"
#include "signals.hpp"
#include "stridepack/convertor.hpp"
#include "transfer.hpp"

namespace stridepack::cli {
namespace {

using detail::OutputFile;

/// Refuses to overwrite `source`. The path "-" is standard output.
OutputFile open_output(const std::string& path, std::int64_t size_bytes, const File& source) {
  const bool standard = path == "-";
  const FileName name = standard ? FileName{"standard output"} : FileName::of(path);
  struct stat status{};
  if ((standard ? fstat(STDOUT_FILENO, &status) : stat(path.c_str(), &status)) == 0 &&
      is_same_store(source, status)) {
    throw std::runtime_error(
        fmt::format("{} and {} are the same file: pack into another", source.name(), name.text));
  }
  if (standard) return OutputFile(File(dup(STDOUT_FILENO), O_WRONLY, name));
  return {path, size_bytes, remove_on_signal};
}

}  // namespace

void run_pack(const TransferArguments& arguments) {
  const Transfer transfer(arguments);
  File given = open_input(arguments.in);
  const InputFile in(given.random_access() ? std::move(given)
                                           : spool(given, transfer.memory_bytes()));
  transfer.require_fits(in);

  const Mapping mapping(in, in.size(), Mapping::Access::read);
  explain_faults_as(fmt::format("cannot read {}: it has shrunk, or its disk failed", in.name()));
  Packer packer(transfer.type(), arguments.count, {mapping.bytes(), arguments.origin_bytes},
                transfer.options());

  const bool to_standard_output = arguments.out == "-" || is_standard_output(arguments.out);
  OutputFile out = open_output(arguments.out, packer.size(), in);
  if (out.direct() && transfer.may_refuse_values(Direction::pack)) {
    // What is written cannot be taken back, so a value that does not fit must show first.
    Packer rehearsal = packer;
    transfer.for_each_fragment("checking", rehearsal, mapping,
                               [&](std::span<std::byte> fragment) { rehearsal.pack(fragment); });
  }
  transfer.for_each_fragment(
      "packing", packer, mapping, [&](std::span<std::byte> fragment) { packer.pack(fragment); },
      nullptr, [&](std::span<std::byte> batch) { out.file().write(batch); });
  in.require_unchanged();
  out.commit(OutputFile::Durability::cached);
  transfer.print_checksum(packer, to_standard_output);
}

}  // namespace stridepack::cli
