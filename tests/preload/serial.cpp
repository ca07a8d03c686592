// A program that is linked with stand_in.cpp.
extern "C" {
int MPI_Init(int* argc, char*** argv);
int MPI_Finalize();
}

int main(int argc, char** argv) { return MPI_Init(&argc, &argv) + MPI_Finalize(); }
