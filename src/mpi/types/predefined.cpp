#include "mpi/types/predefined.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "stridepack/constructors.hpp"
#include "stridepack/native.hpp"

namespace stridepack::mpi {
namespace {

using detail::fail;

Datatype of_size(std::int64_t size, std::initializer_list<Datatype> candidates) {
  const auto* found = std::ranges::find(candidates, size, &Datatype::size);
  if (found == candidates.end()) {
    fail(ErrorCode::mpi, "no predefined type is like MPI's Fortran type of {} bytes", size);
  }
  return *found;
}

Datatype fortran_integer(std::int64_t size) {
  return of_size(size, {int8, int16, int32, int64, int128});
}

Datatype fortran_real(std::int64_t size) {
  return of_size(size, {float16, float32, float64, float128});
}

Datatype fortran_complex(std::int64_t size) {
  if (size == 2 * float128.size()) return contiguous(2, float128);
  return of_size(size, {complex32, complex64, complex128});
}

template <Datatype (*kind)(std::int64_t)>
Datatype fortran_pair(std::int64_t size) {
  return contiguous(2, kind(size / 2));
}

template <class T>
Datatype native(std::int64_t /*size*/) {
  return Describe<T>::type();
}

template <Basic basic>
Datatype exactly(std::int64_t /*size*/) {
  return Datatype(basic);
}

template <Datatype (*value)(std::int64_t)>
Datatype with_index(std::int64_t size) {
  return pair_of(value(size), native<int>(size));
}

struct Named {
  MPI_Datatype handle;
  /// Takes the host's size, because the Fortran compiler decides the sizes of its types.
  Datatype (*type)(std::int64_t size);
};

/// The types that `export_type` uses, one for each `Basic` that has one.
std::span<const Named> exported_names() {
  static const auto names = std::to_array<Named>({
      {MPI_DOUBLE, native<double>},
      {MPI_FLOAT, native<float>},
      {MPI_BYTE, exactly<Basic::byte>},
      {MPI_CHAR, native<char>},
      {MPI_INT8_T, native<std::int8_t>},
      {MPI_INT16_T, native<std::int16_t>},
      {MPI_INT32_T, native<std::int32_t>},
      {MPI_INT64_T, native<std::int64_t>},
      {MPI_UINT8_T, native<std::uint8_t>},
      {MPI_UINT16_T, native<std::uint16_t>},
      {MPI_UINT32_T, native<std::uint32_t>},
      {MPI_UINT64_T, native<std::uint64_t>},
      {MPI_LONG, exactly<Basic::long_>},
      {MPI_UNSIGNED_LONG, exactly<Basic::unsigned_long>},
      {MPI_LONG_DOUBLE, native<long double>},
      {MPI_C_FLOAT_COMPLEX, exactly<Basic::complex64>},
      {MPI_C_DOUBLE_COMPLEX, exactly<Basic::complex128>},
      {MPI_C_LONG_DOUBLE_COMPLEX, exactly<Basic::long_double_complex>},
      {MPI_C_BOOL, native<bool>},
      {MPI_WCHAR, native<wchar_t>},
  });
  return names;
}

/// A host leaves an optional type that it lacks undefined, or defines it as `MPI_DATATYPE_NULL`.
std::span<const Named> other_names() {
  static const auto names = std::to_array<Named>({
      {MPI_INT, native<int>},
      {MPI_UNSIGNED, native<unsigned>},
      {MPI_SHORT, native<short>},
      {MPI_UNSIGNED_SHORT, native<unsigned short>},
      {MPI_SIGNED_CHAR, native<signed char>},
      {MPI_UNSIGNED_CHAR, native<unsigned char>},
      {MPI_LONG_LONG, native<long long>},
      {MPI_UNSIGNED_LONG_LONG, native<unsigned long long>},
      {MPI_AINT, native<MPI_Aint>},
      {MPI_OFFSET, native<MPI_Offset>},
      {MPI_COUNT, native<MPI_Count>},
      {MPI_PACKED, exactly<Basic::byte>},
      {MPI_C_COMPLEX, exactly<Basic::complex64>},
      {MPI_CXX_BOOL, native<bool>},
      {MPI_CXX_FLOAT_COMPLEX, exactly<Basic::complex64>},
      {MPI_CXX_DOUBLE_COMPLEX, exactly<Basic::complex128>},
      {MPI_CXX_LONG_DOUBLE_COMPLEX, exactly<Basic::long_double_complex>},
      {MPI_FLOAT_INT, with_index<native<float>>},
      {MPI_DOUBLE_INT, with_index<native<double>>},
      {MPI_LONG_DOUBLE_INT, with_index<native<long double>>},
      {MPI_SHORT_INT, with_index<native<short>>},
      {MPI_2INT, with_index<native<int>>},
      {MPI_LONG_INT, with_index<exactly<Basic::long_>>},
      {MPI_CHARACTER, native<char>},
      {MPI_LOGICAL, fortran_integer},
      {MPI_INTEGER, fortran_integer},
      {MPI_REAL, fortran_real},
      {MPI_DOUBLE_PRECISION, fortran_real},
      {MPI_COMPLEX, fortran_complex},
      {MPI_DOUBLE_COMPLEX, fortran_complex},
      {MPI_2INTEGER, fortran_pair<fortran_integer>},
      {MPI_2REAL, fortran_pair<fortran_real>},
      {MPI_2DOUBLE_PRECISION, fortran_pair<fortran_real>},
#ifdef MPI_2COMPLEX
      {MPI_2COMPLEX, fortran_pair<fortran_complex>},
      {MPI_2DOUBLE_COMPLEX, fortran_pair<fortran_complex>},
#endif
#ifdef MPI_LOGICAL1
      {MPI_LOGICAL1, fortran_integer},
      {MPI_LOGICAL2, fortran_integer},
      {MPI_LOGICAL4, fortran_integer},
      {MPI_LOGICAL8, fortran_integer},
#endif
#ifdef MPI_LOGICAL16
      {MPI_LOGICAL16, fortran_integer},
#endif
#ifdef MPI_INTEGER1
      {MPI_INTEGER1, fortran_integer},
      {MPI_INTEGER2, fortran_integer},
      {MPI_INTEGER4, fortran_integer},
      {MPI_INTEGER8, fortran_integer},
#endif
#ifdef MPI_INTEGER16
      {MPI_INTEGER16, fortran_integer},
#endif
#ifdef MPI_REAL2
      {MPI_REAL2, fortran_real},
      {MPI_COMPLEX4, fortran_complex},
#endif
#ifdef MPI_REAL4
      {MPI_REAL4, fortran_real},
      {MPI_REAL8, fortran_real},
      {MPI_COMPLEX8, fortran_complex},
      {MPI_COMPLEX16, fortran_complex},
#endif
#ifdef MPI_REAL16
      {MPI_REAL16, fortran_real},
      {MPI_COMPLEX32, fortran_complex},
#endif
#ifdef MPIX_C_FLOAT16
      {MPIX_C_FLOAT16, exactly<Basic::float16>},
#endif
#ifdef MPIX_BFLOAT16
      {MPIX_BFLOAT16, exactly<Basic::bfloat16>},
#endif
  });
  return names;
}

}  // namespace

Datatype import_named(MPI_Datatype handle) {
  const std::int64_t size = HostBounds(handle).size;
  // MPI-1's MPI_LB and MPI_UB, which act through the bounds that the host gives their parent, and
  // types that the host names but lacks.
  if (size == 0) return contiguous(0, byte);
  for (const auto names : {exported_names(), other_names()}) {
    const auto found = std::ranges::find(names, handle, &Named::handle);
    if (found != names.end()) return found->type(size);
  }

  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  STRIDEPACK_CALL(Type_get_name, handle, name.data(), &length);
  fail(ErrorCode::mpi, "the predefined type {} is unknown", name.data());
}

Datatype import_fortran_kind(const Numbers& numbers, std::int64_t size) {
  if (numbers.combiner == MPI_COMBINER_F90_INTEGER) return fortran_integer(size);
  const bool fits_long_double = numbers.integers.at(0) <= LDBL_DIG;
  const bool is_real = numbers.combiner == MPI_COMBINER_F90_REAL;
  const Datatype& widest = is_real ? long_double : long_double_complex;
  if (fits_long_double && size == widest.size()) return widest;
  return is_real ? fortran_real(size) : fortran_complex(size);
}

Datatype pair_of(const Datatype& first, const Datatype& second) {
  // Sizes are powers of two, so the larger of the two is aligned.
  return structure({1, 1}, {0, std::max(first.size(), second.alignment())}, {first, second});
}

MPI_Datatype named_handle(Basic basic) {
  for (const Named& named : exported_names()) {
    if (named.type(0).basic() == basic) return named.handle;
  }
  fail(ErrorCode::mpi, "MPI has no name for {}", name(basic));
}

}  // namespace stridepack::mpi
