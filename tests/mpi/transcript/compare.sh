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

# Under MPICH after 4.0 only the comparisons apply.
stages_nothing() { grep -q 'not staged under this version' "$scratch/report"; }

reports() { stages_nothing || grep -qE -- "$1" "$scratch/report" || fail "the report lacks '$1'"; }

served() {
  local call
  for call; do reports "MPI_$call: [0-9]+ [a-z]+, [1-9][0-9]* bytes served"; done
}

# The program warms its columns up with MPI_Pack, so only its plain ints may be left for this reason.
serves_all_that_it_can() {
  served {S,Bs,Rs,Ss,Is,Ibs,Irs,Iss}end {Sendrecv,Alltoallw,Neighbor_alltoallw}', sending'
  [[ $HOST == mpich && $mode == threads ]] || served Recv
  [[ $HOST == mpich ]] || served Irecv {Sendrecv,Alltoallw,Neighbor_alltoallw}', receiving'
  ! grep -vE 'MPI_Pack:| [0-9]{1,2} [a-z]+, ' "$scratch/report" | grep 'not been used enough' ||
    fail "the messages above were not staged"
}

on_2_ranks() {
  alone calls 2
  same_with 2
  serves_all_that_it_can
  same_with 1
  same_with 2 STRIDEPACK_TOTAL_STAGED_BYTES=150000
  reports 'all of STRIDEPACK_TOTAL_STAGED_BYTES is in use'
  same_with 2 STRIDEPACK_MAX_STAGED_BYTES=1000
  reports 'longer than STRIDEPACK_MAX_STAGED_BYTES'
  same_with 2 STRIDEPACK_LONG_BLOCK_BYTES=many
  reports "leaving all calls to MPI: STRIDEPACK_LONG_BLOCK_BYTES is 'many'"
}

on_4_ranks() {
  alone calls 4
  same_with 3
  serves_all_that_it_can
}

with_threads() {
  alone threads 2
  same_with 2
  serves_all_that_it_can
}

with_random_types() {
  alone random 2
  same_with 2 STRIDEPACK_LONG_BLOCK_BYTES=1000000
  served Isend Recv
}

with_gpu_memory() {
  alone gpu 2
  same_with 2
  reports 'MPI_Sendrecv, sending: .* GPU memory'
  reports 'MPI_Sendrecv, receiving: .* GPU memory'
  reports 'MPI_Alltoallw, sending: 2 messages, .* GPU memory'
  ! grep -v MPI_Pack "$scratch/report" | grep served || fail "GPU memory was touched"
}

"$1"
