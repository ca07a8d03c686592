// Saving and reading a large tensor, beside plain calls of the system on as many bytes.
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>

#include "groups.hpp"
#include "message.hpp"
#include "peak.hpp"
#include "stridepack/tensor_file.hpp"

namespace stridepack::benchmarks {
namespace {

/// Few, because each call waits for the disk.
constexpr int file_rounds = 3;

struct TemporaryFile {
  TemporaryFile() {
    if (close(mkstemp(path.data())) != 0) throw std::runtime_error("cannot create " + path);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(path.c_str()); }

  std::string path = std::filesystem::temp_directory_path() / "stridepack-bench-XXXXXX";
};

/// `call` is like read(2) or write(2).
void move_plainly(const std::string& path, int flags, Buffer& memory, auto call) {
  const int descriptor = open(path.c_str(), flags, S_IRUSR | S_IWUSR);
  const bool done = descriptor >= 0 &&
                    call(descriptor, memory.data(), memory.size()) == std::ssize(memory) &&
                    (flags == O_RDONLY || fsync(descriptor) == 0);
  if (descriptor >= 0) close(descriptor);
  if (!done) throw std::runtime_error("cannot read or write " + path);
}

void race_file(Race& race, Dtype dtype, std::int64_t columns, bool transposed) {
  const std::int64_t bytes = race.timed() ? 1 << 30 : 1 << 23;
  const std::int64_t element_bytes = bits(dtype) / 8;
  Buffer memory(bytes);
  scramble(memory);
  const View matrix(memory, Layout(dtype, {bytes / element_bytes / columns, columns}));
  const View view = transposed ? matrix.transpose() : matrix;

  const TemporaryFile kept;
  const TemporaryFile written;
  save(kept.path, {{"w", view}});
  const StoredTensor stored = TensorFile(kept.path)["w"];
  const View last_row = stored.select(0, -1).read();
  const Layout source = view.layout().select(0, -1);
  for (std::int64_t i = 0; i < last_row.layout().size_bytes(); ++i) {
    const std::int64_t bit = source.offset_bits() + (i / element_bytes * source.strides_bits()[0]);
    if (last_row.origin()[i] != memory[(bit / 8) + (i % element_bytes)]) {
      throw std::runtime_error("the saved bytes are wrong");
    }
  }

  // Without the trim, a save would find its buffer already resident.
  const auto release = [&] {
    unlink(written.path.c_str());
    malloc_trim(0);
  };
  const Contestant saving("save", [&] { save(written.path, {{"w", view}}); }, release);
  const auto read_data = [&](int descriptor, void* data, std::size_t size) {
    return pread(descriptor, data, size, stored.layout().low_byte());
  };
  if (race.timed()) race.note("save_bytes", peak_bytes(saving));
  race.run(
      {saving,
       {"write", [&] { move_plainly(written.path, O_WRONLY | O_CREAT, memory, write); }, release},
       {"read_into", [&] { stored.read_into(view); }},
       {"read", [&] { move_plainly(kept.path, O_RDONLY, memory, read_data); }}});
}

}  // namespace

void add_file_races() {
  for (const auto& [row, dtype, columns, transposed] :
       {std::tuple("contiguous/float32", Dtype::float32, 16384, false),
        std::tuple("transposed/float32", Dtype::float32, 16384, true),
        std::tuple("64_planes/uint8", Dtype::uint8, 64, true)}) {
    add_race(
        std::string("files/") + row,
        [element = dtype, width = columns, turned = transposed](Race& race) {
          race_file(race, element, width, turned);
        },
        file_rounds);
  }
}

}  // namespace stridepack::benchmarks
