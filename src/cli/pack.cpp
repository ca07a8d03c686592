#include <fmt/core.h>

#include <cstddef>
#include <span>

#include "commands.hpp"
#include "file.hpp"
#include "mapping.hpp"
#include "output.hpp"
#include "signals.hpp"
#include "stridepack/convertor.hpp"
#include "transfer.hpp"

namespace stridepack::cli {

void run_pack(const TransferArguments& arguments) {
  const Transfer transfer(arguments);
  File in = File::open_input(arguments.in);
  if (!in.random_access()) in = in.spool(transfer.memory_bytes());
  transfer.require_fits(in);

  const Mapping memory(in, Mapping::Access::read);
  explain_faults_as(fmt::format("cannot read {}: it has shrunk, or its disk failed", in.name()));
  Packer packer(transfer.type(), arguments.count, {memory.bytes(), arguments.origin_bytes});

  Output out(arguments.out, packer.size(), in);
  transfer.for_each_fragment("packing", memory, [&](std::span<std::byte> fragment) {
    packer.pack(fragment);
    out.file().write(fragment);
  });
  out.commit();
}

}  // namespace stridepack::cli
