// A user's MPI program, built against the installed headers and libraries.
#include <iostream>
#include <stridepack/mpi.hpp>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Datatype column = MPI_DATATYPE_NULL;
  MPI_Type_vector(3, 1, 3, MPI_INT, &column);
  std::cout << stridepack::mpi::import_type(column).size() << " bytes\n";
  MPI_Type_free(&column);
  MPI_Finalize();
}
