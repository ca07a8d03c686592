#!/usr/bin/env bash
# use_installed.sh PREFIX
# Checks what an installation exports, and builds and runs programs against it in each supported way.
set -euxo pipefail
here=$(realpath "$(dirname "$0")")
prefix=$1
libraries=$(dirname "$(find "$prefix" -name libstridepack.so)")
export PKG_CONFIG_PATH=$libraries/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
export CC=${CC:-cc} CXX=${CXX:-c++}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Each part of the name of an exported symbol is a word of the public headers, or of those that
# export the core's internals to the project's other libraries.
mapfile -t shared < <(grep -rl --include='*.hpp' STRIDEPACK_API "$here/../../src")
grep -rhoE '\w+' "$(pkg-config --variable=includedir stridepack)/stridepack" "${shared[@]}" |
  sort -u >public
for library in "$libraries"/libstridepack{,-mpi,-cuda}.so; do
  [[ -e $library ]] || continue
  readelf -d "$library" | grep -E "SONAME.*${library##*/}\.[0-9]"
  nm -DCj --defined-only "$library" | grep -v '^__odr_asan' |
    sed -E 's/^(typeinfo|typeinfo name|vtable) for //; s/\[abi:\w+\]//g; s/operator.*|\(.*//' >exported
  test -z "$(grep -v ^stridepack exported)"
  test -z "$(grep -oE '\w+' exported | sort -u | comm -23 - public)"
done

sed -n '/^```c$/,/^```$/{/^```$/q; /^```/!p}' "$here/../../docs/c-api.md" >program.c
$CC -std=c11 -Wall -Wextra -pedantic -Werror program.c -o shared $(pkg-config --cflags --libs stridepack)
test "$(LD_LIBRARY_PATH=$libraries ./shared)" = "1 4 7"
$CC -std=c11 program.c -o static \
  $(pkg-config --static --cflags --libs stridepack | sed 's/-lstridepack/-l:libstridepack.a/')
test "$(./static)" = "1 4 7"

with_mpi=OFF
if [[ -e $libraries/libstridepack-mpi.so ]]; then
  with_mpi=ON
  export ASAN_OPTIONS=detect_leaks=0  # The MPI library leaks.
  test -z "$(ldd "$libraries/libstridepack-mpi.so" | grep 'libmpi.*not found')"
  $CXX -std=c++20 "$here/mpi_program.cpp" -o mpi $(pkg-config --cflags --libs stridepack-mpi)
  test "$(LD_LIBRARY_PATH=$libraries ./mpi)" = "12 bytes"
  # The command finds the shim, and that its module. Only the module prints a rank.
  if [[ -e $prefix/bin/stridepack ]]; then
    LD_PRELOAD=${ASAN_RUNTIME:-} LD_LIBRARY_PATH=$libraries \
      STRIDEPACK_REPORT=1 "$prefix/bin/stridepack" run ./mpi 2>report
    grep "^stridepack: ${PRELOAD_SAYS:-rank 0}: " report
  fi
fi

if [[ -n ${MPIFC:-} ]]; then
  sed -n '/^```fortran$/,/^```$/{/^```/!p}' "$here/../../docs/fortran.md" >ring.f90
  $MPIFC ring.f90 -o ring $(pkg-config --cflags --libs stridepack-fortran)
  test "$(LD_LIBRARY_PATH=$libraries ./ring)" = "3 6"
fi

# On Debian CMake looks in no lib64, which Meson chooses there if dpkg-dev is missing.
[[ $libraries != */lib64 ]] || prefix=$libraries/cmake
cmake -S "$here" -B cmake -G Ninja -DCMAKE_PREFIX_PATH="$prefix" -DC_PROGRAM="$work/program.c" \
  -DWITH_MPI=$with_mpi -DMPI_Fortran_COMPILER="${MPIFC:-}"
cmake --build cmake
test "$(cmake/cpp)" = "1 4 7 refused"
test "$(cmake/static)" = "1 4 7"
[[ $with_mpi == OFF ]] || test "$(cmake/mpi)" = "12 bytes"
[[ -z ${MPIFC:-} ]] || test "$(cmake/fortran)" = "3 6"
