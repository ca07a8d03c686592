// usage: sender LAYOUT... Sends messages of each layout around a ring, and checks what arrives.
// A number is the stride of a column.
#include <mpi.h>

#include <array>
#include <string>
#include <vector>

namespace {

constexpr int cells = 4000;
constexpr int messages = 20;

struct Layout {
  MPI_Datatype type = MPI_INT;
  int count = 1;
  std::vector<int> used_cells = {};
};

Layout vector(int blocks, int stride) {
  Layout layout;
  MPI_Type_vector(blocks, 1, stride, MPI_INT, &layout.type);
  for (int i = 0; i < blocks; ++i) layout.used_cells.push_back(i * stride);
  return layout;
}

/// Records of 5 cells: an int, a gap, two floats and a gap. Every third entry has `most` of them.
Layout records(int most) {
  const std::array lengths = {1, 2};
  const std::array<MPI_Aint, 2> offsets = {0, 8};
  const std::array<MPI_Datatype, 2> members = {MPI_INT, MPI_FLOAT};
  Layout layout;
  MPI_Type_create_struct(2, lengths.data(), offsets.data(), members.data(), &layout.type);
  MPI_Type_create_resized(layout.type, 0, 20, &layout.type);
  std::vector<int> counts;
  std::vector<int> places;
  for (int i = 0; i < 6; ++i) {
    counts.push_back(i % 3 == 0 ? most : 1);
    places.push_back(i * (i + 4));
    for (int record = places.back(); record < places.back() + counts.back(); ++record) {
      for (const int cell : {0, 2, 3}) layout.used_cells.push_back(5 * record + cell);
    }
  }
  MPI_Type_indexed(6, counts.data(), places.data(), layout.type, &layout.type);
  return layout;
}

Layout long_doubles() {
  constexpr int length = sizeof(long double) / sizeof(int);
  Layout layout;
  MPI_Type_vector(2, 1, 2, MPI_LONG_DOUBLE, &layout.type);
  return {layout.type, 1, {0, 2 * length}};
}

Layout named(const std::string& name) {
  if (name == "ints") return {MPI_INT, 100, vector(100, 1).used_cells};
  if (name == "dense") return vector(100, 1);
  if (name == "records") return records(1);
  if (name == "runs") return records(3);
  if (name == "long_doubles") return long_doubles();
  return vector(100, std::stoi(name));
}

bool arrives(Layout layout, int rank, int ranks) {
  const int source = (rank + ranks - 1) % ranks;
  std::vector<int> out(cells);
  std::vector<int> in(cells);
  MPI_Type_commit(&layout.type);
  bool correct = true;
  for (int message = 0; message < messages; ++message) {
    for (const int cell : layout.used_cells) out[cell] = cell + message + rank;
    MPI_Sendrecv(out.data(), layout.count, layout.type, (rank + 1) % ranks, 0, in.data(),
                 layout.count, layout.type, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (const int cell : layout.used_cells) correct &= in[cell] == cell + message + source;
  }
  return correct;
}

}  // namespace

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  bool correct = true;
  for (int i = 1; i < argc; ++i) correct &= arrives(named(argv[i]), rank, ranks);
  MPI_Finalize();
  return correct ? 0 : 2;
}
