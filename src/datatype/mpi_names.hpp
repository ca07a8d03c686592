// What MPI's predefined names mean, for the notation and for `import_type`. It needs no MPI, and
// nothing of the core but its API.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "base/fail.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/native.hpp"

namespace stridepack::detail::mpi_names {

/// The layout of a C struct of the two.
inline Datatype pair_of(const Datatype& first, const Datatype& second) {
  // Sizes are powers of two, so the larger of the two is aligned.
  return structure({1, 1}, {0, std::max(first.size(), second.alignment())}, {first, second});
}

inline Datatype of_size(std::int64_t size, std::initializer_list<Datatype> candidates) {
  const auto* found = std::ranges::find(candidates, size, &Datatype::size);
  if (found == candidates.end()) {
    fail(ErrorCode::mpi, "no predefined type is like MPI's Fortran type of {} bytes", size);
  }
  return *found;
}

inline Datatype fortran_integer(std::int64_t size) {
  return of_size(size, {int8, int16, int32, int64, int128});
}

inline Datatype fortran_real(std::int64_t size) {
  return of_size(size, {float16, float32, float64, float128});
}

inline Datatype fortran_complex(std::int64_t size) {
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

struct Meaning {
  std::string_view name;
  /// Takes the host's size, because the Fortran compiler decides the sizes of its types.
  Datatype (*type)(std::int64_t size);
  std::int64_t usual_size = 0;  ///< Of a Fortran type, under the compilers' defaults.
};

inline constexpr auto meanings = std::to_array<Meaning>({
    {"MPI_DOUBLE", native<double>},
    {"MPI_FLOAT", native<float>},
    {"MPI_BYTE", exactly<Basic::byte>},
    {"MPI_CHAR", native<char>},
    {"MPI_INT8_T", native<std::int8_t>},
    {"MPI_INT16_T", native<std::int16_t>},
    {"MPI_INT32_T", native<std::int32_t>},
    {"MPI_INT64_T", native<std::int64_t>},
    {"MPI_UINT8_T", native<std::uint8_t>},
    {"MPI_UINT16_T", native<std::uint16_t>},
    {"MPI_UINT32_T", native<std::uint32_t>},
    {"MPI_UINT64_T", native<std::uint64_t>},
    {"MPI_LONG", exactly<Basic::long_>},
    {"MPI_UNSIGNED_LONG", exactly<Basic::unsigned_long>},
    {"MPI_LONG_DOUBLE", native<long double>},
    {"MPI_C_FLOAT_COMPLEX", exactly<Basic::complex64>},
    {"MPI_C_DOUBLE_COMPLEX", exactly<Basic::complex128>},
    {"MPI_C_LONG_DOUBLE_COMPLEX", exactly<Basic::long_double_complex>},
    {"MPI_C_BOOL", native<bool>},
    {"MPI_WCHAR", native<wchar_t>},
    {"MPI_INT", native<int>},
    {"MPI_UNSIGNED", native<unsigned>},
    {"MPI_SHORT", native<short>},
    {"MPI_UNSIGNED_SHORT", native<unsigned short>},
    {"MPI_SIGNED_CHAR", native<signed char>},
    {"MPI_UNSIGNED_CHAR", native<unsigned char>},
    {"MPI_LONG_LONG", native<long long>},
    {"MPI_LONG_LONG_INT", native<long long>},
    {"MPI_UNSIGNED_LONG_LONG", native<unsigned long long>},
    {"MPI_AINT", native<std::intptr_t>},
    {"MPI_OFFSET", native<std::int64_t>},
    {"MPI_COUNT", native<std::int64_t>},
    {"MPI_PACKED", exactly<Basic::byte>},
    {"MPI_C_COMPLEX", exactly<Basic::complex64>},
    {"MPI_CXX_BOOL", native<bool>},
    {"MPI_CXX_FLOAT_COMPLEX", exactly<Basic::complex64>},
    {"MPI_CXX_COMPLEX", exactly<Basic::complex64>},
    {"MPI_CXX_DOUBLE_COMPLEX", exactly<Basic::complex128>},
    {"MPI_CXX_LONG_DOUBLE_COMPLEX", exactly<Basic::long_double_complex>},
    {"MPI_FLOAT_INT", with_index<native<float>>},
    {"MPI_DOUBLE_INT", with_index<native<double>>},
    {"MPI_LONG_DOUBLE_INT", with_index<native<long double>>},
    {"MPI_SHORT_INT", with_index<native<short>>},
    {"MPI_2INT", with_index<native<int>>},
    {"MPI_LONG_INT", with_index<exactly<Basic::long_>>},
    {"MPI_CHARACTER", native<char>},
    {"MPI_LOGICAL", fortran_integer, 4},
    {"MPI_INTEGER", fortran_integer, 4},
    {"MPI_REAL", fortran_real, 4},
    {"MPI_DOUBLE_PRECISION", fortran_real, 8},
    {"MPI_COMPLEX", fortran_complex, 8},
    {"MPI_DOUBLE_COMPLEX", fortran_complex, 16},
    {"MPI_2INTEGER", fortran_pair<fortran_integer>, 8},
    {"MPI_2REAL", fortran_pair<fortran_real>, 8},
    {"MPI_2DOUBLE_PRECISION", fortran_pair<fortran_real>, 16},
    {"MPI_2COMPLEX", fortran_pair<fortran_complex>, 16},
    {"MPI_2DOUBLE_COMPLEX", fortran_pair<fortran_complex>, 32},
    {"MPI_LOGICAL1", fortran_integer, 1},
    {"MPI_LOGICAL2", fortran_integer, 2},
    {"MPI_LOGICAL4", fortran_integer, 4},
    {"MPI_LOGICAL8", fortran_integer, 8},
    {"MPI_LOGICAL16", fortran_integer, 16},
    {"MPI_INTEGER1", fortran_integer, 1},
    {"MPI_INTEGER2", fortran_integer, 2},
    {"MPI_INTEGER4", fortran_integer, 4},
    {"MPI_INTEGER8", fortran_integer, 8},
    {"MPI_INTEGER16", fortran_integer, 16},
    {"MPI_REAL2", fortran_real, 2},
    {"MPI_COMPLEX4", fortran_complex, 4},
    {"MPI_REAL4", fortran_real, 4},
    {"MPI_REAL8", fortran_real, 8},
    {"MPI_COMPLEX8", fortran_complex, 8},
    {"MPI_COMPLEX16", fortran_complex, 16},
    {"MPI_REAL16", fortran_real, 16},
    {"MPI_COMPLEX32", fortran_complex, 32},
    {"MPIX_C_FLOAT16", exactly<Basic::float16>},
    {"MPIX_BFLOAT16", exactly<Basic::bfloat16>},
});

}  // namespace stridepack::detail::mpi_names
