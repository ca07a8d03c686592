// Packing, unpacking and copying, for C.
#include <type_traits>
#include <variant>

#include "c/boundary.hpp"
#include "c/memory.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/copy.hpp"

namespace sp = stridepack;
using namespace stridepack::c;

struct stridepack_convertor {
  std::variant<sp::Packer, sp::Unpacker> either;
  bool touches_null;  ///< It can then only list segments.
};

namespace {

static_assert(STRIDEPACK_CHECKSUM_CRC32C == static_cast<int>(sp::Checksum::crc32c));
static_assert(STRIDEPACK_ENCODING_SWAPPED == static_cast<int>(sp::Encoding::swapped));

sp::Options options_of(const stridepack_options* given) {
  sp::Options options;
  if (given == nullptr) return options;
  options.checksum = enumerator(given->checksum, sp::Checksum::crc32c, "checksum");
  options.encoding = enumerator(given->encoding, sp::Encoding::swapped, "encoding");
  options.reduction = reduction_of(given->reduction);
  if (given->threads != 0) options.threads = given->threads;
  if (const stridepack_cast& cast = given->cast; cast.stream != nullptr || cast.memory != nullptr) {
    options.cast = {sp::parse_dtype(&required(cast.stream, "cast.stream")),
                    overflow_of(cast.overflow)};
    if (cast.memory != nullptr) options.cast->memory = sp::parse_dtype(cast.memory);
  }
  if (given->copy_hook != nullptr) {
    options.copy_hook = [hook = given->copy_hook, context = given->copy_context](
                            void* to, const void* from, size_t bytes) {
      if (const int status = hook(to, from, bytes, context)) throw HookFailure{"copy", status};
    };
  }
  if (given->checksum_hook != nullptr) {
    options.checksum_hook = [hook = given->checksum_hook,
                             context = given->checksum_context](std::span<const std::byte> piece) {
      if (const int status = hook(piece.data(), piece.size(), context)) {
        throw HookFailure{"checksum", status};
      }
    };
  }
  return options;
}

template <class Handle>
auto& convertor_of(Handle* handle) {
  using Base = std::conditional_t<std::is_const_v<Handle>, const sp::Convertor, sp::Convertor>;
  return std::visit([](auto& one) -> Base& { return one; }, required(handle, "convertor").either);
}

/// For a call that moves bytes.
template <class Wanted>
Wanted& directed(stridepack_convertor* handle, const char* what) {
  Wanted* const convertor = std::get_if<Wanted>(&required(handle, what).either);
  if (convertor == nullptr) {
    sp::detail::fail(sp::ErrorCode::invalid_argument, "the convertor is no {}", what);
  }
  if (handle->touches_null) refuse_null("memory.data");
  return *convertor;
}

template <class Convertor, class CMemory>
stridepack_status new_convertor(const stridepack_datatype* type, int64_t count,
                                const CMemory& memory, const stridepack_options* options,
                                stridepack_convertor** result) {
  return produce(result, [&] {
    const sp::Datatype& of = type_of(type);
    return new stridepack_convertor{Convertor(of, count, memory_of(memory), options_of(options)),
                                    touches_null(of, count, memory, options)};
  });
}

}  // namespace

stridepack_status stridepack_pack(const stridepack_datatype* type, int64_t count,
                                  stridepack_const_memory memory, void* packed, size_t capacity,
                                  const stridepack_options* options, int64_t* bytes) {
  return produce_if_wanted(bytes, [&] {
    const sp::Datatype& of = type_of(type);
    return sp::pack(of, count, moved_memory(of, count, memory, options),
                    bytes_of(packed, capacity, "packed"), options_of(options));
  });
}

stridepack_status stridepack_unpack(const stridepack_datatype* type, int64_t count,
                                    const void* packed, size_t capacity, stridepack_memory memory,
                                    const stridepack_options* options, int64_t* bytes) {
  return produce_if_wanted(bytes, [&] {
    const sp::Datatype& of = type_of(type);
    return sp::unpack(of, count, bytes_of(packed, capacity, "packed"),
                      moved_memory(of, count, memory, options), options_of(options));
  });
}

stridepack_status stridepack_copy(const stridepack_datatype* from_type, int64_t from_count,
                                  stridepack_const_memory from, const stridepack_datatype* to_type,
                                  int64_t to_count, stridepack_memory to, int64_t* bytes) {
  return produce_if_wanted(bytes, [&] {
    const sp::Datatype& source = type_of(from_type, "from_type");
    const sp::Datatype& destination = type_of(to_type, "to_type");
    return sp::copy(source, from_count,
                    moved_memory(source, from_count, from, nullptr, "from.data"), destination,
                    to_count, moved_memory(destination, to_count, to, nullptr, "to.data"));
  });
}

stridepack_status stridepack_packed_size(const stridepack_datatype* type, int64_t count,
                                         const stridepack_options* options, int64_t* result) {
  return produce(result,
                 [&] { return sp::packed_size(type_of(type), count, options_of(options)); });
}

stridepack_status stridepack_counts(const stridepack_datatype* type, int64_t bytes,
                                    const stridepack_options* options,
                                    stridepack_item_counts* result) {
  return produce(
      result, [&] { return counts_for_c(sp::counts(type_of(type), bytes, options_of(options))); });
}

stridepack_status stridepack_pack_fragment(const stridepack_datatype* type, int64_t count,
                                           stridepack_const_memory memory, int64_t position,
                                           void* fragment, size_t size, size_t* bytes) {
  return produce_if_wanted(bytes, [&] {
    const sp::Datatype& of = type_of(type);
    sp::Packer packer(of, count, moved_memory(of, count, memory));
    packer.seek(position);
    return packer.pack(bytes_of(fragment, size, "fragment"));
  });
}

stridepack_status stridepack_unpack_fragment(const stridepack_datatype* type, int64_t count,
                                             int64_t position, const void* fragment, size_t size,
                                             stridepack_memory memory, size_t* bytes) {
  return produce_if_wanted(bytes, [&] {
    const sp::Datatype& of = type_of(type);
    sp::Unpacker unpacker(of, count, moved_memory(of, count, memory));
    unpacker.seek(position);
    return unpacker.unpack(bytes_of(fragment, size, "fragment"));
  });
}

stridepack_status stridepack_packer(const stridepack_datatype* type, int64_t count,
                                    stridepack_const_memory memory,
                                    const stridepack_options* options,
                                    stridepack_convertor** result) {
  return new_convertor<sp::Packer>(type, count, memory, options, result);
}

stridepack_status stridepack_unpacker(const stridepack_datatype* type, int64_t count,
                                      stridepack_memory memory, const stridepack_options* options,
                                      stridepack_convertor** result) {
  return new_convertor<sp::Unpacker>(type, count, memory, options, result);
}

stridepack_status stridepack_convertor_clone(const stridepack_convertor* convertor,
                                             stridepack_convertor** result) {
  return produce(result,
                 [&] { return new stridepack_convertor(required(convertor, "convertor")); });
}

void stridepack_convertor_free(stridepack_convertor* convertor) { delete convertor; }

stridepack_status stridepack_convertor_pack(stridepack_convertor* packer, void* fragment,
                                            size_t size, size_t* bytes) {
  return produce_if_wanted(bytes, [&] {
    return directed<sp::Packer>(packer, "packer").pack(bytes_of(fragment, size, "fragment"));
  });
}

stridepack_status stridepack_convertor_unpack(stridepack_convertor* unpacker, const void* fragment,
                                              size_t size, size_t* bytes) {
  return produce_if_wanted(bytes, [&] {
    return directed<sp::Unpacker>(unpacker, "unpacker")
        .unpack(bytes_of(fragment, size, "fragment"));
  });
}

stridepack_status stridepack_convertor_segments(stridepack_convertor* convertor, iovec* batch,
                                                size_t capacity, int64_t max_bytes,
                                                size_t* filled) {
  return guarded([&] {
    size_t& count = required(filled, "filled");
    const std::span room = array_of(batch, capacity, "batch");
    count = convertor_of(convertor).segments(room, max_bytes).size();
  });
}

stridepack_status stridepack_convertor_seek(stridepack_convertor* convertor, int64_t position) {
  return guarded([&] { convertor_of(convertor).seek(position); });
}

stridepack_status stridepack_convertor_restart(stridepack_convertor* convertor) {
  return guarded([&] { convertor_of(convertor).restart(); });
}

stridepack_status stridepack_convertor_size(const stridepack_convertor* convertor,
                                            int64_t* result) {
  return produce(result, [&] { return convertor_of(convertor).size(); });
}

stridepack_status stridepack_convertor_position(const stridepack_convertor* convertor,
                                                int64_t* result) {
  return produce(result, [&] { return convertor_of(convertor).position(); });
}

stridepack_status stridepack_convertor_counts(const stridepack_convertor* convertor,
                                              stridepack_item_counts* result) {
  return produce(result, [&] { return counts_for_c(convertor_of(convertor).counts()); });
}

stridepack_status stridepack_convertor_checksum(const stridepack_convertor* convertor,
                                                uint32_t* result) {
  return produce(result, [&] { return convertor_of(convertor).checksum(); });
}
