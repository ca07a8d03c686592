#include "notation/grammar.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

namespace stridepack::detail {
namespace {

using Kind = Parameter::Kind;

constexpr Parameter integer(std::string_view label) { return {Kind::integer, label, label}; }
constexpr Parameter integers(std::string_view label) {
  return {Kind::integers, label, label.substr(1, label.size() - 2)};
}

constexpr Parameter type{Kind::type, "T", "oldtype"};
constexpr Parameter order{Kind::order, "c|fortran", "order"};
constexpr Parameter count = integer("count");
constexpr Parameter blocklen{Kind::integer, "blocklen", "blocklength"};
constexpr Parameter blocklens{Kind::integers, "[blocklens]", "blocklengths"};
constexpr Parameter displs{Kind::integers, "[displs]", "displacements"};
constexpr Parameter byte_displs{Kind::integers, "[byte_displs]", "displacements"};

constexpr std::array contiguous_form{count, type};
constexpr std::array vector_form{count, blocklen, integer("stride"), type};
constexpr std::array hvector_form{count, blocklen,
                                  Parameter{Kind::integer, "stride_bytes", "stride"}, type};
constexpr std::array indexed_form{blocklens, displs, type};
constexpr std::array hindexed_form{blocklens, byte_displs, type};
constexpr std::array indexed_block_form{blocklen, displs, type};
constexpr std::array hindexed_block_form{blocklen, byte_displs, type};
constexpr std::array structure_form{blocklens, byte_displs,
                                    Parameter{Kind::types, "[T, ...]", "datatypes"}};
constexpr std::array subarray_form{integers("[sizes]"), integers("[subsizes]"),
                                   integers("[starts]"), order, type};
constexpr std::array darray_form{
    Parameter{Kind::integer, "nprocs", "size"},
    integer("rank"),
    integers("[gsizes]"),
    Parameter{Kind::distributions, "[block|cyclic|none, ...]", "distribs"},
    Parameter{Kind::dargs, "[darg|default, ...]", "dargs"},
    integers("[psizes]"),
    order,
    type};
constexpr std::array region_form{integer("rows"), integer("vstride"), integer("width"),
                                 integer("hstride"), type};
constexpr std::array resized_form{integer("lb"), integer("extent"), type};

constexpr auto table = std::to_array<Usage>({
    {Constructor::contiguous, contiguous_form},
    {Constructor::vector, vector_form},
    {Constructor::hvector, hvector_form},
    {Constructor::indexed, indexed_form},
    {Constructor::hindexed, hindexed_form},
    {Constructor::indexed_block, indexed_block_form},
    {Constructor::hindexed_block, hindexed_block_form},
    {Constructor::structure, structure_form},
    {Constructor::subarray, subarray_form},
    {Constructor::darray, darray_form},
    {Constructor::region, region_form},
    {Constructor::resized, resized_form},
});

}  // namespace

std::span<const Usage> usages() { return table; }

const Usage& usage_of(Constructor constructor) {
  return *std::ranges::find(table, constructor, &Usage::constructor);
}

std::string synopsis(const Usage& usage) {
  std::vector<std::string_view> labels(usage.parameters.size());
  std::ranges::transform(usage.parameters, labels.begin(), &Parameter::label);
  return fmt::format("{}({})", name(usage.constructor), fmt::join(labels, ", "));
}

}  // namespace stridepack::detail
