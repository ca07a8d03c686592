// The input is notation.
#include "stridepack/notation.hpp"

#include "fuzz/targets.hpp"
#include "stridepack/picture.hpp"
#include "support/random_type.hpp"
#include "support/trials.hpp"

namespace stridepack::fuzz {
namespace {

bool check_notation(std::string_view text, support::Random& random) {
  using enum ErrorCode;
  Datatype type;
  const support::Refusal thrown = support::refusal([&] { type = parse(text); });
  if (thrown.code) {
    check_refusal(thrown, {syntax, invalid_argument, overflow, limit});
    support::require(thrown.message.starts_with("line "), "the error gives no place");
    return false;
  }
  check_type(type, random);
  if (type.elements() < 10'000) {
    support::require(to_svg(type).size() < 200'000, "the picture is too large");
  }
  return true;
}

std::vector<std::string> notation_seeds() {
  std::vector<std::string> seeds = {
      "\uFEFF# Pairs\r\np = struct([3, 1,], [0, 0x30], [long, int8]);\r\n\tcontiguous(2, p,);",
      "VECTOR(5,\u00A01, \u22122, wchar)",
      "darray(6, 4, [9, 10], [cyclic, block], [2, default], [2, 3], fortran, bfloat16)",
      "hvector(1000000000, 3, -5000000000, subarray([64, 64], [8, 8], [4, 4], c, bool))",
      "hindexed([1, 2, 1], [0, 5000000000, -70], int64)",
      "region(40, 1, 33, 40, float32)",
      "vector(300, 1, 3, uint8)",
      R"(#define N (6+2) // n
         const int s[] = {N, N}, b[2] = {2}; MPI_Datatype t[2]; b[1] = N / 3; /* t */
         MPI_Type_create_subarray(2, s, b, (int[]){1, 0}, MPI_ORDER_C, MPI_2INT, &t[0]);
         MPI_Type_create_resized(t[0], 0, (long)4L * sizeof(long double), &u);)",
      R"(integer, parameter :: n = 2**3, d(2) = (/ 1, 4 /)
         call MPI_Type_create_indexed_block(2, n, & ! n
           d, real*8, t, ierr))",
      R"(import numpy
         t = MPI.INT.Create_vector(3, 1, stride=1 << 2).Commit()
         MPI.Datatype.Create_struct((1, 2), [0, t.extent], [t, np.float32]))",
      "std::vector<int> v{1, 3}; sp::indexed(v.data(), v, std::complex<float>)",
  };
  support::Random random(1);
  while (seeds.size() < 40) seeds.push_back(to_string(support::random_type(random)));
  return seeds;
}

}  // namespace

const Target notation_target = {"notation", check_notation, notation_seeds};

}  // namespace stridepack::fuzz
