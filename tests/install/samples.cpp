// What the manual's samples take for granted. install_test.sh cuts each page's into PAGE.inc.
#include <fcntl.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <stridepack/stridepack.hpp>

namespace sp = stridepack;

namespace {

bool tensors() {
  {
#include "reading.inc"
  }
  {
#include "saving.inc"
  }
  {
#include "file-formats.inc"
  }
#include "tensors.inc"
  return imported.shape() == shard.transpose().shape();
}

bool packing() {
#include "datatypes.inc"
#include "packing.inc"
  return unpacker.done();
}

bool options() {
  const sp::Datatype type = sp::vector(4, 1, 2, sp::float32);
  const std::int64_t count = 3;
  std::vector<float> memory(21, 1.5F);
  std::vector<std::byte> packed(sp::packed_size(type, count));
  sp::Packer sender(type, count, memory, {.checksum = sp::Checksum::crc32c});
  sender.pack(packed);
  const std::uint32_t senders_checksum = sender.checksum();
  const std::uint64_t senders_signature = sp::signature(type, count);
  const std::int64_t message_bytes = sender.size();
  const std::map<std::int64_t, std::span<std::byte>> fragments = {{0, packed}};
  struct {
    void update(std::span<const std::byte> piece) { bytes += piece.size(); }
    std::size_t bytes = 0;
  } hash;
  const void* const device_pointer = memory.data();
  static constexpr auto device_copy = [](auto... arguments) { std::memcpy(arguments...); };
  const int socket = open("segments", O_WRONLY | O_CREAT, 0600);
#include "casts.inc"
#include "checksums.inc"
#include "encodings.inc"
#include "reductions.inc"
#include "segments.inc"
  // A sample added each element to itself.
  return hash.bytes == packed.size() && memory[0] == 3;
}

}  // namespace

int main() { return tensors() && packing() && options() ? 0 : 1; }
