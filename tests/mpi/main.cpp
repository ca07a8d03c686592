#include <gtest/gtest.h>
#include <mpi.h>

// Null without the leak checker.
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();

namespace {

/// Hosts leak when they start and end. A datatype that leaks in between is still found.
template <class Action>
void ignoring_leaks(const Action& action) {
  if (__lsan_disable != nullptr) __lsan_disable();
  action();
  if (__lsan_enable != nullptr) __lsan_enable();
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  int provided = 0;
  ignoring_leaks([&] { MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided); });
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // One rank writes the report. Any rank's failure shows in the launcher's exit status.
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  if (rank != 0) delete listeners.Release(listeners.default_xml_generator());
  const int result = RUN_ALL_TESTS();
  ignoring_leaks(MPI_Finalize);
  return result;
}
