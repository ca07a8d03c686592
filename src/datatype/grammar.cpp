#include "datatype/grammar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace stridepack::detail {
namespace {

using Kind = Parameter::Kind;

constexpr Parameter integer(std::string_view label) { return {Kind::integer, label}; }
constexpr Parameter integers(std::string_view label) { return {Kind::integers, label}; }

constexpr Parameter type{Kind::type, "T"};
constexpr Parameter order{Kind::order, "c|fortran"};
constexpr Parameter count = integer("count");
constexpr Parameter blocklen = integer("blocklen");
constexpr Parameter blocklens = integers("[blocklens]");
constexpr Parameter displs = integers("[displs]");
constexpr Parameter byte_displs = integers("[byte_displs]");

constexpr std::array contiguous{count, type};
constexpr std::array vector{count, blocklen, integer("stride"), type};
constexpr std::array hvector{count, blocklen, integer("stride_bytes"), type};
constexpr std::array indexed{blocklens, displs, type};
constexpr std::array hindexed{blocklens, byte_displs, type};
constexpr std::array indexed_block{blocklen, displs, type};
constexpr std::array hindexed_block{blocklen, byte_displs, type};
constexpr std::array structure{blocklens, byte_displs, Parameter{Kind::types, "[T, ...]"}};
constexpr std::array subarray{integers("[sizes]"), integers("[subsizes]"), integers("[starts]"),
                              order, type};
constexpr std::array darray{integer("nprocs"),
                            integer("rank"),
                            integers("[gsizes]"),
                            Parameter{Kind::distributions, "[block|cyclic|none, ...]"},
                            Parameter{Kind::dargs, "[darg|default, ...]"},
                            integers("[psizes]"),
                            order,
                            type};
constexpr std::array region{integer("rows"), integer("vstride"), integer("width"),
                            integer("hstride"), type};
constexpr std::array resized{integer("lb"), integer("extent"), type};

constexpr auto table = std::to_array<Signature>({
    {Constructor::contiguous, contiguous},
    {Constructor::vector, vector},
    {Constructor::hvector, hvector},
    {Constructor::indexed, indexed},
    {Constructor::hindexed, hindexed},
    {Constructor::indexed_block, indexed_block},
    {Constructor::hindexed_block, hindexed_block},
    {Constructor::structure, structure},
    {Constructor::subarray, subarray},
    {Constructor::darray, darray},
    {Constructor::region, region},
    {Constructor::resized, resized},
});

}  // namespace

std::span<const Signature> signatures() { return table; }

const Signature& signature_of(Constructor constructor) {
  return *std::ranges::find(table, constructor, &Signature::constructor);
}

std::string synopsis(const Signature& signature) {
  std::vector<std::string_view> labels(signature.parameters.size());
  std::ranges::transform(signature.parameters, labels.begin(), &Parameter::label);
  return fmt::format("{}({})", name(signature.constructor), fmt::join(labels, ", "));
}

}  // namespace stridepack::detail
