#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.hpp"
#include "files/byte_order.hpp"
#include "files/messages.hpp"
#include "files/npy.hpp"
#include "files/npz.hpp"
#include "files/polling.hpp"
#include "files/safetensors.hpp"
#include "files/zip_member.hpp"

namespace stridepack::detail {
namespace {

// A deflated header can be a thousand times as long as it is in the archive, and is kept parsed. So
// all together may have this much, and so much more for each byte of the archive.
constexpr std::int64_t free_header_bytes = 4 * max_npy_header_bytes;
constexpr std::int64_t max_header_ratio = 8;

bool has_npy_suffix(const ZipMember& member) { return member.name.ends_with(npy_suffix); }

void require_arrays(const std::vector<ZipMember>& members) {
  if (members.empty() || std::ranges::any_of(members, has_npy_suffix)) return;
  if (std::ranges::any_of(members, [](const auto& each) { return each.name.ends_with(".pkl"); })) {
    fail(ErrorCode::format,
         "it is a zip archive with a pickle, which cannot be read without running it: save a "
         "PyTorch checkpoint (.pt, .pth, .bin) as safetensors");
  }
  fail(ErrorCode::format, "it is a zip archive without .npy files; its first member is {}",
       excerpt(members.front().name));
}

Metadata metadata_in(const std::string& comment) {
  if (!comment.starts_with(fmt::format("{{\"{}\":", metadata_key))) return {};
  const std::string header = to_little_endian(comment.size(), json_length_bytes) + comment;
  return with_subject([] { return std::string("in its comment"); },
                      [&] { return parse_safetensors(header).metadata; });
}

class NpzReader {
 public:
  explicit NpzReader(std::shared_ptr<const ByteSource> archive) : archive_(std::move(archive)) {}

  /// An error that is only the member's becomes the entry's `refusal`.
  CatalogueEntry entry_of(const ZipMember& member) try {
    return describe(open(member), has_npy_suffix(member));
  } catch (const Error& error) {
    if ((error.code() != ErrorCode::format && error.code() != ErrorCode::limit) ||
        Polling::stopped()) {
      throw;
    }
    return {.format = {}, .shape = {}, .refusal = std::make_shared<Error>(error)};
  }

 private:
  [[nodiscard]] std::shared_ptr<const ByteSource> open(const ZipMember& member) const {
    if (member.method == ZipMethod::stored) return stored_member(archive_, member);
    if (member.method == ZipMethod::deflated) return deflated_member(archive_, member, inflation_);
    fail(ErrorCode::format, "it is {}",
         member.method == ZipMethod::encrypted ? "encrypted" : "compressed, but not by deflate");
  }

  CatalogueEntry describe(const std::shared_ptr<const ByteSource>& member, bool named_as_array) {
    const std::string start = member->text_at(0, npy_prefix_bytes);
    if (!starts_as_npy(start)) {
      if (named_as_array) fail(ErrorCode::format, "it does not start with NumPy's mark");
      return {.format = Dtype::uint8, .shape = {member->size()}, .source = member};
    }
    const std::int64_t header_bytes = npy_header_size(start, member->size());
    if (header_bytes > header_room_bytes_) {
      fail(ErrorCode::limit, "the headers of the archive inflate to more than its size allows");
    }
    header_room_bytes_ -= header_bytes;
    Catalogue array = read_catalogue(member);
    // No read would reach them, so the CRC would go unchecked.
    require_no_trailing_bytes(array.end_byte, member->size());
    return std::move(array.entries.front());
  }

  std::shared_ptr<const ByteSource> archive_;
  std::shared_ptr<Inflation> inflation_ = make_inflation();
  std::int64_t header_room_bytes_ = free_header_bytes + max_header_ratio * archive_->size();
};

}  // namespace

Catalogue read_npz(const std::shared_ptr<const ByteSource>& archive) {
  const auto [members, comment] = list_zip(*archive);
  require_arrays(members);
  // As in NumPy, a member that is added again replaces the first.
  std::map<std::string_view, const ZipMember*> by_name;
  for (const ZipMember& member : members) {
    std::string_view name = member.name;
    if (has_npy_suffix(member)) name.remove_suffix(npy_suffix.size());
    const ZipMember* const earlier = std::exchange(by_name[name], &member);
    if (earlier != nullptr && earlier->name != member.name) {
      fail(ErrorCode::format, "its members {} and {} would have one name", excerpt(earlier->name),
           excerpt(member.name));
    }
  }
  Catalogue catalogue;
  catalogue.format = FileFormat::npz;
  catalogue.name = archive->name();
  catalogue.metadata = metadata_in(comment);
  if (catalogue.metadata.empty() && !comment.empty()) catalogue.left_out = "its comment";
  if (by_name.size() < members.size()) catalogue.left_out = "a member that has a later one's name";
  if (const auto odd = std::ranges::find_if_not(members, has_npy_suffix); odd != members.end()) {
    catalogue.left_out = fmt::format("its member {}, which is no .npy file", excerpt(odd->name));
  }
  NpzReader reader(archive);
  for (const auto& [name, member] : by_name) {
    Polling::if_due();
    catalogue.names.emplace_back(name);
    catalogue.entries.push_back(reader.entry_of(*member));
  }
  return catalogue;
}

}  // namespace stridepack::detail
