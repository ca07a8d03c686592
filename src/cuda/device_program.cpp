#include "cuda/device_program.hpp"

#include "cuda/program_image.hpp"

namespace stridepack::detail::gpu {

DeviceProgram::DeviceProgram(const Program& program)
    : program_(program), word_bytes_(widest_word(program)) {}

template <class Index>
DeviceProgram::Copy DeviceProgram::current_copy() const {
  const uint64_t context = runtime::context_id();
  const std::scoped_lock lock(mutex_);
  for (const Copy& copy : copies_) {
    const Upload& upload = *copy.upload;
    if (copy.index_bytes == sizeof(Index) && upload.context() == context && !upload.lost()) {
      return copy;
    }
  }
  std::erase_if(copies_, [](const Copy& copy) { return copy.upload->lost(); });
  const ProgramImage image = program_image<Index>(program_, word_bytes_);
  return copies_.emplace_back(Copy{Upload::make(image.bytes), sizeof(Index), image.node_bytes});
}

void DeviceProgram::launch(Direction direction, Sides<Address> origins, Range range, bool narrow,
                           const Call& call) const {
  with_word<4, 8>(narrow ? 4 : 8, [&]<class Index>(Index /*type*/) {
    const Copy copy = current_copy<Index>();
    const std::byte* const image = copy.upload->data();
    const ProgramTables<Index> tables{reinterpret_cast<const ProgramNode<Index>*>(image),
                                      reinterpret_cast<const Index*>(image + copy.node_bytes)};
    Upload::launch(
        copy.upload,
        plan_program(tables, word_bytes_, direction, origins, range, call.device.threads), call);
  });
}

}  // namespace stridepack::detail::gpu
