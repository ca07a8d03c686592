#include "mpi/stream/record.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <string_view>

#include "base/fail.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/native.hpp"

namespace stridepack::mpi {
namespace {

using detail::fail;
using exchange::Failure;

constexpr std::array magic = {'S', 'P', 'C', 'S'};
constexpr std::uint16_t version = 1;
constexpr std::size_t crc_bytes = 4;

/// By their numbers in the format.
constexpr std::array encodings =
    std::endian::native == std::endian::little
        ? std::array{Encoding::native, Encoding::swapped, Encoding::external32}
        : std::array{Encoding::swapped, Encoding::native, Encoding::external32};
/// By their numbers in the format, less one.
constexpr std::array error_codes = {ErrorCode::invalid_argument,
                                    ErrorCode::overflow,
                                    ErrorCode::limit,
                                    ErrorCode::out_of_bounds,
                                    ErrorCode::overlap,
                                    ErrorCode::mismatch,
                                    ErrorCode::value,
                                    ErrorCode::syntax,
                                    ErrorCode::mpi};

template <class List>
std::uint8_t number_in(const List& list, typename List::value_type value) {
  return static_cast<std::uint8_t>(std::ranges::find(list, value) - list.begin());
}

struct Fields {
  std::array<char, 4> magic;
  std::uint16_t version;
  std::uint8_t encoding;
  std::uint8_t error;
  std::uint32_t stream;
  std::int32_t fragment_bytes;
  std::int64_t bytes;
  std::int64_t elements;
  std::uint64_t signature;
  std::uint32_t checksum;
  std::int32_t segment;
  std::uint64_t cookie;
};

const Datatype& fields_type() {
  static const Datatype type =
      struct_of(&Fields::magic, &Fields::version, &Fields::encoding, &Fields::error,
                &Fields::stream, &Fields::fragment_bytes, &Fields::bytes, &Fields::elements,
                &Fields::signature, &Fields::checksum, &Fields::segment, &Fields::cookie);
  return type;
}

const Options big_endian = {.encoding = Encoding::external32};

/// Those that `in` is too short for are zero.
Fields read_fields(std::span<const std::byte> in) {
  std::array<Fields, 1> fields{};
  Unpacker(fields_type(), 1, fields, big_endian).unpack(in);
  return fields[0];
}

std::array<std::byte, crc_bytes> big_endian_crc(std::span<const std::byte> bytes) {
  std::array<std::byte, max_record_bytes> copy{};
  Packer packer(byte, std::ssize(bytes), bytes, {.checksum = Checksum::crc32c});
  packer.pack(copy);
  std::array<std::byte, crc_bytes> crc{};
  pack(uint32, std::array{packer.checksum()}, crc, big_endian);
  return crc;
}

}  // namespace

std::int64_t encode(const Record& record, std::span<std::byte> out) {
  const Failure& failure = record.failure;
  const Fields fields = {
      .magic = magic,
      .version = version,
      .encoding = number_in(encodings, record.encoding),
      .error = static_cast<std::uint8_t>(failure ? number_in(error_codes, failure->code()) + 1 : 0),
      .stream = record.stream,
      .fragment_bytes = record.fragment_bytes,
      .bytes = record.bytes,
      .elements = record.elements,
      .signature = record.signature,
      .checksum = record.checksum,
      .segment = record.segment,
      .cookie = record.cookie};
  std::size_t size = pack(fields_type(), std::span(&fields, 1), out, big_endian);
  size += std::string_view(failure ? failure->what() : "")
              .copy(reinterpret_cast<char*>(&out[size]), max_record_bytes - crc_bytes - size);
  std::ranges::copy(big_endian_crc(out.first(size)), &out[size]);
  return static_cast<std::int64_t>(size + crc_bytes);
}

Record decode(std::span<const std::byte> in) {
  const Fields fields = read_fields(in);
  if (fields.magic == magic && fields.version != version) {
    fail(ErrorCode::mismatch, "the two ends use versions {} and {} of the stream format",
         fields.version, version);
  }
  const std::size_t fields_bytes = fields_type().size();
  if (fields.magic != magic || in.size() < fields_bytes + crc_bytes ||
      !std::ranges::equal(in.last(crc_bytes), big_endian_crc(in.first(in.size() - crc_bytes))) ||
      fields.encoding >= encodings.size() || fields.error > error_codes.size()) {
    fail(ErrorCode::mismatch, "a record of the stream was damaged on its way");
  }
  Failure failure;
  if (fields.error != 0) {
    const std::string text(reinterpret_cast<const char*>(&in[fields_bytes]),
                           in.size() - fields_bytes - crc_bytes);
    failure = Error(error_codes[fields.error - 1], text);
  }
  return {.stream = fields.stream,
          .encoding = encodings[fields.encoding],
          .fragment_bytes = fields.fragment_bytes,
          .checksum = fields.checksum,
          .bytes = fields.bytes,
          .elements = fields.elements,
          .signature = fields.signature,
          .segment = fields.segment,
          .cookie = fields.cookie,
          .failure = failure};
}

std::uint32_t stream_of(std::span<const std::byte> in) { return read_fields(in).stream; }

}  // namespace stridepack::mpi
