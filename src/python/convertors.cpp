// Packers and unpackers.
#include <nanobind/stl/shared_ptr.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include "convertor/containers.hpp"
#include "python/tensor.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack::python {
namespace {

using detail::Contents;
using std::int64_t;

/// The items that a call moves, and its options.
struct Request {
  Request(nb::handle datatype, nb::handle items, const Keywords& keywords)
      : count(integer_of(items, "count")) {
    if (!nb::try_cast(datatype, type, false)) {
      refuse_type("expected a Datatype, as from Datatype.parse, not {}", type_name_of(datatype));
    }
    size_bytes = packed_size(type, count);
    options = options_of(keywords, size_bytes);
  }

  /// What the elements of an array hold, or null if their values don't count.
  [[nodiscard]] std::shared_ptr<const Contents> contents_of(const Array& array) const {
    if (!detail::looks_at_values(type, options)) return nullptr;
    if (!array.has_records()) return std::make_shared<Contents>(array.format());
    return nb::cast<std::shared_ptr<Contents>>(array.record.attr("contents"));
  }

  Datatype type;
  int64_t count;
  int64_t size_bytes;
  Options options;
};

/// The bytes of an array that is about to be read or written.
template <bool writes>
auto used_bytes(const Array& array) {
  array.use(writes);
  if constexpr (writes) {
    return writable_bytes_of(array.core);
  } else {
    return bytes_of(array.core);
  }
}

/// `fill` writes all of them.
template <class Fill>
nb::bytes new_bytes(int64_t size, const Fill& fill) {
  const NewBytes packed(size);
  without_gil(size, [&] { fill(packed.memory); });
  return packed.object;
}

/// A convertor that keeps its memory alive, and serves one thread at a time.
template <class Side>
class Shared {
 public:
  static constexpr bool packs = std::is_same_v<Side, Packer>;

  Shared(nb::handle datatype, nb::handle source, nb::handle count, nb::handle origin_bytes,
         const Keywords& keywords)
      : array(native_memory_of(source)),
        request_(datatype, count, keywords),
        memory_{used_bytes<!packs>(array), integer_of(origin_bytes, "origin_bytes")},
        side_(without_gil(request_.size_bytes, [&] {
          return Side(request_.type, request_.count, memory_, request_.options);
        })) {
    if (const auto contents = request_.contents_of(array)) {
      without_gil(request_.size_bytes, [&] {
        contents->require_memory(request_.type, request_.count, memory_.origin_bytes(),
                                 request_.options);
      });
    }
  }

  /// Never waits with the GIL, which the thread whose turn it is may need.
  template <class Function>
  auto locked(Function function) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      const ReleasedGil released;
      lock.lock();
    }
    return function(side_);
  }

  int64_t move_fragment(nb::handle fragment) {
    return with_stream(fragment, [&](auto bytes) {
      if constexpr (packs) {
        return side_.pack(bytes);
      } else {
        return side_.unpack(bytes);
      }
    });
  }

  nb::bytes pack_new_fragment(nb::handle max_bytes) {
    const int64_t most = integer_of(max_bytes, "the size of the fragment");
    detail::require_not_negative(most, "the size of the fragment");
    array.use(false);
    return locked([&](Side& side) {
      return new_bytes(std::min(most, side.size() - side.position()),
                       [&](Bytes bytes) { side.pack(bytes); });
    });
  }

  int64_t move_whole(nb::handle packed) {
    return with_stream(packed, [&](auto bytes) { return move_at_once(bytes); });
  }

  nb::bytes pack_new_whole() {
    return new_bytes(side_.size(), [&](Bytes bytes) { move_at_once(bytes); });
  }

  const Array array;

 private:
  static Array native_memory_of(nb::handle source) {
    Array memory = memory_of(source);
    if (memory.swapped()) {
      detail::fail(ErrorCode::invalid_argument,
                   "a datatype describes elements in this machine's byte order, unlike the "
                   "array's; view it as uint8 to take its bytes as they are");
    }
    return memory;
  }

  /// Returns `move(bytes)`, where `buffer` is for the next bytes of the stream.
  template <class Move>
  int64_t with_stream(nb::handle buffer, const Move& move) {
    const Array stream = memory_of(buffer);
    const auto contents = request_.contents_of(stream);
    const auto bytes = used_bytes<packs>(stream);
    array.use(!packs);
    return locked([&](Side& side) {
      const int64_t begin = side.position();
      const int64_t end = begin + std::min(bytes.size(), side.size() - begin);
      return without_gil(end - begin, [&] {
        if (contents != nullptr)
          contents->require_stream(request_.type, begin, end, request_.options);
        return move(bytes);
      });
    });
  }

  template <class Packed>
  int64_t move_at_once(Packed bytes) const {
    if constexpr (packs) {
      return pack(request_.type, request_.count, memory_, bytes, request_.options);
    } else {
      return unpack(request_.type, request_.count, bytes, memory_, request_.options);
    }
  }

  Request request_;
  std::conditional_t<packs, ConstMemory, Memory> memory_;
  Side side_;
  std::mutex mutex_;
};

template <class Side>
nb::class_<Shared<Side>> bind_convertor(nb::module_& module, const char* name) {
  using Self = Shared<Side>;
  using namespace nb::literals;
  const auto in_turn = [](auto function) {
    return [function](Self& self) { return self.locked(function); };
  };
  return nb::class_<Self>(module, name, guard_slots<Self, &Self::array>())
      .def(nb::init<nb::handle, nb::handle, nb::handle, nb::handle, const Keywords&>(), anything,
           anything, anything, anything, nb::arg())
      .def_prop_ro("size", in_turn([](Side& side) { return side.size(); }),
                   "The length of the whole stream, in bytes.")
      .def_prop_ro("position", in_turn([](Side& side) { return side.position(); }))
      .def_prop_ro("done", in_turn([](Side& side) { return side.done(); }))
      .def("checksum", in_turn([](Side& side) { return side.checksum(); }),
           "The CRC-32C of the bytes moved so far, which must be the start of the stream.")
      .def("restart", in_turn([](Side& side) { side.restart(); }),
           "Starts a new message over the same memory.")
      .def(
          "seek",
          [](Self& self, nb::handle position) {
            self.locked([to = integer_of(position, "position")](Side& side) { side.seek(to); });
          },
          "position"_a.none(), nb::sig("def seek(self, position: int) -> None"),
          "Goes to any byte from 0 to `size`.")
      .def("_counts", in_turn([](Side& side) {
             const Counts held = side.counts();
             return std::tuple(held.items, held.elements, held.ends_on_item, held.ends_on_element);
           }))
      .def("_move_fragment", &Self::move_fragment, anything)
      .def("_move_whole", &Self::move_whole, anything);
}

void construct_contents(Contents* self, int64_t element_bytes,
                        const std::vector<std::tuple<std::string, bool, int64_t, int64_t>>& given) {
  std::vector<detail::ScalarRun> runs;
  runs.reserve(given.size());
  for (const auto& [name, swapped, offset, size] : given) {
    runs.push_back({name, swapped, offset, size});
  }
  new (self) Contents(element_bytes, std::move(runs));
}

}  // namespace

void bind_convertors(nb::module_& module) {
  nb::class_<Contents>(module, "Contents").def("__init__", construct_contents);
  module.def(
      "packed_size",
      [](nb::handle datatype, nb::handle count, const Keywords& keywords) {
        const Request request(datatype, count, keywords);
        return packed_size(request.type, request.count, request.options);
      },
      anything, anything, nb::arg());
  bind_convertor<Packer>(module, "Packer")
      .def("_pack_new_fragment", &Shared<Packer>::pack_new_fragment)
      .def("_pack_new_whole", &Shared<Packer>::pack_new_whole);
  bind_convertor<Unpacker>(module, "Unpacker");
}

}  // namespace stridepack::python
