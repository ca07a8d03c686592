#!/usr/bin/env bash
# on_host.sh PREFIX COMMAND...
# Runs a test with the MPI library and launcher under PREFIX instead of those that it was built for.
set -euo pipefail
# Debian gives MPICH another soname.
links=$(mktemp -d)
trap 'rm -r "$links"' EXIT
[[ ! -e $1/lib/libmpi.so.12 ]] || ln -s "$1/lib/libmpi.so.12" "$links/libmpich.so.12"
MPIRUN=$1/bin/mpiexec LD_LIBRARY_PATH=$links:$1/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "${@:2}"
