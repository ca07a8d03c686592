#!/usr/bin/env bash
# Checks whole processes under the preload library.
# usage: processes.sh CASE FILE..., with LIBRARY, MPIRUN and, under ASan, ASAN_RUNTIME set.
set -euo pipefail

preload="${ASAN_RUNTIME:-} $LIBRARY"
export STRIDEPACK_REPORT=1

fail() {
  echo "$*" >&2
  exit 1
}

# run COMMAND...: its output and errors go to $output.
run() { output=$(LD_PRELOAD=$preload "$@" 2>&1) || fail "failed: $*"$'\n'"$output"; }

# expect COUNT PATTERN
expect() {
  (($(grep -c -- "$2" <<<"$output") == $1)) || fail "expected $1 lines with '$2' in:"$'\n'"$output"
}

exports_only_names_of_the_hosts() {
  output=$(nm --dynamic --defined-only --format=just-symbols "$LIBRARY")
  expect 2 '^P\?MPI_Pack$'
  ! grep -v '^P\?MPI_\|^opal_\|^ucp_\|^stridepack_pause$' <<<"$output" || fail "these should not be exported"
}

loads_nothing_else_into_other_programs() {
  run sh -c 'cat /proc/self/maps'
  grep -q libstridepack-preload <<<"$output" || fail "the library was not loaded"
  expect 0 '/libmpi\|/libhwy\|preload-for\|^stridepack:'
}

reports_on_each_rank_under_a_preloaded_launcher() {
  run "$MPIRUN" -n 2 "$1"
  expect 2 '^stridepack: rank [01]: h\?vector(4, 1, [0-9]*, int32)$'
  expect 2 "^stridepack: rank [01]:   8 calls, 128 bytes served by '[a-z]*'$"
  expect 2 '^stridepack: rank [01]:   2 calls, 32 bytes left to MPI: the type was not used'
  STRIDEPACK_REPORT=0 run "$1"
  expect 0 stridepack
}

leaves_calls_before_init_and_after_finalize_to_the_host() {
  local mistake alone preloaded
  for mistake in early late; do
    alone=0 preloaded=0
    "$1" $mistake 2>/dev/null || alone=$?
    LD_PRELOAD=$preload "$1" $mistake 2>/dev/null || preloaded=$?
    ((alone != 0 && preloaded == alone)) || fail "$mistake: status $preloaded, but $alone alone"
  done
}

names_a_bad_instruction_set_and_leaves_all_to_the_host() {
  STRIDEPACK_ISA=abacus run "$1"
  expect 1 '^stridepack: leaving all calls to MPI: .*abacus'
  expect 0 served
}

lets_a_profiler_see_every_call() {
  preload+=" $2"
  run "$1"
  expect 10 '^profiled$'
  expect 1 '8 calls, 128 bytes served'
}

finds_a_privately_loaded_host() {
  run "$1" "$2"
  expect 1 '8 calls, 128 bytes served'
}

serves_fortran() {
  run "$1"
  expect 2 '8 calls, 128 bytes served'
}

serves_the_transpose_example() {
  run "$MPIRUN" -n 4 "$1" 120
  expect 1 'the result is right$'
  expect 4 ': served [1-9]'
}

# On fewer ranks, both neighbours in the ring would be the same.
serves_fortran_messages() {
  local program
  for program; do
    run "$MPIRUN" -n 4 "$program"
    expect 4 ': served [1-9]'
  done
}

"$@"
