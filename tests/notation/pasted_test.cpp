// Text as users of C, C++, Fortran, mpi4py and NumPy type or paste it.
#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "stridepack/error.hpp"
#include "stridepack/notation.hpp"
#include "support/errors.hpp"

namespace stridepack {
namespace {

struct Form {
  std::string_view typed;
  std::string_view expected;  ///< What it prints as, or else part of its error.
};

void expect_read(std::initializer_list<Form> forms) {
  for (const auto& [typed, expected] : forms) {
    std::string printed;
    const support::Refusal thrown = support::refusal([&] { printed = to_string(parse(typed)); });
    EXPECT_EQ(thrown.code ? thrown.message : printed, expected) << typed;
  }
}

void expect_errors(ErrorCode code, std::initializer_list<Form> forms) {
  for (const auto& [typed, cause] : forms) {
    const support::Refusal thrown = support::refusal([&] { parse(typed); });
    EXPECT_TRUE(thrown.code == code && thrown.message.find(cause) != std::string::npos)
        << typed.substr(0, 200) << "\n  gave: " << thrown.message;
  }
}

std::string times(int count, std::string_view text) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

constexpr std::string_view column = "vector(4, 1, 8, float64)";
constexpr std::string_view tile = "subarray([66, 66], [64, 1], [1, 0], c, float64)";
constexpr std::string_view fortran_tile = "subarray([66, 66], [64, 1], [1, 0], fortran, float64)";
constexpr std::string_view record = "struct([3, 1], [0, 24], [float64, int32])";
constexpr std::string_view dealt =
    "darray(4, 1, [8, 6], [block, cyclic], [default, 2], [2, 2], c, int32)";

// clang-format off
TEST(Pasted, NamesOfTypes) {
  expect_read({
      {"MPI_DOUBLE", "float64"}, {"mpi_real8", "float64"}, {"MPI_COMPLEX16", "complex128"},
      {"MPI_COMPLEX32", "contiguous(2, float128)"}, {"MPI_LONG_LONG_INT", "int64"},
      {"MPI_DOUBLE_INT", "struct([1, 1], [0, 8], [float64, int32])"},
      {"MPI_LONG_INT", "struct([1, 1], [0, 8], [long, int32])"}, {"MPI_INTEGER8", "int64"},
      {"MPI.DOUBLE", "float64"}, {"MPI::INT", "int32"}, {"MPI_Aint", "int64"},
      {"double", "float64"}, {"float", "float32"}, {"int", "int32"}, {"uint8_t", "uint8"},
      {"unsigned", "uint32"}, {"unsigned int", "uint32"}, {"unsigned long", "unsigned_long"},
      {"long int", "long"}, {"long unsigned int", "unsigned_long"}, {"long long", "int64"},
      {"unsigned long long int", "uint64"}, {"signed char", "int8"}, {"unsigned char", "uint8"},
      {"short int", "int16"}, {"signed short", "int16"}, {"signed int", "int32"},
      {"long double", "long_double"}, {"size_t", "uint64"}, {"wchar_t", "wchar"},
      {"std::int64_t", "int64"}, {"std::byte", "byte"}, {"_Bool", "bool"},
      {"double complex", "complex128"}, {"float _Complex", "complex64"},
      {"std::complex<double>", "complex128"}, {"std::complex<long double>", "long_double_complex"},
      {"sp::float64", "float64"}, {"stridepack::char_", "char"},
      {"bf16", "bfloat16"}, {"f32", "float32"}, {"fp16", "float16"}, {"i64", "int64"},
      {"F16", "float16"}, {"I8", "int8"}, {"c16", "complex128"}, {"half", "float16"},
      {"np.float32", "float32"}, {"numpy.double", "float64"}, {"np.bool_", "bool"},
      {"np.byte", "int8"}, {"np.float128", "long_double"}, {"np.int_", "int64"},
      {"np.intc", "int32"}, {"torch.bfloat16", "bfloat16"}, {"torch.float", "float32"},
      {"real", "float32"}, {"double precision", "float64"}, {"REAL*8", "float64"},
      {"integer*2", "int16"}, {"complex*16", "complex128"},
  });
  expect_errors(ErrorCode::syntax, {
      {"f8", "NumPy counts bytes and means float64, while others count bits"},
      {"i8", "means int64, while others count bits and mean int8"},
      {"f16", "means long_double, while others count bits and mean float16"},
      {"complex", "complex64 in Fortran and complex128 in Python"},
      {"complex16", "write complex128"}, {"real(8)", "real*8"}, {"real*3", "unknown type"},
      {"float8_e4m3fn", "only tensors hold"}, {"tf32", "write float32"},
      {"MPI_DOUBEL", "did you mean 'MPI_DOUBLE'?"}, {"MPI_FLOAT64", "did you mean 'float64'?"},
      {"MPI_COMPLEX64", "'complex64'? Its number counts bits"},
      {"flaot64", "did you mean 'float64'?"}, {"MPI_UB", "resized(lb, extent, T)"},
      {"unsigned float", "unknown type"}, {"signed double", "unknown type"},
      {"double[3]", "contiguous(count, T)"}, {"'float64'", "no quotes"},
      {"MPI_DATATYPE_NULL", "has not been given one"},
  });
}

TEST(Pasted, C) {
  expect_read({
      {"MPI_Type_vector(4, 1, 8, MPI_DOUBLE, &column);", column},
      {"MPI_Type_vector(4, 1, 8, MPI_DOUBLE)", column},
      {"MPI_Type_vector_c(4L, 1u, 8ULL, MPI_DOUBLE, newtype)", column},
      {"ierr = MPI_Type_vector(4, 1, 8, MPI_DOUBLE, &t); ierr = MPI_Type_commit(&t);", column},
      {"MPI_Datatype vector; MPI_Type_vector(4, 1, 8, MPI_DOUBLE, &vector); vector", column},
      {"MPI_Type_vector(4, // count\n 1, /* each */ 8, MPI_DOUBLE, &t);", column},
      {"MPI_Type_contiguous(3, MPI_INT, &t)", "contiguous(3, int32)"},
      {"MPI_Type_hvector(4, 1, 8 * sizeof(double), MPI_DOUBLE, &t)", "hvector(4, 1, 64, float64)"},
      {"MPI_Type_create_hvector(4, 1, (MPI_Aint)8 * sizeof(long long), MPI_INT, &t)",
       "hvector(4, 1, 64, int32)"},
      {"MPI_Type_indexed(2, {1, 2}, {7, 3}, MPI_CHAR, &t)", "indexed([1, 2], [7, 3], char)"},
      {"indexed(2, [1, 2], [7, 3], char)", "indexed([1, 2], [7, 3], char)"},
      {"MPI_Type_create_hindexed(2, (int[]){1, 2}, (MPI_Aint[2]){7}, MPI_CHAR, &t)",
       "hindexed([1, 2], [7, 0], char)"},
      {"MPI_Type_create_indexed_block(3, 2, {0, 4, 9}, MPI_INT, &t)",
       "indexed_block(2, [0, 4, 9], int32)"},
      {"MPI_Type_create_hindexed_block(2, 3, {0, 40}, MPI_INT, &t)",
       "hindexed_block(3, [0, 40], int32)"},
      {"MPI_Type_struct(2, {3, 1}, {0, 24}, {MPI_DOUBLE, MPI_INT}, &t)", record},
      {"int n[2] = {3, 1}; MPI_Aint at[2]; MPI_Datatype types[] = {MPI_DOUBLE, MPI_INT}, t;\n"
       "at[0] = 0; at[1] = at[0] + n[0] * sizeof(double);\n"
       "MPI_Type_create_struct(2, n, at, types, &t);", record},
      {"#include <mpi.h>\n#define N 64 // cells\n#define REAL MPI_DOUBLE\ndouble grid[N + 2][N + 2];\n"
       "static const int sizes[] = {N + 2, N + 2}, subsizes[2] = {N, 1};\nint starts[2] = {1};\n"
       "MPI_Datatype face = MPI_DATATYPE_NULL;\n"
       "MPI_Type_create_subarray(2, sizes, subsizes, starts, MPI_ORDER_C, REAL, &face);\n"
       "MPI_Type_commit(&face);\nMPI_Type_free(&face);\n", tile},
      {"int s = 9, n = 2, at = 3; MPI_Type_create_subarray(1, &s, &n, &at, MPI_ORDER_C, MPI_INT, &t)",
       "subarray([9], [2], [3], c, int32)"},
      {"MPI_Type_create_darray(4, 1, 2, {8, 6}, {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC},\n"
       "  {MPI_DISTRIBUTE_DFLT_DARG, 2}, {2, 2}, MPI_ORDER_C, MPI_INT, &t);", dealt},
      {"int block = 2; int how[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};\n"
       "darray(4, 1, [8, 6], how, [default, block], [2, 2], c, int)", dealt},
      {"MPI_Type_create_resized(MPI_DOUBLE, 0, 16, &t)", "resized(0, 16, float64)"},
      {"resized(float64, 0, 16)", "resized(0, 16, float64)"},
      {"MPI_Type_vector(4, 1, 8, MPI_DOUBLE, &t); MPI_Type_get_extent(MPI_DOUBLE, &lb, &extent);\n"
       "MPI_Type_create_resized(t, lb, extent, &u); MPI_Type_free(&t);",
       "resized(0, 8, vector(4, 1, 8, float64))"},
      {"MPI_Type_size(MPI_SHORT_INT, &n); MPI_Type_dup(MPI_BYTE, &b); contiguous(n, b)",
       "contiguous(6, byte)"},
      {"MPI_Datatype t[2]; MPI_Type_vector(4, 1, 8, MPI_DOUBLE, &t[1]); MPI_Type_commit(&t[1]);",
       column},
      {"int s[] = {0}; a = indexed([1], s, char); s[0] = 5; struct([1, 1], [0, 0], [a, indexed([1], s, char)])",
       "struct([1, 1], [0, 0], [indexed([1], [0], char), indexed([1], [5], char)])"},
      {"#define N 3+1\ncontiguous(N*2, byte)", "contiguous(5, byte)"},
      {"int N = 4, n = 1; long t = 8; vector(N, n, t, double)", column},
      {"#define N 4\nn = 1\nvector(N, n, 8, double)", column},
      {"#define T MPI_INT\nMPI_Type_dup(MPI_CHAR, &t); T", "int32"},
      {"int d[] = {0, 4}; indexed_block(1, &d[0], int)", "indexed_block(1, [0, 4], int32)"},
      {"MPI_Type_vector(4, 1, 8, MPI_DOUBLE, &halo->west); MPI_Type_commit(&halo->west);", column},
      {"auto t = sp::vector(4, 1, static_cast<int>(8), sp::float64);", column},
      {"std::vector<int> n{3, 1}; const std::array<long, 2> at = {0, 24};\n"
       "MPI_Type_create_struct(n.size(), n.data(), at.data(), {MPI_DOUBLE, MPI_INT}, &t);", record},
      {"sp::structure({3, 1}, {0, 24}, {sp::float64, sp::int32})", record},
      {"sp::subarray({66, 66}, {64, 1}, {1, 0}, sp::Order::c, sp::float64)", tile},
  });
  expect_errors(ErrorCode::invalid_argument, {
      {"MPI_Type_indexed(3, {1, 2}, {7, 3}, MPI_INT, &t)", "count is 3, but [blocklens] has 2"},
      {"MPI_Type_create_indexed_block(2, 3, {0, 4, 9}, MPI_INT, &t)", "count is 2, but [displs] has 3"},
      {"MPI_Type_create_subarray(2, {4, 4}, {2, 2}, {1}, c, int, &t)", "[starts] has 1"},
  });
  expect_errors(ErrorCode::syntax, {
      {"MPI_Type_vector(n, 1, 8, MPI_DOUBLE, &t)", "unknown name 'n'; define it first"},
      {"MPI_Type_vector(4, 1, MPI_DOUBLE, &t)", "the form is vector(count, blocklen, stride, T)"},
      {"MPI_Type_vectr(4, 1, 8, MPI_DOUBLE, &t)", "did you mean 'vector'?"},
      {"contiguous(2, int8, int16)", "the form is contiguous(count, T)"},
      {"hvector(2, 1, sizeof(MPI_DOUBLE), int)", "size of the handle"},
      {"t = double; hvector(2, 1, sizeof(t), int)", "size of the handle"},
      {"struct([1], [offsetof(struct p, x)], [int])", "write the offsets in bytes"},
      {"struct particle { double x[3]; int id; };", "write the offsets in bytes"},
      {"typedef struct { double x; } particle;", "write the offsets in bytes"},
      {"for (int i = 0; i < 4; ++i) d[i] = i;", "no loops"},
      {"MPI_Send(a, 1, t, 0, 0, comm);", "only the calls that make a datatype"},
      {"int n; contiguous(n, int)", "'n' has not been given one"},
      {"MPI_Datatype t; u = int8; t", "'t' has not been given one"},
      {"int d[2]; d[1] = 4; indexed_block(1, d, int)", "'d' has not been given one"},
      {"int d[1] = {1, 2};", "declared with 1 items, but given 2"},
      {"d = [1]; contiguous(d[1], int)", "past the 1 items"},
      {"int nx = 2; contiguous(NX, int)", "unknown name 'NX'"},
      {"contiguous(sizeof(real), byte)", "no type of C"},
      {"double n = 7; contiguous(n / 2 * 2, int)", "only integer types"},
      {"#define N 1\n#define N 2\ncontiguous(N, int)", "two different '#define's"},
      {"#ifdef BIG\nint n = 9;\n#else\nint n = 2;\n#endif\ncontiguous(n, int)", "keep one branch"},
      {"int d[] = {0, 4}; indexed_block(1, &d[1], int)", "only from its start"},
      {"int main() { return 0; }", "paste only the body"},
      {"int32 /* note", "no '*/'"},
      {"int n = 4;", "expected a type"},
  });
}

TEST(Pasted, Fortran) {
  expect_read({
      {"call MPI_TYPE_VECTOR(4, 1, 8, MPI_DOUBLE_PRECISION, column, ierr)", column},
      {"use mpi_f08\ntype(MPI_Datatype) :: t\nCALL MPI_Type_vector(4, 1, & ! rows\n  & 8, MPI_REAL8, t)\n"
       "call MPI_Type_commit(t)", column},
      {"!=====\nimplicit none\nreal(8), allocatable :: x\ndouble precision :: u(0:65, 0:65)\n"
       "integer, parameter :: n = 64\ninteger, dimension(2) :: sizes, subsizes\n"
       "integer :: starts(2) = [1, 0], face, ierr\nsizes = (/ n + 2, n + 2 /)\n"
       "subsizes = sizes\nsubsizes(1) = sizes(1) - 2\nSUBSIZES(2) = 1\n"
       "call mpi_type_create_subarray(2, sizes, subsizes, starts, &\n"
       "  mpi_order_fortran, mpi_real8, face, ierr)\ncall mpi_type_commit(face, ierr)", fortran_tile},
      {"integer(kind=MPI_ADDRESS_KIND) :: e\ne = int(2**4, MPI_ADDRESS_KIND)\n"
       "call MPI_Type_create_resized(MPI_REAL, 0_MPI_ADDRESS_KIND, e, t, ierr)",
       "resized(0, 16, float32)"},
  });
  expect_errors(ErrorCode::syntax, {
      {"resized(0_8, 16_8, real)", "Fortran kind"},
      {"integer :: d(0:1)", "start at index 1"},
      {"d = [1, 2]\nd(0) = 1", "an index from 1"},
  });
}

TEST(Pasted, Mpi4py) {
  expect_read({
      {"MPI.DOUBLE.Create_vector(4, 1, 8)", column},
      {"MPI.DOUBLE.Create_vector(count=4, stride=8, blocklength=1).Commit()", column},
      {"vector(4, blocklen=1, stride=8, oldtype=double)", column},
      {"from mpi4py import MPI\nn = 64\nsizes = (n + 2, n + 2)\n"
       "face = MPI.DOUBLE.Create_subarray(sizes, (n, 1), [1, 0])\nface.Commit()\nface.Free()\n", tile},
      {"MPI.DOUBLE.Create_subarray([66, 66], [64, 1], [1, 0], order=MPI.ORDER_F)", fortran_tile},
      {"MPI.Datatype.Create_struct([3, 1], [0, 3 * MPI.DOUBLE.size], [MPI.DOUBLE, MPI.INT])", record},
      {"MPI.INT.Create_darray(4, 1, [8, 6], [MPI.DISTRIBUTE_BLOCK, MPI.DISTRIBUTE_CYCLIC],\n"
       "    [MPI.DISTRIBUTE_DFLT_DARG, 2], [2, 2])", dealt},
      {"t = MPI.DOUBLE.Create_vector(4, 1, 8)\nt = t.Create_resized(0, MPI.DOUBLE.Get_size())",
       "resized(0, 8, vector(4, 1, 8, float64))"},
      {"MPI.INT.Create_indexed_block(2, (5,))", "indexed_block(2, [5], int32)"},
  });
  expect_errors(ErrorCode::syntax, {
      {"n = 8\nhalf = n // 2\ncontiguous(half, int)", "Python's division"},
      {"n = 8\ncontiguous(n//2, int)", "Python's division"},
      {"p = 2\nindexed_block(1, [8 // p\n], int)", "Python's division"},
      {"N = 4\nn = 2", "letter case"},
      {"a = [1, 2]\nb = a\nb[0] = 5", "Python would change too"},
      {"contiguous(0x10_ff, int)", "not an integer"},
      {"indexed([1] * 2, [0, 4], int)", "write a list out"},
      {"indexed_block(1, range(4), int)", "no loops"},
      {"MPI.INT.Create_vector(4, 1, count=8)", "a parameter that has no argument yet"},
      {"MPI.INT.Create_vector(4, 1)", "',' and stride"},
      {"MPI.INT.Create_vectr(4, 1, 8)", "expected a constructor"},
      {"subarray([4], [2], [1], int)", "'c' or 'fortran'"},
      {"indexed_block(1, [[0], [4]], int)", "can't hold a list"},
  });
}

TEST(Pasted, CommentsAndLastNames) {
  expect_read({
      {"int32 // note", "int32"}, {"/* a\nb */ int32 /**/", "int32"}, {"int32 ! note", "int32"},
      {"t = int8;", "int8"}, {"a = int8\nb = contiguous(2, a)\nn = 3", "contiguous(2, int8)"},
      {"indexed_block(1, {0, // first\n 4 // last\n}, int)", "indexed_block(1, [0, 4], int32)"},
      {"contiguous(/* n */ 2, \\\n byte)", "contiguous(2, byte)"},
  });
}

TEST(Pasted, TheTextsOwnNamesComeFirst) {
  expect_read({
      {"double = int8; double", "int8"}, {"n = int8; contiguous(2, n)", "contiguous(2, int8)"},
      {"MPI_INT = int8; f8 = mpi_int; sizeof = f8; call = sizeof; call", "int8"},
      {"int = int8; const = int; integer = const; type = integer; type;", "int8"},
      {"#define int8 int16\n#define n 4\nn = int8; n", "int8"},
      {"#define the sizes (of each row\n#define vector x\nvector(1, 1, 1, int8)", "vector(1, 1, 1, int8)"},
      {"#define block sizes\n#define c order\n#define default none\ncyclic = int32;\n"
       "darray(4, 1, [8, 6], [block, cyclic], [default, 2], [2, 2], c, cyclic)", dealt},
      {"# /* not open\nint8 # &\n", "int8"},
  });
}
// clang-format on

#define EXPECT_AS_IN_CPP(expression) \
  EXPECT_EQ(parse("resized(" #expression ", 0, byte)").lb(), static_cast<std::int64_t>(expression))

TEST(Pasted, ArithmeticIsCs) {
  EXPECT_AS_IN_CPP(66 * 66 + 2);
  EXPECT_AS_IN_CPP(2 + 66 * (3 - 70));
  EXPECT_AS_IN_CPP(100 - 10 - 1);
  EXPECT_AS_IN_CPP(100 / 7 / 2 * 3 % 5);
  EXPECT_AS_IN_CPP(-7 / 2 - -1 + -(4));
  EXPECT_AS_IN_CPP((1 << 20) + 0x10 + 1'000'000);
  EXPECT_AS_IN_CPP(3 * sizeof(long double) + sizeof(unsigned short));
  expect_read({{"resized(-2**2, 2**3**2, byte)", "resized(-4, 512, byte)"},
               {"resized(1 << 2 + 1, 1_000 \u00D7 2, byte)", "resized(8, 2000, byte)"}});
  expect_errors(ErrorCode::overflow, {{"n = 2**63", "column 6"},
                                      {"n = 1 << 63", "overflows"},
                                      {"n = 9223372036854775807 + 1", "overflows"},
                                      {"n = -9223372036854775808 / -1", "overflows"},
                                      {"n = -(-9223372036854775808)", "overflows"},
                                      {"int n = 1 << 31", "does not fit in int32"},
                                      {"short d[] = {1, 32768}", "does not fit in int16"},
                                      {"n = (size_t)-1", "does not fit in uint64"}});
  expect_errors(ErrorCode::invalid_argument,
                {{"n = 1 / 0", "by zero"}, {"n = -7 % 2", "differ"}, {"n = 2**-1", "negative"}});
  expect_errors(ErrorCode::syntax, {{"contiguous(2^3, int)", "written **"}});
}

TEST(Pasted, ShortTextCannotAskForMuch) {
  std::string doubling = "#define A0 1\n";
  for (int i = 1; i < 60; ++i) {
    const std::string before = "A" + std::to_string(i - 1);
    doubling.append("#define A").append(std::to_string(i)).append(times(2, " +" + before));
    doubling += '\n';
  }
  const std::string list = "d = [" + times(10'000, "1, 2, ") + "];";
  expect_errors(ErrorCode::limit, {{doubling + "contiguous(A59, int)", "expand past"},
                                   {"#define A A\nA", "macros are nested"},
                                   {list + times(10'000, "t = indexed(d, d, int);"), "expand past"},
                                   {list + times(10'000, "e = d; e(1) = 1;"), "expand past"},
                                   {list + times(10'000, "int e[] = d;"), "expand past"},
                                   {"int d[1 << 40] = {0};", "expand past"},
                                   {"int d[2]; d[9223372036854775807] = 1;", "expand past"}});
  for (const std::string_view opener : {"(", "-", "[", "1**", "(int)", "sizeof(", "int("}) {
    expect_errors(ErrorCode::limit, {{times(100'000, opener), "nested"}});
  }
  expect_errors(ErrorCode::limit, {{"int" + times(100'000, ".Create_contiguous(1)"), "1024"}});
}

}  // namespace
}  // namespace stridepack
