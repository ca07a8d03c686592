#include "stridepack/constructors.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "datatype/arrays.hpp"
#include "datatype/bounds.hpp"
#include "datatype/node.hpp"

namespace stridepack {
namespace {

using detail::Blocks;
using detail::checked_multiply;
using detail::fail;
using detail::Interval;
using detail::Level;
using detail::Nest;
using detail::require_not_negative;
using std::int64_t;

/// What a constructor makes of its arguments.
struct Outline {
  detail::Arrangement shape;
  std::optional<Interval> markers = std::nullopt;
};

/// The units in which strides and displacements are given.
enum class Unit : std::uint8_t { extents, bytes };

int64_t bytes_per(Unit unit, const Datatype& type) {
  return unit == Unit::bytes ? 1 : type.extent();
}

Level strided_level(int64_t count, int64_t blocklen, int64_t stride, Unit unit,
                    const Datatype& type) {
  require_not_negative(count, "the count");
  require_not_negative(blocklen, "the block length");
  return {.count = count,
          .stride_bytes = checked_multiply(stride, bytes_per(unit, type)),
          .blocklen = blocklen,
          .step_bytes = type.extent()};
}

void require_blocklens(const Integers& blocklens, const Integers& displacements) {
  if (blocklens.size() != displacements.size()) {
    fail(ErrorCode::invalid_argument, "there are {} block lengths, but {} displacements",
         blocklens.size(), displacements.size());
  }
  for (int64_t i = 0; i < blocklens.size(); ++i) {
    require_not_negative(blocklens[i], "a block length");
  }
}

Outline whole_array(detail::ArrayPiece piece) {
  return {std::move(piece.nest), Interval{0, piece.array_bytes}};
}

Outline lay_contiguous(const int64_t& count, const Datatype& type) {
  return {Nest{{strided_level(count, 1, 1, Unit::extents, type)}, type}};
}

template <Unit unit>
Outline lay_vector(const int64_t& count, const int64_t& blocklen, const int64_t& stride,
                   const Datatype& type) {
  return {Nest{{strided_level(count, blocklen, stride, unit, type)}, type}};
}

template <Unit unit>
Outline lay_indexed(const Integers& blocklens, const Integers& displacements,
                    const Datatype& type) {
  require_blocklens(blocklens, displacements);
  return {Blocks{&blocklens, 0, &displacements, bytes_per(unit, type), {&type, 1}}};
}

template <Unit unit>
Outline lay_indexed_block(const int64_t& blocklen, const Integers& displacements,
                          const Datatype& type) {
  require_not_negative(blocklen, "the block length");
  return {Blocks{nullptr, blocklen, &displacements, bytes_per(unit, type), {&type, 1}}};
}

Outline lay_structure(const Integers& blocklens, const Integers& displacements,
                      const std::vector<Datatype>& types) {
  require_blocklens(blocklens, displacements);
  if (std::ssize(types) != blocklens.size()) {
    fail(ErrorCode::invalid_argument, "there are {} block lengths, but {} types", blocklens.size(),
         types.size());
  }
  return {Blocks{&blocklens, 0, &displacements, 1, types}};
}

Outline lay_subarray(const Integers& sizes, const Integers& subsizes, const Integers& starts,
                     const Order& order, const Datatype& type) {
  return whole_array(detail::subarray_piece(sizes, subsizes, starts, order, type));
}

Outline lay_darray(const int64_t& nprocs, const int64_t& rank, const Integers& gsizes,
                   const std::vector<Distribution>& distributions, const Integers& dargs,
                   const Integers& psizes, const Order& order, const Datatype& type) {
  return whole_array(
      detail::darray_piece(nprocs, rank, gsizes, distributions, dargs, psizes, order, type));
}

Outline lay_region(const int64_t& rows, const int64_t& vstride, const int64_t& width,
                   const int64_t& hstride, const Datatype& type) {
  require_not_negative(rows, "the number of rows");
  require_not_negative(width, "the width");
  return {Nest{{strided_level(width, 1, hstride, Unit::extents, type),
                strided_level(rows, 1, vstride, Unit::extents, type)},
               type}};
}

Outline lay_resized(const int64_t& lb, const int64_t& extent, const Datatype& type) {
  return {Nest{{}, type}, Interval{lb, detail::checked_add(lb, extent)}};
}

template <class Parameter>
const Parameter& argument_as(std::span<const Argument> arguments, std::size_t index) {
  const auto* value = std::get_if<Parameter>(&arguments[index]);
  if (value == nullptr) {
    fail(ErrorCode::invalid_argument, "argument {} is of the wrong kind", index + 1);
  }
  return *value;
}

template <class... Parameters>
Outline call(Outline (*lay)(const Parameters&...), std::span<const Argument> arguments) {
  if (arguments.size() != sizeof...(Parameters)) {
    fail(ErrorCode::invalid_argument, "expected {} arguments, but got {}", sizeof...(Parameters),
         arguments.size());
  }
  return [&]<std::size_t... index>(std::index_sequence<index...>) {
    return lay(argument_as<Parameters>(arguments, index)...);
  }(std::index_sequence_for<Parameters...>());
}

/// The outline may point into `arguments`.
Outline lay_out(Constructor constructor, std::span<const Argument> arguments) {
  switch (constructor) {
    case Constructor::contiguous:
      return call(lay_contiguous, arguments);
    case Constructor::vector:
      return call(lay_vector<Unit::extents>, arguments);
    case Constructor::hvector:
      return call(lay_vector<Unit::bytes>, arguments);
    case Constructor::indexed:
      return call(lay_indexed<Unit::extents>, arguments);
    case Constructor::hindexed:
      return call(lay_indexed<Unit::bytes>, arguments);
    case Constructor::indexed_block:
      return call(lay_indexed_block<Unit::extents>, arguments);
    case Constructor::hindexed_block:
      return call(lay_indexed_block<Unit::bytes>, arguments);
    case Constructor::structure:
      return call(lay_structure, arguments);
    case Constructor::subarray:
      return call(lay_subarray, arguments);
    case Constructor::darray:
      return call(lay_darray, arguments);
    case Constructor::region:
      return call(lay_region, arguments);
    case Constructor::resized:
      return call(lay_resized, arguments);
    case Constructor::predefined:
      break;
  }
  fail(ErrorCode::invalid_argument, "only derived types are constructed");
}

/// Moves the arguments, which a braced list would copy.
template <class... Values>
Datatype make(Constructor constructor, Values... values) {
  std::vector<Argument> arguments;
  arguments.reserve(sizeof...(values));
  (arguments.emplace_back(std::in_place_type<Values>, std::move(values)), ...);
  return construct(constructor, std::move(arguments));
}

}  // namespace

std::string_view name(Constructor constructor) noexcept {
  static constexpr std::array names = {
      "predefined",     "contiguous", "vector",   "hvector", "indexed", "hindexed", "indexed_block",
      "hindexed_block", "struct",     "subarray", "darray",  "region",  "resized"};
  return names[static_cast<std::size_t>(constructor)];
}

Datatype construct(Constructor constructor, std::vector<Argument> arguments) try {
  auto node = std::make_shared<detail::Node>();
  node->constructor = constructor;
  node->arguments = std::move(arguments);
  Outline outline = lay_out(constructor, node->arguments);
  node->shape = std::move(outline.shape);
  for (const Datatype& child : children(node->shape)) {
    node->depth = std::max(node->depth, child.node().depth);
  }
  if (++node->depth > max_depth) {
    fail(ErrorCode::limit, "the type is nested deeper than the limit of {}", max_depth);
  }
  set_bounds(*node, outline.markers);
  return Datatype(std::move(node));
} catch (const Error& error) {
  fail(error.code(), "{}: {}", name(constructor), error.what());
}

Datatype contiguous(int64_t count, const Datatype& type) {
  return make(Constructor::contiguous, count, type);
}

Datatype vector(int64_t count, int64_t blocklen, int64_t stride, const Datatype& type) {
  return make(Constructor::vector, count, blocklen, stride, type);
}

Datatype hvector(int64_t count, int64_t blocklen, int64_t stride_bytes, const Datatype& type) {
  return make(Constructor::hvector, count, blocklen, stride_bytes, type);
}

Datatype indexed(Integers blocklens, Integers displacements, const Datatype& type) {
  return make(Constructor::indexed, std::move(blocklens), std::move(displacements), type);
}

Datatype hindexed(Integers blocklens, Integers displacements_bytes, const Datatype& type) {
  return make(Constructor::hindexed, std::move(blocklens), std::move(displacements_bytes), type);
}

Datatype indexed_block(int64_t blocklen, Integers displacements, const Datatype& type) {
  return make(Constructor::indexed_block, blocklen, std::move(displacements), type);
}

Datatype hindexed_block(int64_t blocklen, Integers displacements_bytes, const Datatype& type) {
  return make(Constructor::hindexed_block, blocklen, std::move(displacements_bytes), type);
}

Datatype structure(Integers blocklens, Integers displacements_bytes, std::vector<Datatype> types) {
  return make(Constructor::structure, std::move(blocklens), std::move(displacements_bytes),
              std::move(types));
}

Datatype subarray(Integers sizes, Integers subsizes, Integers starts, Order order,
                  const Datatype& type) {
  return make(Constructor::subarray, std::move(sizes), std::move(subsizes), std::move(starts),
              order, type);
}

Datatype darray(int64_t nprocs, int64_t rank, Integers gsizes,
                std::vector<Distribution> distributions, Integers dargs, Integers psizes,
                Order order, const Datatype& type) {
  return make(Constructor::darray, nprocs, rank, std::move(gsizes), std::move(distributions),
              std::move(dargs), std::move(psizes), order, type);
}

Datatype region(int64_t rows, int64_t vstride, int64_t width, int64_t hstride,
                const Datatype& type) {
  return make(Constructor::region, rows, vstride, width, hstride, type);
}

Datatype resized(int64_t lb_bytes, int64_t extent_bytes, const Datatype& type) {
  return make(Constructor::resized, lb_bytes, extent_bytes, type);
}

Datatype detail::masked_runs(Integers blocklens, Integers starts, int64_t mask_size,
                             const Datatype& type) {
  return resized(type.lb(), checked_multiply(mask_size, type.extent()),
                 indexed(std::move(blocklens), std::move(starts), type));
}

}  // namespace stridepack
