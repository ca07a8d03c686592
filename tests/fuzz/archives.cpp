// The input is a .npz file. libzip's own zlib and CRC are the oracle for the members' bytes.
#include <zip.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "files/handmade.hpp"
#include "files/parts.hpp"
#include "fuzz/targets.hpp"
#include "stridepack/save_npz.hpp"
#include "support/trials.hpp"

namespace stridepack::fuzz {
namespace {

using namespace support;

constexpr std::int64_t max_member_bytes = 1 << 18;

/// The last member that gives the tensor's name. Empty if libzip can't read it, but for its CRC.
std::optional<std::string> unzipped(std::string_view archive, const std::string& name) {
  if (std::ranges::any_of(name, [](unsigned char c) { return c < ' ' || c == 127; })) return {};
  zip_source_t* const source = zip_source_buffer_create(archive.data(), archive.size(), 0, nullptr);
  const std::unique_ptr<zip_t, decltype(&zip_discard)> zip(
      zip_open_from_source(source, ZIP_RDONLY, nullptr), zip_discard);
  require(zip != nullptr, "libzip refuses the archive");
  std::int64_t index = zip_get_num_entries(zip.get(), 0) - 1;
  for (;; --index) {
    require(index >= 0, "no member has the name");
    const std::string member = zip_get_name(zip.get(), index, ZIP_FL_ENC_STRICT);
    if (member == name + ".npy") break;
    if (member == name && !name.ends_with(".npy") && !name.ends_with('/')) break;
  }
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(zip.get(), index, 0), zip_fclose);
  if (!file) return std::nullopt;
  std::string contents;
  std::int64_t got = 0;
  for (std::string piece(4096, 0); (got = zip_fread(file.get(), piece.data(), 4096)) > 0;) {
    contents.append(piece, 0, got);
  }
  require(zip_error_code_zip(zip_file_get_error(file.get())) != ZIP_ER_CRC, "a wrong CRC passed");
  return got == 0 ? std::optional(contents) : std::nullopt;
}

std::string npz_of(const std::vector<NamedArray>& arrays, const Metadata& metadata, bool deflate) {
  std::string archive;
  const auto append = [&](std::span<const std::byte> bytes) {
    archive.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  save_npz(append, arrays, metadata, deflate ? Compression::deflate : Compression::none);
  return archive;
}

void check_member(std::string_view archive, const TensorFile& file, const std::string& name,
                  Random& random) {
  const StoredTensor whole = file[name];
  if (whole.layout().high_byte() > max_member_bytes || whole.elements() == 0) return;
  const View loaded = whole.read();
  const std::optional<std::string> contents = unzipped(archive, name);
  const Format format = whole.layout().format();
  for (int i = 0; i < 4 && contents && !format.swapped; ++i) {
    const StoredTensor part = i == 0 ? whole : random_part(random, whole);
    if (part.elements() > max_member_bytes) continue;
    require(bytes_in(part.read()) == in_c_order(*contents, part.layout()), "the elements differ");
  }
  if (file.holds_records(name)) return;
  const std::string saved = npz_of({{"t", whole}}, {}, random.one_in(2));
  require(bytes_in(TensorFile::from_bytes(saved)["t"].read()) == bytes_in(loaded),
          "a saved tensor differs");
}

bool check_npz(std::string_view input, Random& random) {
  if (!input.starts_with("PK\3\4") && !input.starts_with("PK\5\6")) return false;
  const auto passes = [](const std::function<void()>& work) {
    const Refusal thrown = refusal(work);
    if (thrown.code) check_refusal(thrown, {ErrorCode::format, ErrorCode::limit});
    return !thrown.code;
  };
  std::optional<TensorFile> file;
  if (!passes([&] { file = TensorFile::from_bytes(input); })) return false;
  bool all = true;
  for (const std::string& name : file->names()) {
    all = passes([&] { check_member(input, *file, name, random); }) && all;
  }
  return all;
}

std::vector<std::string> npz_seeds() {
  std::vector<std::uint8_t> bytes(70'000);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::uint8_t>(i * i % 7);
  const View few = View::of(bytes, {3, 8});
  const std::vector<NamedArray> arrays = {{"a", few, Dtype::float32},
                                          {"\u00E4/b", few.select(0, 0).select(0, 0)},
                                          {"r", few, {}, "[('x', '>u4'), ('s', '|S4')]"}};
  return {npz_of({}, {{"k", "v"}}, false), npz_of(arrays, {}, false),
          npz_of(arrays, {{"format", "pt"}}, true),
          npz_of({{"long", View::of(bytes, {70, 1000})}}, {}, true)};
}

}  // namespace

const Target npz_target = {"npz", check_npz, npz_seeds};

}  // namespace stridepack::fuzz
