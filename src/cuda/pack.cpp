// Packing and unpacking datatypes.
#include <algorithm>
#include <optional>
#include <utility>

#include "cuda/device_program.hpp"
#include "engine/prepare.hpp"
#include "stridepack/cuda.hpp"

namespace stridepack::detail::gpu {
namespace {

/// Empty unless the program is nested strides.
std::optional<StrideNest> as_strides(const Program& program, Direction direction,
                                     Sides<Address> origins) {
  StrideNest nest{origins, {}};
  for (const Descriptor* d = program.descriptors.data(); d->form == Form::strided; d = d->body()) {
    if (d->units > 1) {
      nest.axes.push_back({d->units, as_sides(direction, d->stride_bytes, d->unit_bytes)});
    }
    nest.block_bytes = d->unit_bytes;
    if (d->op == Op::elem) return nest;
    if (d->members() > 1) break;
  }
  return {};
}

/// Without a position, `packed` must hold the whole stream.
int64_t move_on_device(Direction direction, const Datatype& type, int64_t count,
                       const ConstMemory& memory, std::optional<int64_t> position,
                       const std::byte* packed, int64_t capacity, cuda::Stream stream) {
  const auto [all, plan] = plan_items(type, count);
  const int64_t begin = position.value_or(0);
  require_in_stream(begin, all.size);
  if (plan == nullptr) return 0;
  if (memory.checked()) require_inside(all.data, memory);
  if (direction == Direction::unpack) plan->require_disjoint(all.size);
  const TypedBuffer typed{.origin = origin_of(memory),
                          .low = all.data.low,
                          .high = all.data.high,
                          .checked = memory.checked()};
  const int64_t bytes = position ? std::min(capacity, all.size - begin) : all.size;
  require_room(typed, packed, capacity, bytes);
  if (bytes == 0) return 0;

  const Call call(stream);
  const Program& program = plan->program();
  const Address first_byte = call.reach(typed.origin, typed.low, typed.high, "the layout") +
                             program.descriptors.front().displacement_bytes;
  const Address fragment =
      call.reach(reinterpret_cast<Address>(packed), 0, bytes, "the packed buffer");
  const Sides<Address> origins = as_sides(direction, first_byte, fragment - begin);
  const Range range{begin, begin + bytes};
  if (std::optional<StrideNest> nest = as_strides(program, direction, origins)) {
    runtime::launch(plan_strides(std::move(*nest), range), call.device, stream);
  } else {
    const bool narrow = std::max(all.size, typed.high - typed.low) <= INT32_MAX;
    plan->device_slot()
        .get<DeviceProgram>([&] { return DeviceProgram(program); })
        .launch(direction, origins, range, narrow, call);
  }
  return bytes;
}

}  // namespace
}  // namespace stridepack::detail::gpu

namespace stridepack::cuda {

using detail::Direction;
using detail::gpu::move_on_device;
using std::int64_t;

int64_t pack(const Datatype& type, int64_t count, const ConstMemory& memory, Bytes packed,
             Stream stream) {
  return move_on_device(Direction::pack, type, count, memory, {}, packed.data(), packed.size(),
                        stream);
}

int64_t unpack(const Datatype& type, int64_t count, ConstBytes packed, const Memory& memory,
               Stream stream) {
  return move_on_device(Direction::unpack, type, count, memory, {}, packed.data(), packed.size(),
                        stream);
}

int64_t pack_fragment(const Datatype& type, int64_t count, const ConstMemory& memory,
                      int64_t position, Bytes fragment, Stream stream) {
  return move_on_device(Direction::pack, type, count, memory, position, fragment.data(),
                        fragment.size(), stream);
}

int64_t unpack_fragment(const Datatype& type, int64_t count, int64_t position, ConstBytes fragment,
                        const Memory& memory, Stream stream) {
  return move_on_device(Direction::unpack, type, count, memory, position, fragment.data(),
                        fragment.size(), stream);
}

}  // namespace stridepack::cuda
