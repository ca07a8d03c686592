#!/usr/bin/env bash
# Configures the project among mock MPI installations, and checks which it takes and what it passes on.
set -euxo pipefail
source=$(realpath "$(dirname "$0")/../..")
work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
cd "$work"
unset MPICC CRAY_MPICH_DIR

# mock NAME MACRO WRAPPER ANSWER: its MPI_Init prints NAME. The wrapper runs ANSWER in its prefix.
mock() {
  mkdir -p "$1"/{bin,include,lib}
  printf '#define %s 1\nint MPI_Init(int*, char***);\n' "$2" >"$1/include/mpi.h"
  # The linker may not see the libraries that it needs in turn.
  echo "int puts(const char*), unseen(void); int MPI_Abort(void) { return unseen(); }
    int MPI_Init(int* c, char*** v) { return puts(\"$1\") < 0; }" |
    $CC -shared -fPIC -x c - -Wl,-z,lazy,-soname,libmpi.so -o "$1/lib/libmpi.so"
  printf '#!/bin/sh\np=%s\n%s\n' "$work/$1" "$4" >"$1/bin/$3"
  printf '#!/bin/sh\n' >"$1/bin/mpiexec"
  chmod +x "$1"/bin/*
}
mock open OPEN_MPI mpicc 'echo icx -xHost -I$p/include -L$p/lib -Wl,-rpath -Wl,$p/lib: -lmpi'
mock intel MPICH_VERSION mpiicx 'echo cc -I\"$p/include\" -L $p/lib -Xlinker -z -Xlinker now -lmpi'
mock cray MPICH_VERSION cc 'case $1 in
  --cray-print-opts=cflags) echo -I$p/include ;;
  --cray-print-opts=libs) echo -L$p/lib -Wl,--as-needed,-lmpi,--no-as-needed ;;
  *) exit 1 ;; esac'
cp cray/bin/{cc,ftn}
mock other SGI_MPT mpicc 'echo cc -I$p/include -L$p/lib -lmpi'
# The mock of Cray's compiler compiles nothing.
CC=$(for word in $CC; do command -v -- "$word" || echo "$word"; done | xargs)

configure() {
  if [[ -e build/build.ninja ]]; then set -- --reconfigure "$@"; fi
  meson setup build "$source" -Dauto_features=disabled -Dmpi=enabled "$@" >log 2>&1
}

# takes NAME FAMILY: a program with the package's flags runs on that library, with no variable set.
takes() {
  local flags
  grep -F "$work/$1/bin/mpiexec found: YES" log
  grep -q "stridepack-preload-for-$2.so" build/build.ninja
  flags=$(PKG_CONFIG_LIBDIR=build/meson-private PKG_CONFIG_PATH= pkg-config --cflags --libs stridepack-mpi)
  printf '#include <mpi.h>\nint main(void) { return MPI_Init(0, 0); }\n' |
    $CC -x c - -o program $(sed -E 's/-lstridepack\S*//g' <<<"$flags")
  test "$(./program)" = "$1"
}

# refuses MESSAGE OPTION...
refuses() {
  if configure "${@:2}"; then exit 1; fi
  grep "$1" log
}

PATH=$work/other/bin:$PATH refuses 'not that of Open MPI, of MPICH'
MPICC=$work/absent refuses "absent is of no use" -Dmpi=auto -Dauto_features=auto
mkdir "a b" && ln -s ../open/bin/mpicc "a b"
MPICC="$work/a b/mpicc" refuses 'not the mpich of -Dmpi_library' -Dmpi_library=mpich

# A module wins over the system's packages, and MPICC over a module.
PATH=$work/open/bin:$PATH configure
takes open openmpi
if grep -E 'rpath,\.( |$)' build/meson-private/stridepack-mpi.pc; then exit 1; fi
PATH=$work/open/bin:$PATH MPICC=$work/intel/bin/mpiicx configure -Dmpi_also_test=openmpi
takes intel mpich
grep -q "$work/open/lib/libmpi.so" build/build.ninja
# The choice outlasts the variable.
PATH=$work/open/bin:$PATH configure
takes intel mpich

rm -r build
PATH=$work/cray/bin:$PATH CRAY_MPICH_DIR=$work/cray configure
takes cray mpich
