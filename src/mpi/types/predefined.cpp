#include "mpi/types/predefined.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cstdint>
#include <span>
#include <string_view>

#include "datatype/mpi_names.hpp"
#include "stridepack/constructors.hpp"

namespace stridepack::mpi {
namespace {

namespace names = detail::mpi_names;
using detail::fail;

struct Named {
  MPI_Datatype handle;
  Datatype (*type)(std::int64_t size);
};

consteval auto meaning_of(std::string_view name) {
  return std::ranges::find(names::meanings, name, &names::Meaning::name)->type;
}

#define STRIDEPACK_NAMED(handle) \
  Named { handle, meaning_of(#handle) }

static_assert(sizeof(MPI_Aint) == sizeof(std::intptr_t) && sizeof(MPI_Offset) == 8 &&
              sizeof(MPI_Count) == 8);

/// The types that `export_type` uses, one for each `Basic` that has one.
std::span<const Named> exported_names() {
  static const auto all = std::to_array<Named>({
      STRIDEPACK_NAMED(MPI_DOUBLE),
      STRIDEPACK_NAMED(MPI_FLOAT),
      STRIDEPACK_NAMED(MPI_BYTE),
      STRIDEPACK_NAMED(MPI_CHAR),
      STRIDEPACK_NAMED(MPI_INT8_T),
      STRIDEPACK_NAMED(MPI_INT16_T),
      STRIDEPACK_NAMED(MPI_INT32_T),
      STRIDEPACK_NAMED(MPI_INT64_T),
      STRIDEPACK_NAMED(MPI_UINT8_T),
      STRIDEPACK_NAMED(MPI_UINT16_T),
      STRIDEPACK_NAMED(MPI_UINT32_T),
      STRIDEPACK_NAMED(MPI_UINT64_T),
      STRIDEPACK_NAMED(MPI_LONG),
      STRIDEPACK_NAMED(MPI_UNSIGNED_LONG),
      STRIDEPACK_NAMED(MPI_LONG_DOUBLE),
      STRIDEPACK_NAMED(MPI_C_FLOAT_COMPLEX),
      STRIDEPACK_NAMED(MPI_C_DOUBLE_COMPLEX),
      STRIDEPACK_NAMED(MPI_C_LONG_DOUBLE_COMPLEX),
      STRIDEPACK_NAMED(MPI_C_BOOL),
      STRIDEPACK_NAMED(MPI_WCHAR),
  });
  return all;
}

/// A host leaves an optional type that it lacks undefined, or defines it as `MPI_DATATYPE_NULL`.
std::span<const Named> other_names() {
  static const auto all = std::to_array<Named>({
      STRIDEPACK_NAMED(MPI_INT),
      STRIDEPACK_NAMED(MPI_UNSIGNED),
      STRIDEPACK_NAMED(MPI_SHORT),
      STRIDEPACK_NAMED(MPI_UNSIGNED_SHORT),
      STRIDEPACK_NAMED(MPI_SIGNED_CHAR),
      STRIDEPACK_NAMED(MPI_UNSIGNED_CHAR),
      STRIDEPACK_NAMED(MPI_LONG_LONG),
      STRIDEPACK_NAMED(MPI_UNSIGNED_LONG_LONG),
      STRIDEPACK_NAMED(MPI_AINT),
      STRIDEPACK_NAMED(MPI_OFFSET),
      STRIDEPACK_NAMED(MPI_COUNT),
      STRIDEPACK_NAMED(MPI_PACKED),
      STRIDEPACK_NAMED(MPI_C_COMPLEX),
      STRIDEPACK_NAMED(MPI_CXX_BOOL),
      STRIDEPACK_NAMED(MPI_CXX_FLOAT_COMPLEX),
      STRIDEPACK_NAMED(MPI_CXX_DOUBLE_COMPLEX),
      STRIDEPACK_NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX),
      STRIDEPACK_NAMED(MPI_FLOAT_INT),
      STRIDEPACK_NAMED(MPI_DOUBLE_INT),
      STRIDEPACK_NAMED(MPI_LONG_DOUBLE_INT),
      STRIDEPACK_NAMED(MPI_SHORT_INT),
      STRIDEPACK_NAMED(MPI_2INT),
      STRIDEPACK_NAMED(MPI_LONG_INT),
      STRIDEPACK_NAMED(MPI_CHARACTER),
      STRIDEPACK_NAMED(MPI_LOGICAL),
      STRIDEPACK_NAMED(MPI_INTEGER),
      STRIDEPACK_NAMED(MPI_REAL),
      STRIDEPACK_NAMED(MPI_DOUBLE_PRECISION),
      STRIDEPACK_NAMED(MPI_COMPLEX),
      STRIDEPACK_NAMED(MPI_DOUBLE_COMPLEX),
      STRIDEPACK_NAMED(MPI_2INTEGER),
      STRIDEPACK_NAMED(MPI_2REAL),
      STRIDEPACK_NAMED(MPI_2DOUBLE_PRECISION),
#ifdef MPI_2COMPLEX
      STRIDEPACK_NAMED(MPI_2COMPLEX),
      STRIDEPACK_NAMED(MPI_2DOUBLE_COMPLEX),
#endif
#ifdef MPI_LOGICAL1
      STRIDEPACK_NAMED(MPI_LOGICAL1),
      STRIDEPACK_NAMED(MPI_LOGICAL2),
      STRIDEPACK_NAMED(MPI_LOGICAL4),
      STRIDEPACK_NAMED(MPI_LOGICAL8),
#endif
#ifdef MPI_LOGICAL16
      STRIDEPACK_NAMED(MPI_LOGICAL16),
#endif
#ifdef MPI_INTEGER1
      STRIDEPACK_NAMED(MPI_INTEGER1),
      STRIDEPACK_NAMED(MPI_INTEGER2),
      STRIDEPACK_NAMED(MPI_INTEGER4),
      STRIDEPACK_NAMED(MPI_INTEGER8),
#endif
#ifdef MPI_INTEGER16
      STRIDEPACK_NAMED(MPI_INTEGER16),
#endif
#ifdef MPI_REAL2
      STRIDEPACK_NAMED(MPI_REAL2),
      STRIDEPACK_NAMED(MPI_COMPLEX4),
#endif
#ifdef MPI_REAL4
      STRIDEPACK_NAMED(MPI_REAL4),
      STRIDEPACK_NAMED(MPI_REAL8),
      STRIDEPACK_NAMED(MPI_COMPLEX8),
      STRIDEPACK_NAMED(MPI_COMPLEX16),
#endif
#ifdef MPI_REAL16
      STRIDEPACK_NAMED(MPI_REAL16),
      STRIDEPACK_NAMED(MPI_COMPLEX32),
#endif
#ifdef MPIX_C_FLOAT16
      STRIDEPACK_NAMED(MPIX_C_FLOAT16),
#endif
#ifdef MPIX_BFLOAT16
      STRIDEPACK_NAMED(MPIX_BFLOAT16),
#endif
  });
  return all;
}

}  // namespace

Datatype import_named(MPI_Datatype handle) {
  const std::int64_t size = HostBounds(handle).size;
  // MPI-1's MPI_LB and MPI_UB, which act through the bounds that the host gives their parent, and
  // types that the host names but lacks.
  if (size == 0) return contiguous(0, byte);
  for (const auto list : {exported_names(), other_names()}) {
    const auto found = std::ranges::find(list, handle, &Named::handle);
    if (found != list.end()) return found->type(size);
  }

  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  STRIDEPACK_CALL(Type_get_name, handle, name.data(), &length);
  fail(ErrorCode::mpi, "the predefined type {} is unknown", name.data());
}

Datatype import_fortran_kind(const Numbers& numbers, std::int64_t size) {
  if (numbers.combiner == MPI_COMBINER_F90_INTEGER) return names::fortran_integer(size);
  const bool fits_long_double = numbers.integers.at(0) <= LDBL_DIG;
  const bool is_real = numbers.combiner == MPI_COMBINER_F90_REAL;
  const Datatype& widest = is_real ? long_double : long_double_complex;
  if (fits_long_double && size == widest.size()) return widest;
  return is_real ? names::fortran_real(size) : names::fortran_complex(size);
}

MPI_Datatype named_handle(Basic basic) {
  for (const Named& named : exported_names()) {
    if (named.type(0).basic() == basic) return named.handle;
  }
  fail(ErrorCode::mpi, "MPI has no name for {}", name(basic));
}

}  // namespace stridepack::mpi
