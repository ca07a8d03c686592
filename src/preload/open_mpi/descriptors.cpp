// The host writes a list out entry by entry, with a copy of the listed type's descriptors in each,
// or a loop over them. So the lists are rolled up again here.
#include "preload/open_mpi/descriptors.hpp"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "preload/seam.hpp"
#include "stridepack/constructors.hpp"

namespace stridepack::mpi::preload {
namespace {

using detail::fail;
using opal::Descriptor;
using std::int64_t;
using Descriptors = std::span<const Descriptor>;

/// The most elems and loops in a listed type whose copies are looked for.
constexpr int max_group = 16;
/// An elem of this many blocks or fewer may join a list of blocks.
constexpr std::uint32_t max_listed_blocks = 8;

// What stridepack saves, at least, on a Zen 5. Open MPI 5 has loops for short blocks, where 4.1
// calls `memcpy` for each.
constinit double saving_ns_per_block = 0;
constexpr int64_t saving_ns_per_call = 10;
constexpr double saving_ns_per_descriptor = 3;

/// By the host's number.
constinit std::array<std::optional<Basic>, 64> elements{};

std::optional<Basic> element_named(std::string_view name) {
  using enum Basic;
  static constexpr auto names = std::to_array<std::pair<std::string_view, Basic>>({
      {"INT1", int8},
      {"INT2", int16},
      {"INT4", int32},
      {"INT8", int64},
      {"INT16", int128},
      {"UINT1", uint8},
      {"UINT2", uint16},
      {"UINT4", uint32},
      {"UINT8", uint64},
      {"UINT16", uint128},
      {"FLOAT2", float16},
      {"FLOAT4", float32},
      {"FLOAT8", float64},
      {"FLOAT12", long_double},
      {"FLOAT16", long_double},
      {"SHORT_FLOAT_COMPLEX", complex32},
      {"FLOAT_COMPLEX", complex64},
      {"DOUBLE_COMPLEX", complex128},
      {"LONG_DOUBLE_COMPLEX", long_double_complex},
      {"BOOL", bool_},
      {"WCHAR", wchar},
      {"LONG", long_},
      {"UNSIGNED_LONG", unsigned_long},
  });
  name.remove_prefix(name.starts_with("OPAL_") ? 5 : 0);
  const auto* const found =
      std::ranges::find(names, name, [](const auto& each) { return each.first; });
  return found != names.end() ? std::optional(found->second) : std::nullopt;
}

Datatype element_of(const Descriptor& elem) {
  const std::optional<Basic> basic =
      elem.type < elements.size() ? elements[elem.type] : std::nullopt;
  if (!basic) fail(ErrorCode::mpi, "Open MPI's element {} is not known", elem.type);
  return Datatype(*basic);
}

int64_t first_displacement(Descriptors some) {
  const auto elem = std::ranges::find_if(some, &Descriptor::is_elem);
  return elem != some.end() ? elem->displacement_bytes : 0;
}

/// If `some` start with a copy of `group`, how far that lies from it in memory.
std::optional<int64_t> shift_of_copy(Descriptors group, Descriptors some) {
  if (some.size() < group.size()) return {};
  some = some.first(group.size());
  const int64_t shift = first_displacement(some) - first_displacement(group);
  const bool same = std::ranges::equal(group, some, [&](const Descriptor& a, const Descriptor& b) {
    if (a.type != b.type || a.count != b.count) return false;
    if (a.type == Descriptor::loop) {
      return a.trips() == b.trips() && a.trip_stride_bytes() == b.trip_stride_bytes();
    }
    return !a.is_elem() ||
           (a.blocklen == b.blocklen && (a.count == 1 || a.stride_bytes == b.stride_bytes) &&
            a.displacement_bytes + shift == b.displacement_bytes);
  });
  return same ? std::optional(shift) : std::nullopt;
}

/// The copies of a group, and loops over it, with which some descriptors start.
struct Copies {
  Copies(Descriptors of, Descriptors some) : group(of) {
    while (length < some.size()) {
      const Descriptor& next = some[length];
      if (const auto shift = shift_of_copy(group, some.subspan(length))) {
        add(*shift, 1, group.size());
      } else if (const auto looped =
                     loops_over_group(next) ? shift_of_copy(group, next.body()) : std::nullopt) {
        stride_bytes = next.trip_stride_bytes();
        add(*looped, next.trips(), next.length());
      } else {
        break;
      }
    }
  }

  [[nodiscard]] bool loops_over_group(const Descriptor& d) const {
    return d.type == Descriptor::loop && d.body().size() == group.size() &&
           d.trip_stride_bytes() == stride_bytes.value_or(d.trip_stride_bytes());
  }

  void add(int64_t shift, int64_t copies, std::size_t descriptors) {
    shifts.push_back(shift);
    trips.push_back(copies);
    length += descriptors;
  }

  Descriptors group;
  std::vector<int64_t> shifts;
  std::vector<int64_t> trips;
  std::optional<int64_t> stride_bytes;
  std::size_t length = 0;  ///< In descriptors.
};

/// The list of two entries or more that covers most of the start of `rest`, and `min_length` or
/// more.
std::optional<Copies> longest_list(Descriptors rest, std::size_t min_length) {
  std::optional<Copies> best;
  const auto consider = [&](Descriptors group) {
    if (group.empty() || min_length > rest.size()) return;
    Copies copies(group, rest);
    if (copies.shifts.size() < 2 || copies.length < min_length) return;
    min_length = copies.length + 1;
    best = std::move(copies);
  };
  if (rest.front().type == Descriptor::loop) consider(rest.front().body());
  std::size_t length = 0;
  for (int parts = 0; parts < max_group && 2 * length < rest.size(); ++parts) {
    length += rest[length].length();
    consider(rest.first(length));
  }
  return best;
}

/// Those at the start of `rest` that are a few blocks each, of one element.
Descriptors leading_blocks(Descriptors rest) {
  const auto other = std::ranges::find_if_not(rest, [&](const Descriptor& d) {
    return d.is_elem() && d.type == rest.front().type && d.count <= max_listed_blocks;
  });
  return {rest.begin(), other};
}

Datatype read_blocks(Descriptors elems) {
  std::vector<int64_t> lengths;
  std::vector<int64_t> displacements;
  lengths.reserve(elems.size());
  displacements.reserve(elems.size());
  for (const Descriptor& elem : elems) {
    for (int64_t block = 0; block < elem.count; ++block) {
      lengths.push_back(elem.blocklen);
      displacements.push_back(elem.displacement_bytes + block * elem.stride_bytes);
    }
  }
  return hindexed(lengths, displacements, element_of(elems.front()));
}

Datatype read_body(Descriptors rest, int depth) {
  if (depth > max_depth) fail(ErrorCode::limit, "the type is nested deeper than {}", max_depth);
  std::vector<Datatype> parts;
  std::vector<int64_t> displacements;
  while (!rest.empty()) {
    const Descriptor& first = rest.front();
    const Descriptors blocks = leading_blocks(rest);
    std::size_t length = first.length();
    displacements.push_back(0);
    if (const std::optional<Copies> list = longest_list(rest, blocks.size())) {
      const Datatype entry = read_body(list->group, depth + 1);
      parts.push_back(list->stride_bytes ? hindexed(list->trips, list->shifts,
                                                    resized(0, *list->stride_bytes, entry))
                                         : hindexed_block(1, list->shifts, entry));
      length = list->length;
    } else if (blocks.size() > 1) {
      parts.push_back(read_blocks(blocks));
      length = blocks.size();
    } else if (first.is_elem()) {
      parts.push_back(first.count == 1 ? contiguous(first.blocklen, element_of(first))
                                       : hvector(first.count, first.blocklen, first.stride_bytes,
                                                 element_of(first)));
      displacements.back() = first.displacement_bytes;
    } else {
      parts.push_back(
          hvector(first.trips(), 1, first.trip_stride_bytes(), read_body(first.body(), depth + 1)));
    }
    rest = rest.subspan(length);
  }
  if (parts.size() == 1 && displacements.front() == 0) return parts.front();
  return structure(std::vector<int64_t>(parts.size(), 1), displacements, parts);
}

/// A long list is judged by its start, so that a type which is used once pays nothing for this.
double saving_ns(Descriptors all) {
  constexpr int sampled_parts = 32;
  double saving = 0;
  std::size_t seen = 0;
  for (int part = 0; part < sampled_parts && seen < all.size();
       ++part, seen += all[seen].length()) {
    const Descriptor& d = all[seen];
    saving += d.is_elem() ? saving_ns_per_descriptor + d.count * saving_ns_per_block
                          : static_cast<double>(d.trips()) * saving_ns(d.body());
  }
  return seen == all.size() ? saving
                            : saving * static_cast<double>(all.size()) / static_cast<double>(seen);
}

}  // namespace

void start_descriptors(int major_version) {
  saving_ns_per_block = major_version < 5 ? 1.5 : 0.2;
  // The length of the table is not exported, but no element comes after unsigned long.
  auto* const* basics =
      static_cast<const opal::Type* const*>(host_variable("opal_datatype_basicDatatypes"));
  for (std::size_t id = 0; id < elements.size() && basics[id] != nullptr; ++id) {
    const std::string_view name = basics[id]->name.data();
    const std::optional<Basic> basic = element_named(name);
    if (basic && Datatype(*basic).size() == basics[id]->size) elements[id] = basic;
    if (name == "OPAL_UNSIGNED_LONG") break;
  }
}

Survey survey(MPI_Datatype handle) {
  const opal::Type& type = internals_of(handle);
  if (type.size == 0) return {};
  if ((type.flags & opal::Type::no_gaps) != 0) return {type.size, saving_ns_per_call};
  return {type.size, saving_ns_per_call,
          saving_ns(type.optimised.descriptors()) / static_cast<double>(type.size),
          static_cast<int64_t>(type.as_built.used)};
}

std::optional<Imported> read_type(MPI_Datatype handle, int64_t /*max_work*/) {
  const opal::Type& host = internals_of(handle);
  // The host goes by these flags, even where its descriptors or its extent say otherwise.
  const bool one_block = (host.flags & (opal::Type::contiguous | opal::Type::no_gaps)) != 0;
  const int64_t extent = (host.flags & opal::Type::no_gaps) != 0 ? host.size : host.ub - host.lb;
  Datatype type = one_block ? hindexed({host.size}, {host.true_lb}, byte)
                            : read_body(host.as_built.descriptors(), 0);
  if (type.size() != host.size) fail(ErrorCode::mpi, "Open MPI's descriptors have another size");
  if (type.lb() != host.lb || type.extent() != extent) type = resized(host.lb, extent, type);
  return Imported{std::move(type)};
}

}  // namespace stridepack::mpi::preload
