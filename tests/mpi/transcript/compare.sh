#!/usr/bin/env bash
# Runs the transcript program with and without the preload library, and compares what it saw.
# usage: compare.sh CASE PROGRAM, with LIBRARY, MPIRUN, HOST and, under ASan, ASAN_RUNTIME set.
set -euo pipefail

program=$2
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
preloaded=(env "LD_PRELOAD=${ASAN_RUNTIME:-} $LIBRARY" STRIDEPACK_REPORT=1)
# Open MPI's default, with which it overruns a truncated receive that has no gaps.
export OMPI_MCA_btl_vader_single_copy_mechanism=cma

fail() {
  echo "$*"
  grep -v "^stridepack: rank [1-9]" "$scratch/report" | tail -n 60
  exit 1
}

launch() { "$MPIRUN" "$@" 2>"$scratch/report" || fail "failed: $*"; }

# alone MODE RANKS
alone() {
  mode=$1 ranks=$2
  launch -n "$ranks" "$program" "$mode" "$scratch/alone"
}

# same_with COUNT [VARIABLE=VALUE...]: the library is on the first COUNT ranks.
same_with() {
  local command=("$program" "$mode" "$scratch/preloaded") others=() rank
  (($1 == ranks)) || others=(: -n $((ranks - $1)) "${command[@]}")
  rm -f "$scratch"/preloaded.*
  launch -n "$1" "${preloaded[@]}" "${@:2}" "${command[@]}" "${others[@]}"
  for ((rank = 0; rank < ranks; ++rank)); do
    diff "$scratch/alone.$rank" "$scratch/preloaded.$rank" || fail "rank $rank saw a difference"
  done
}

reports() { grep -qE -- "$1" "$scratch/report" || fail "the report lacks '$1'"; }

served() { reports ': served [1-9]'; }

on_2_ranks() {
  alone calls 2
  same_with 2
  served
  same_with 1
}

on_4_ranks() {
  alone calls 4
  same_with 3
  served
}

with_threads() {
  alone threads 2
  same_with 2
  served
}

with_random_types() {
  alone random 2
  same_with 2
  served
}

with_gpu_memory() {
  alone gpu 2
  same_with 2
  reports 'GPU memory'
}

"$1"
