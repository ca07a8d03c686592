// Packers and unpackers.
#include <algorithm>
#include <mutex>
#include <span>
#include <type_traits>
#include <utility>

#include "base/fail.hpp"
#include "convertor/containers.hpp"
#include "python/binding.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack::python {
namespace {

using detail::Contents;
using std::int64_t;

/// A convertor that keeps its memory alive, and serves one thread at a time. The contents of either
/// side are null if it is just bytes.
template <class Side>
class Shared {
 public:
  Shared(const Datatype& type, int64_t count, View memory, int64_t origin_bytes,
         const Options& options, const Contents* contents)
      : memory_(std::move(memory)),
        type_(type),
        options_(options),
        side_(type, count, {bytes(), origin_bytes}, options) {
    if (contents != nullptr) contents->require_memory(type, count, origin_bytes, options);
  }

  /// Returns `move(side)`, which takes the next fragment.
  template <class Move>
  auto advance(int64_t fragment_bytes, const Contents* contents, Move move) {
    return locked([&](Side& side) {
      return without_gil(fragment_bytes, [&] {
        const int64_t begin = side.position();
        const int64_t end = begin + std::min(fragment_bytes, side.size() - begin);
        if (contents != nullptr) contents->require_stream(type_, begin, end, options_);
        return move(side);
      });
    });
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

 private:
  auto bytes() const {
    if constexpr (std::is_same_v<Side, Packer>) {
      return bytes_of(memory_);
    } else {
      return writable_bytes_of(memory_);
    }
  }

  View memory_;
  Datatype type_;
  Options options_;
  Side side_;
  std::mutex mutex_;
};

nb::bytes pack_new_bytes(Packer& packer, int64_t max_bytes) {
  detail::require_not_negative(max_bytes, "the size of the fragment");
  const int64_t size = std::min(max_bytes, packer.size() - packer.position());
  nb::bytes packed(static_cast<const void*>(nullptr), static_cast<std::size_t>(size));
  const std::span fragment(const_cast<char*>(packed.c_str()), packed.size());
  without_gil(size, [&] { packer.pack(fragment); });
  return packed;
}

template <class Side>
nb::class_<Shared<Side>> bind_convertor(nb::module_& module, const char* name) {
  using Self = Shared<Side>;
  nb::class_<Self> bound(module, name);
  bound.def(nb::init<const Datatype&, int64_t, View, int64_t, const Options&, const Contents*>(),
            nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), WithoutGil());
  const auto def = [&](const char* method, auto function) {
    bound.def(method, [function](Self& self) { return self.locked(function); });
  };
  def("size", [](Side& side) { return side.size(); });
  def("position", [](Side& side) { return side.position(); });
  def("checksum", [](Side& side) { return side.checksum(); });
  def("restart", [](Side& side) { side.restart(); });
  def("counts", [](Side& side) {
    const Counts held = side.counts();
    return std::tuple(held.items, held.elements, held.ends_on_item, held.ends_on_element);
  });
  return bound.def("seek", [](Self& self, int64_t position) {
    self.locked([&](Side& side) { side.seek(position); });
  });
}

void construct_contents(Contents* self, int64_t element_bytes,
                        const std::vector<std::tuple<std::string, bool, int64_t, int64_t>>& given) {
  std::vector<detail::ScalarRun> runs;
  runs.reserve(given.size());
  for (const auto& [name, swapped, offset, size] : given)
    runs.push_back({name, swapped, offset, size});
  new (self) Contents(element_bytes, std::move(runs));
}

}  // namespace

void bind_convertors(nb::module_& module) {
  nb::class_<Contents>(module, "Contents").def("__init__", construct_contents);
  module.def("packed_size", [](const Datatype& type, int64_t count, const Options& options) {
    return packed_size(type, count, options);
  });

  bind_convertor<Packer>(module, "Packer")
      .def("pack_new",
           [](Shared<Packer>& self, int64_t max_bytes) {
             return self.locked([&](Packer& side) { return pack_new_bytes(side, max_bytes); });
           })
      .def(
          "pack",
          [](Shared<Packer>& self, const View& fragment, const Contents* contents) {
            const Bytes bytes = writable_bytes_of(fragment);
            return self.advance(bytes.size(), contents,
                                [&](Packer& side) { return side.pack(bytes); });
          },
          nb::arg(), nb::arg().none());
  bind_convertor<Unpacker>(module, "Unpacker")
      .def(
          "unpack",
          [](Shared<Unpacker>& self, const View& fragment, const Contents* contents) {
            const ConstBytes bytes = bytes_of(fragment);
            return self.advance(bytes.size(), contents,
                                [&](Unpacker& side) { return side.unpack(bytes); });
          },
          nb::arg(), nb::arg().none());
}

}  // namespace stridepack::python
