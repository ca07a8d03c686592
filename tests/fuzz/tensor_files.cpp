// The input is a file after a zero byte. After any other byte it is a header's text, and gets the
// length and the data that suit it, since a mutation would rarely find those.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>

#include "datatype/dtypes.hpp"
#include "files/byte_order.hpp"
#include "files/file.hpp"
#include "files/handmade.hpp"
#include "files/parts.hpp"
#include "files/shard_index.hpp"
#include "fuzz/targets.hpp"
#include "support/trials.hpp"

namespace stridepack::fuzz {
namespace {

using namespace support;
using std::int64_t;

/// Enough for three tiles.
constexpr int64_t max_file_bytes = 9 << 20;
constexpr int64_t max_part_elements = 1 << 11;

struct MemoryFile {
  /// Opening a file that was written just now may wait for the clock.
  [[nodiscard]] TensorFile open() const {
    constexpr std::array<timespec, 2> long_ago{};
    futimens(file.descriptor(), long_ago.data());
    return TensorFile(path);
  }

  detail::File file{memfd_create("fuzz", MFD_CLOEXEC), O_RDWR, {"a file in memory"}};
  std::string path = fmt::format("/dev/fd/{}", file.descriptor());
};

void check_part(const std::string& contents, StoredTensor tensor, Random& random) {
  require(tensor.layout().low_byte() >= 0 && tensor.layout().high_byte() <= std::ssize(contents),
          "a tensor leaves the file");
  if (tensor.elements() != 0 && random.one_in(2)) tensor = random_part(random, tensor);
  while (tensor.elements() > max_part_elements) {
    tensor = tensor.slice(static_cast<int>(random.between(0, tensor.rank() - 1)),
                          {.step = random.pick({2, -3, 17})});
  }
  const std::string bytes = bytes_in(tensor.read());
  if (tensor.elements() == 0) return;
  std::string expected = in_c_order(contents, tensor.layout());
  if (tensor.layout().format().swapped) {
    const int width = detail::facts(tensor.dtype()).scalar_bits() / 8;
    for (auto at = expected.begin(); at != expected.end(); at += width)
      std::reverse(at, at + width);
  }
  require(bytes == expected, "the elements differ");

  const auto dtype = static_cast<Dtype>(random.between(0, dtype_count - 1));
  std::string direct;
  std::string by_copy;
  const Refusal reading = refusal([&] { direct = bytes_in(tensor.read(dtype)); });
  const Refusal copying = refusal([&] {
    const View cast = View::allocate(dtype, tensor.shape());
    copy(View(expected, Layout(tensor.dtype(), tensor.shape())), cast);
    by_copy = bytes_in(cast);
  });
  require(reading.code == copying.code && direct == by_copy, "the cast elements differ");
}

void check_saving(const TensorFile& file, const std::vector<StoredField>& fields) {
  std::vector<NamedTensor> tensors;
  tensors.reserve(file.names().size());
  for (const std::string& name : file.names()) tensors.push_back({name, file[name].read()});
  const MemoryFile saved;
  if (file.format() == FileFormat::safetensors) {
    save(saved.path, tensors, file.metadata());
  } else if (!file.holds_records()) {
    save(saved.path, tensors[0].view);
  } else {
    save_records(saved.path, tensors[0].view, file.descr());
  }
  const TensorFile again = saved.open();
  require(again.names() == file.names() && again.metadata() == file.metadata() &&
              (!file.holds_records() || again.descr() == file.descr()),
          "the saved header differs");
  const bool structured = file.descr().starts_with('[');
  const auto kept_or_gap = [&](char now, char old) {
    return now == old || (structured && now == 0);
  };
  for (const NamedTensor& tensor : tensors) {
    const View view = again[tensor.name].read();
    require(view.dtype() == tensor.view.dtype() && view.shape() == tensor.view.shape() &&
                std::ranges::equal(bytes_in(view), bytes_in(*tensor.view.view()), kept_or_gap),
            "a saved tensor differs");
  }
  require(fields.empty() || std::ranges::equal(again.fields(), fields,
                                               [](const auto& now, const auto& old) {
                                                 return bytes_in(now.tensor.read()) ==
                                                        bytes_in(old.tensor.read());
                                               }),
          "a saved field differs");
}

/// Adds tensors that clash with those of a valid safetensors file. Mutations rarely do, since an
/// entry's offsets must change together.
void check_clashes(const std::string& contents, const TensorFile& file, Random& random) {
  if (file.names().empty() || file.contains("added")) return;
  const std::string json = contents.substr(8, detail::from_little_endian(contents.substr(0, 8)));
  const int64_t data_bytes = std::ssize(contents) - 8 - std::ssize(json);
  const auto entry = [](int64_t offset) {
    return fmt::format(R"(,"added":{{"dtype":"U8","shape":[1],"data_offsets":[{},{}]}})", offset,
                       offset + 1);
  };
  const auto require_refused = [&](const std::string& entries, const char* cause) {
    const std::string header = safetensors_file(json.substr(0, json.rfind('}')) + entries + '}');
    const MemoryFile given;
    given.file.write_at(0, std::as_bytes(std::span(header)));
    require(refusal([&] { std::ignore = given.open(); }).is(ErrorCode::format, cause),
            "a clash is not named");
  };
  require_refused(entry(data_bytes) + entry(data_bytes + 1), "is listed twice");
  require_refused(entry(data_bytes + random.between(1, 9)), "follows a hole");
  if (data_bytes != 0) require_refused(entry(random.between(0, data_bytes - 1)), "overlaps");
}

/// A stream may hold more after a file, and otherwise gives what the file does.
void check_stream(std::string_view contents, const std::optional<TensorFile>& file) {
  std::optional<TensorFile> streamed;
  const Refusal thrown = refusal([&] {
    streamed = TensorFile::from_stream([&](std::span<std::byte> buffer) {
      const std::size_t size = contents.copy(reinterpret_cast<char*>(buffer.data()), buffer.size());
      contents.remove_prefix(size);
      return size;
    });
  });
  if (thrown.code) check_refusal(thrown, {ErrorCode::format, ErrorCode::limit});
  // Only a file shows whether more follows a header that ends in CR.
  if (!file || thrown.is(ErrorCode::format, "CRLF")) return;
  require(streamed && streamed->names() == file->names(), "the stream's header differs");
  for (const std::string& name : file->names()) {
    require(bytes_in((*streamed)[name].read()) == bytes_in((*file)[name].read()),
            "a tensor of the stream differs");
  }
}

/// The size that the error says a file should have, or 0.
int64_t wanted_bytes(const Refusal& thrown) {
  const std::size_t number = thrown.message.find_last_not_of("0123456789") + 1;
  const bool truncated = number < thrown.message.size() &&
                         thrown.message.substr(0, number).ends_with("its data ends at byte ");
  return truncated ? std::stoll(thrown.message.substr(number)) : 0;
}

bool check_file(std::string_view input, Random& random,
                std::string (*frame)(const std::string&, char)) {
  if (input.empty()) return false;
  const std::string rest(input.substr(1));
  std::string contents = input[0] == 0 ? rest : frame(rest, input[0]);
  // An index would lead to other files.
  if (detail::starts_as_json_object(contents)) return false;
  const MemoryFile given;
  std::optional<TensorFile> file;
  const auto open = [&] {
    given.file.write_at(0, std::as_bytes(std::span(contents)));
    file = given.open();
  };
  if (const Refusal thrown = refusal(open); thrown.code) {
    check_refusal(thrown, {ErrorCode::format, ErrorCode::limit});
    check_stream(contents, std::nullopt);
    const int64_t wanted = wanted_bytes(thrown);
    if (input[0] == 0 || wanted == 0 || wanted > max_file_bytes) return false;
    contents += noise(random, wanted - std::ssize(contents));
    open();
  }

  if (file->format() == FileFormat::npz) return false;  // Archives have a target of their own.
  for (const std::string& name : file->names()) check_part(contents, (*file)[name], random);
  std::vector<StoredField> fields;
  const Refusal thrown = refusal([&] { fields = file->fields(); });
  if (thrown.code) check_refusal(thrown, {ErrorCode::limit});
  for (const StoredField& field : fields) check_part(contents, field.tensor, random);
  if (file->format() == FileFormat::safetensors) check_clashes(contents, *file, random);
  if (contents.size() < 1 << 16) {
    check_saving(*file, fields);
    check_stream(contents, file);
  }
  return true;
}

bool check_safetensors(std::string_view input, Random& random) {
  return check_file(input, random, [](const std::string& json, char /*unused*/) {
    return safetensors_file(json);
  });
}

bool check_npy(std::string_view input, Random& random) {
  return check_file(input, random, [](const std::string& dict, char version) {
    return npy_file(dict, "", version);
  });
}

std::vector<std::string> safetensors_seeds() {
  const auto one = [](const char* dtype, const std::string& shape, int64_t bytes) {
    return fmt::format(R"({{"t":{{"dtype":"{}","shape":{},"data_offsets":[0,{}]}}}})", dtype, shape,
                       bytes);
  };
  std::vector<std::string> seeds = {
      R"({"__metadata__":{"format":"pt","\u00e4":"\ud83d\ude00\n"},
          "a":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]},
          "b":{"data_offsets":[24,25],"shape":[],"dtype":"BOOL","x":[{"y":null},-1.5e3,true]},
          "c":{"dtype":"I64","shape":[0,7],"data_offsets":[25,25]}}  )",
      R"({"__metadata__":null})",
      R"({"a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},
          "b":{"dtype":"U8","shape":[1],"data_offsets":[1,2]}})",
      one("I8", "[" + repeated("1,", 63) + "2]", 2),
      one("I8", R"([],"x":)" + repeated("[", 126) + repeated("]", 126), 1),
      one("BF16", "[5,7,3]", 210),
      one("F4", "[4,9001]", 18002),
      one("F6_E2M3", "[4,3,3001]", 27009),
      one("F8_E4M3", "[64]", 64),
      one("C64", "[9,600]", 43200),
      one("F4", "[3000,3001]", 4501500)};
  for (std::string& seed : seeds) seed.insert(0, 1, 1);
  seeds.push_back('\0' + safetensors_file(one("U16", "[2]", 4), "abcd"));
  return seeds;
}

std::vector<std::string> npy_seeds() {
  const std::string scalar = npy_file(npy_dict("'<f1'", "()"), "a", 2);
  return {
      '\1' + npy_dict("'<f4'", "(3, 5)"),
      '\1' + npy_dict("'>c16'", "(300, 2, 3)", true),
      '\1' + npy_dict("'int4'", "(7, 9)"),
      '\2' + npy_dict("'bfloat16'", "(0, 3)"),
      '\2' + npy_dict("'>M8[25ms]'", "(2L,)"),
      '\1' + npy_dict("[('s', ('<U3', (2,)))]", "[4]"),
      '\1' + npy_dict("'<i8'", "(1100, 501)", true),
      '\3' + npy_dict("[(('T', '\u20AC'), '>u2'), ('', '|V3'), (u\"\\x41\\u00e4\\101\", '|S1'), "
                      "('n', [('x', '?', (2,)), ('', '|V5000'), ('y', 'float8_e5m2')], (2, 3))]",
                      "(2, 2)", true),
      '\1' + npy_dict(repeated("[('a',", 63) + "'<u2'" + repeated(",1)]", 63), "(2,)"),
      '\1' +
          npy_dict(R"([((-1.5e+20, 'a'), '|u1'), ('', '|V3'), ((b'\xff', 'b'), '|u1')])", "(2,)"),
      '\1' + npy_dict("'?'", "(" + repeated("1,", 63) + "2)"),
      '\0' + scalar + scalar,
  };
}

}  // namespace

const Target safetensors_target = {"safetensors", check_safetensors, safetensors_seeds};
const Target npy_target = {"npy", check_npy, npy_seeds};

}  // namespace stridepack::fuzz
