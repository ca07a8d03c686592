#include "files/attributes.hpp"

#include <endian.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string_view>
#include <vector>

#include "files/polling.hpp"

namespace stridepack::detail {
namespace {

constexpr const char* posix_acl_name = "system.posix_acl_access";

/// Like the set-user-ID bit, these vouch for the old contents.
bool belongs_to_contents(std::string_view name) {
  return name == "security.capability" || name == "security.ima" || name == "security.evm";
}

/// Returns false if the call is not allowed or has nothing to act on, and throws if it fails.
template <class Call>
bool attempt(const File& file, const Call& call) {
  if (despite_signals(call) >= 0) return true;
  for (const int excuse : {EPERM, EACCES, ENOTSUP, ENOSYS, EINVAL, ENODATA, ENOENT}) {
    if (errno == excuse) return false;
  }
  file.fail_to("keep the attributes of");
}

/// An ACL for a file of another group. Its members may have been of any group or none, and those of
/// the old group become others, so both get only what all of those had.
std::string for_another_group(std::string acl) {
  std::vector<posix_acl_xattr_entry> entries(acl.size() / sizeof(posix_acl_xattr_entry));
  char* const stored = acl.data() + sizeof(posix_acl_xattr_header);
  std::memcpy(entries.data(), stored, entries.size() * sizeof entries[0]);
  __le16 common = UINT16_MAX;
  for (const auto& entry : entries) {
    if ((le16toh(entry.e_tag) & (ACL_USER_OBJ | ACL_USER)) == 0) common &= entry.e_perm;
  }
  for (auto& entry : entries) {
    if ((le16toh(entry.e_tag) & (ACL_GROUP_OBJ | ACL_OTHER)) != 0) entry.e_perm = common;
  }
  std::memcpy(stored, entries.data(), entries.size() * sizeof entries[0]);
  return acl;
}

/// The same for a file without an ACL.
mode_t for_another_group(mode_t mode) {
  const mode_t common = mode & (mode >> 3) & S_IRWXO;
  return (mode & S_IRWXU) | (common << 3) | common;
}

}  // namespace

std::optional<Attributes> Attributes::of(const std::filesystem::path& path, const File& successor) {
  Attributes found;
  if (!attempt(successor, [&] { return stat(path.c_str(), &found.status_); })) return {};
  std::string names(XATTR_LIST_MAX, '\0');
  std::string value(XATTR_SIZE_MAX, '\0');
  attempt(successor, [&] { return listxattr(path.c_str(), names.data(), names.size() - 1); });
  for (const char* name = names.c_str(); *name != '\0'; name += std::strlen(name) + 1) {
    ssize_t size = 0;
    const auto get = [&] {
      return size = getxattr(path.c_str(), name, value.data(), value.size());
    };
    if (!belongs_to_contents(name) && attempt(successor, get)) {
      found.extended_[name] = value.substr(0, size);
    }
  }
  return found;
}

void Attributes::give_to(const File& file) const {
  const int descriptor = file.descriptor();
  const auto set = [&](const std::string& name, const std::string& value) {
    return attempt(
        file, [&] { return fsetxattr(descriptor, name.c_str(), value.data(), value.size(), 0); });
  };
  const auto own = [&](uid_t user, gid_t group) {
    return attempt(file, [&] { return fchown(descriptor, user, group); });
  };
  const bool same_group = own(static_cast<uid_t>(-1), status_.st_gid);
  // ACLs are the system's attributes. They come last, since they open the file to others.
  for (const auto& [name, value] : extended_) {
    if (!name.starts_with("system.")) set(name, value);
  }
  if (const auto acl = extended_.find(posix_acl_name); acl != extended_.end()) {
    set(acl->first, same_group ? acl->second : for_another_group(acl->second));
  } else if (const auto nfs = extended_.find("system.nfs4_acl");
             !same_group || nfs == extended_.end() || !set(nfs->first, nfs->second)) {
    // The directory may have given it an ACL.
    attempt(file, [&] { return fremovexattr(descriptor, posix_acl_name); });
    const mode_t mode = status_.st_mode & ACCESSPERMS;
    attempt(file, [&] { return fchmod(descriptor, same_group ? mode : for_another_group(mode)); });
  }
  own(status_.st_uid, static_cast<gid_t>(-1));
}

}  // namespace stridepack::detail
