#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "commands.hpp"
#include "file.hpp"
#include "files/messages.hpp"
#include "signals.hpp"
#include "stridepack/convertor.hpp"
#include "transfer.hpp"

namespace stridepack::cli {
namespace {

/// Makes sure that `given` holds exactly `packed_bytes`, which for a pipe takes reading it first.
InputFile of_size(File given, std::int64_t packed_bytes) {
  const bool piped = !given.random_access();
  InputFile in(piped ? spool(given, std::min(packed_bytes, INT64_MAX - 1) + 1) : std::move(given));
  const std::int64_t size = in.size();
  if (size == packed_bytes) return in;
  const bool too_long = size > packed_bytes;
  throw std::runtime_error(fmt::format("{} is too {}: it has {}{} bytes, but the packed size is {}",
                                       in.name(), too_long ? "long" : "short",
                                       piped && too_long ? "at least " : "", size, packed_bytes));
}

/// Whether `file` has more bytes in holes than its disk has free.
bool may_run_out_of_room(const File& file) {
  const struct stat status = file.status();
  const std::int64_t hole_bytes = status.st_size - (status.st_blocks * S_BLKSIZE);
  if (hole_bytes <= 0) return false;
  struct statvfs disk{};
  return fstatvfs(file.descriptor(), &disk) != 0 ||
         disk.f_bavail * disk.f_frsize < static_cast<std::uint64_t>(hole_bytes);
}

/// Returns the unpacker once it has finished.
Unpacker update(const TransferArguments& arguments, const Transfer& transfer, InputFile& in,
                const File& out) {
  const Mapping mapping(out, out.size(), Mapping::Access::update);
  const Memory memory(mapping.bytes(), arguments.origin_bytes);
  const auto make_unpacker = [&](const Options& options) {
    return Unpacker(transfer.type(), arguments.count, memory, options);
  };
  const auto feed = [&](const char* activity, Unpacker& unpacker, const char* state) {
    const auto fill = [&](std::span<std::byte> batch) {
      const bool whole = in.read(batch) == batch.size();
      // So no byte of other contents reaches the memory file.
      detail::with_subject([&] { return fmt::format("{} is {}", out.name(), state); },
                           [&] { in.require_unchanged(); });
      if (whole) return;
      throw std::runtime_error(
          fmt::format("{} has shrunk; {} is {}", in.name(), out.name(), state));
    };
    transfer.for_each_fragment(
        activity, unpacker, mapping,
        [&](std::span<std::byte> fragment) { unpacker.unpack(fragment); }, fill);
  };
  Unpacker unpacker = make_unpacker(transfer.options());

  if (transfer.may_refuse_values(Direction::unpack)) {
    // With a hook that copies nothing, this only finds the values that do not fit.
    Unpacker rehearsal = make_unpacker({.encoding = transfer.options().encoding,
                                        .cast = transfer.options().cast,
                                        .copy_hook = [](void*, const void*, std::size_t) {}});
    feed("checking", rehearsal, "unchanged");
    in.rewind();
  }

  const std::string fault =
      fmt::format("cannot write {}: its disk is full or failed, or it has shrunk", out.name());
  if (may_run_out_of_room(out)) {
    // Writing each byte's own value back claims just the blocks that the layout needs.
    explain_faults_as(fault + "; its contents are unchanged");
    Packer reader(transfer.type(), arguments.count, memory);
    Unpacker writer = make_unpacker({});
    transfer.for_each_fragment("reserving", reader, mapping, [&](std::span<std::byte> fragment) {
      reader.pack(fragment);
      writer.unpack(fragment);
    });
  }

  explain_faults_as(fault + "; it is partly updated");
  feed("unpacking", unpacker, "partly updated");
  return unpacker;
}

}  // namespace

void run_unpack(const TransferArguments& arguments) {
  const Transfer transfer(arguments);
  File in = open_input(arguments.in);
  File out = File::open(arguments.out, O_RDWR);
  if (!out.random_access()) {
    throw std::runtime_error(out.name() +
                             " is not a regular file, so it cannot be updated in place");
  }
  if (is_same_store(in, out.status())) {
    throw std::runtime_error(
        fmt::format("{} and {} are the same file: unpack from a copy", in.name(), out.name()));
  }
  transfer.require_fits(out);
  InputFile packed = of_size(std::move(in), transfer.packed_bytes());
  const Unpacker finished = update(arguments, transfer, packed, out);
  out.close();
  transfer.print_checksum(finished, is_standard_output(arguments.out));
}

}  // namespace stridepack::cli
