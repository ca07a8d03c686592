// Packs a column 10 times. With the argument `early` or `late`, it then makes one call too many.
#include <mpi.h>

#include <array>
#include <numeric>
#include <string_view>

int main(int argc, char** argv) {
  const std::string_view mistake = argc > 1 ? argv[1] : "";
  std::array<int, 16> matrix{};
  std::iota(matrix.begin(), matrix.end(), 0);
  MPI_Datatype type = MPI_INT;
  const auto packs_column = [&] {
    std::array<int, 4> packed{};
    int position = 0;
    MPI_Pack(matrix.data(), 1, type, packed.data(), sizeof(packed), &position, MPI_COMM_WORLD);
    return packed == std::array{0, 4, 8, 12};
  };

  if (mistake == "early") packs_column();
  MPI_Init(&argc, &argv);
  MPI_Type_vector(4, 1, 4, MPI_INT, &type);
  MPI_Type_commit(&type);
  bool correct = true;
  for (int i = 0; i < 10; ++i) correct = packs_column() && correct;
  MPI_Finalize();
  if (mistake == "late") packs_column();
  return correct ? 0 : 2;
}
