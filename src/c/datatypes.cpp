// Datatypes and their notation, for C.
#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "c/boundary.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/explain.hpp"
#include "stridepack/notation.hpp"
#include "stridepack/signature.hpp"

namespace sp = stridepack;
using namespace stridepack::c;

namespace {

sp::Order order_of(stridepack_order order) {
  return enumerator(order, sp::Order::fortran, "order");
}

/// Never destroyed, so that the handles work in `atexit` functions.
union PredefinedHandles {
  std::array<stridepack_datatype, sp::basic_count> handles;

  template <std::size_t... basics>
  constexpr explicit PredefinedHandles(std::index_sequence<basics...> /*all*/)
      : handles{{{sp::Datatype(static_cast<sp::Basic>(basics)), false}...}} {}
  ~PredefinedHandles() {}  // NOLINT(modernize-use-equals-default): a default one is deleted
};
constinit const PredefinedHandles predefined(std::make_index_sequence<sp::basic_count>{});
static_assert(STRIDEPACK_UNSIGNED_LONG + 1 == sp::basic_count);
static_assert(STRIDEPACK_DEFAULT_DARG == sp::default_darg);

}  // namespace

const stridepack_datatype* stridepack_predefined(stridepack_basic basic) {
  return basic >= 0 && basic < sp::basic_count ? &predefined.handles[basic] : nullptr;
}

stridepack_status stridepack_contiguous(int64_t count, const stridepack_datatype* type,
                                        stridepack_datatype** result) {
  return new_datatype(result, [&] { return sp::contiguous(count, type_of(type)); });
}

stridepack_status stridepack_vector(int64_t count, int64_t blocklen, int64_t stride,
                                    const stridepack_datatype* type, stridepack_datatype** result) {
  return new_datatype(result, [&] { return sp::vector(count, blocklen, stride, type_of(type)); });
}

stridepack_status stridepack_hvector(int64_t count, int64_t blocklen, int64_t stride_bytes,
                                     const stridepack_datatype* type,
                                     stridepack_datatype** result) {
  return new_datatype(result,
                      [&] { return sp::hvector(count, blocklen, stride_bytes, type_of(type)); });
}

stridepack_status stridepack_indexed(int64_t count, const int64_t* blocklens,
                                     const int64_t* displacements, const stridepack_datatype* type,
                                     stridepack_datatype** result) {
  return new_datatype(result, [&] {
    return sp::indexed(array_of(blocklens, count, "blocklens"),
                       array_of(displacements, count, "displacements"), type_of(type));
  });
}

stridepack_status stridepack_hindexed(int64_t count, const int64_t* blocklens,
                                      const int64_t* displacements_bytes,
                                      const stridepack_datatype* type,
                                      stridepack_datatype** result) {
  return new_datatype(result, [&] {
    return sp::hindexed(array_of(blocklens, count, "blocklens"),
                        array_of(displacements_bytes, count, "displacements_bytes"), type_of(type));
  });
}

stridepack_status stridepack_indexed_block(int64_t count, int64_t blocklen,
                                           const int64_t* displacements,
                                           const stridepack_datatype* type,
                                           stridepack_datatype** result) {
  return new_datatype(result, [&] {
    return sp::indexed_block(blocklen, array_of(displacements, count, "displacements"),
                             type_of(type));
  });
}

stridepack_status stridepack_hindexed_block(int64_t count, int64_t blocklen,
                                            const int64_t* displacements_bytes,
                                            const stridepack_datatype* type,
                                            stridepack_datatype** result) {
  return new_datatype(result, [&] {
    return sp::hindexed_block(blocklen, array_of(displacements_bytes, count, "displacements_bytes"),
                              type_of(type));
  });
}

stridepack_status stridepack_structure(int64_t count, const int64_t* blocklens,
                                       const int64_t* displacements_bytes,
                                       const stridepack_datatype* const* types,
                                       stridepack_datatype** result) {
  return new_datatype(result, [&] {
    const std::span handles = array_of(types, count, "types");
    std::vector<sp::Datatype> members;
    members.reserve(handles.size());
    for (const stridepack_datatype* member : handles) {
      members.push_back(type_of(member, "one of types"));
    }
    return sp::structure(array_of(blocklens, count, "blocklens"),
                         array_of(displacements_bytes, count, "displacements_bytes"),
                         std::move(members));
  });
}

stridepack_status stridepack_subarray(int64_t dimensions, const int64_t* sizes,
                                      const int64_t* subsizes, const int64_t* starts,
                                      stridepack_order order, const stridepack_datatype* type,
                                      stridepack_datatype** result) {
  return new_datatype(result, [&] {
    return sp::subarray(array_of(sizes, dimensions, "sizes"),
                        array_of(subsizes, dimensions, "subsizes"),
                        array_of(starts, dimensions, "starts"), order_of(order), type_of(type));
  });
}

stridepack_status stridepack_darray(int64_t nprocs, int64_t rank, int64_t dimensions,
                                    const int64_t* gsizes,
                                    const stridepack_distribution* distributions,
                                    const int64_t* dargs, const int64_t* psizes,
                                    stridepack_order order, const stridepack_datatype* type,
                                    stridepack_datatype** result) {
  return new_datatype(result, [&] {
    std::vector<sp::Distribution> kinds;
    for (const int kind : array_of(distributions, dimensions, "distributions")) {
      kinds.push_back(enumerator(kind, sp::Distribution::none, "distribution"));
    }
    return sp::darray(nprocs, rank, array_of(gsizes, dimensions, "gsizes"), std::move(kinds),
                      array_of(dargs, dimensions, "dargs"), array_of(psizes, dimensions, "psizes"),
                      order_of(order), type_of(type));
  });
}

stridepack_status stridepack_region(int64_t rows, int64_t vstride, int64_t width, int64_t hstride,
                                    const stridepack_datatype* type, stridepack_datatype** result) {
  return new_datatype(result,
                      [&] { return sp::region(rows, vstride, width, hstride, type_of(type)); });
}

stridepack_status stridepack_masked(int64_t count, const bool* mask,
                                    const stridepack_datatype* type, stridepack_datatype** result) {
  return new_datatype(result,
                      [&] { return sp::masked(array_of(mask, count, "mask"), type_of(type)); });
}

stridepack_status stridepack_resized(int64_t lb_bytes, int64_t extent_bytes,
                                     const stridepack_datatype* type,
                                     stridepack_datatype** result) {
  return new_datatype(result, [&] { return sp::resized(lb_bytes, extent_bytes, type_of(type)); });
}

stridepack_status stridepack_datatype_clone(const stridepack_datatype* type,
                                            stridepack_datatype** result) {
  return new_datatype(result, [&] { return type_of(type); });
}

void stridepack_datatype_free(stridepack_datatype* type) {
  if (type != nullptr && type->allocated) delete type;
}

stridepack_status stridepack_datatype_properties(const stridepack_datatype* type,
                                                 stridepack_properties* result) {
  return produce(result, [&]() -> stridepack_properties {
    const sp::Datatype& of = type_of(type);
    return {of.size(),    of.elements(),    of.lb(),       of.extent(),
            of.true_lb(), of.true_extent(), of.alignment()};
  });
}

stridepack_status stridepack_mean_block_bytes(const stridepack_datatype* type, int64_t count,
                                              int64_t* result) {
  return produce(result, [&] { return sp::mean_block_bytes(type_of(type), count); });
}

stridepack_status stridepack_signature(const stridepack_datatype* type, int64_t count,
                                       uint64_t* result) {
  return produce(result, [&] { return sp::signature(type_of(type), count); });
}

stridepack_status stridepack_signature_of_elements(const stridepack_datatype* type,
                                                   int64_t elements, uint64_t* result) {
  return produce(result, [&] { return sp::signature_of_elements(type_of(type), elements); });
}

stridepack_status stridepack_parse(const char* text, size_t length, stridepack_datatype** result) {
  return new_datatype(result, [&] {
    const std::span letters = array_of(text, length, "text");
    return sp::parse({letters.begin(), letters.end()});
  });
}

stridepack_status stridepack_to_string(const stridepack_datatype* type, char** result) {
  return produce(result, [&] {
    const std::string text = sp::to_string(type_of(type));
    char* const copy = new char[text.size() + 1];
    std::copy_n(text.c_str(), text.size() + 1, copy);
    return copy;
  });
}

void stridepack_string_free(char* text) { delete[] text; }
