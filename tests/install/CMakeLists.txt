# A user's project, over an installed stridepack.
cmake_minimum_required(VERSION 3.19)
project(user C CXX)

find_package(stridepack 99 QUIET)
if(stridepack_FOUND)
  message(FATAL_ERROR "a version that is not installed was found")
endif()
find_package(stridepack 0.1 REQUIRED COMPONENTS static)

add_executable(cpp program.cpp)
target_link_libraries(cpp PRIVATE stridepack::stridepack)
add_executable(static ${C_PROGRAM})
target_link_libraries(static PRIVATE stridepack::static)

if(WITH_MPI)
  find_package(stridepack REQUIRED COMPONENTS mpi)
  add_executable(mpi mpi_program.cpp)
  target_link_libraries(mpi PRIVATE stridepack::mpi)
endif()

if(MPI_Fortran_COMPILER)
  enable_language(Fortran)
  find_package(MPI REQUIRED COMPONENTS Fortran)
  find_package(stridepack REQUIRED COMPONENTS fortran)
  add_executable(fortran ${CMAKE_BINARY_DIR}/../ring.f90)
  target_link_libraries(fortran PRIVATE stridepack::fortran MPI::MPI_Fortran)
endif()
