#!/usr/bin/env bash
# Checks whole processes under the preload library.
# usage: processes.sh CASE FILE..., with LIBRARY, MPIRUN, HOST and, under ASan, ASAN_RUNTIME set.
set -euo pipefail

preload="${ASAN_RUNTIME:-} $LIBRARY"
export STRIDEPACK_REPORT=1
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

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
  output=$(nm --dynamic --defined-only --format=just-symbols "$LIBRARY" | grep -v _asan_globals)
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

# declines PATTERN RANKS SENDER: the job gets one message and no report, and its data is right.
declines() {
  local launcher=()
  (($2 == 1)) || launcher=("$MPIRUN" -n "$2")
  output=$("${launcher[@]}" env "LD_PRELOAD=$preload" "$3" 3 records 2>&1) || fail "$1: $output"
  expect 1 "^stridepack: leaving all calls to MPI: .*$1"
  expect 1 stridepack:
}

declines_untested_hosts() {
  preload+=" $2"
  MOCK_HOST='version=Cray MPI 4.1' declines 'neither Open MPI nor MPICH' 2 "$1"
  if [[ $HOST == openmpi ]]; then
    MOCK_HOST='version=Open MPI v6.0.0, package' declines 'v6.0.0 is not' 1 "$1"
    MOCK_HOST='version=Open MPI v4.10.1, package' declines 'v4.10.1 is not' 1 "$1"
    MOCK_HOST=larger=opal_convertor_t_class declines 'debug build' 1 "$1"
    MOCK_HOST=larger=opal_datatype_t_class declines 'debug build' 1 "$1"
  else
    MOCK_HOST=$'version=MPICH Version:\t6.0.1\n' declines '6.0.1 is not' 1 "$1"
    MOCK_HOST=$'version=MPICH Version:\t4.10\n' declines '4.10 is not' 1 "$1"
    MOCK_HOST=$'version=MPICH Version:\t4.0.2\nMPICH configure:\t--enable-g=all' \
      declines 'debug build' 1 "$1"
  fi
  cp "$2" "$scratch/libmpi_abi.so.0"
  preload=${preload/%$2/$scratch/libmpi_abi.so.0}
  declines 'standard ABI' 1 "$1"
}

declines_a_host_that_fails_the_self_test() {
  preload+=" $2"
  MOCK_HOST=wrong_size declines 'failed the test of its datatypes' 2 "$1"
  if [[ $HOST == openmpi ]]; then
    MOCK_HOST=other_convertor declines 'failed the test of its convertor' 1 "$1"
    MOCK_HOST=wrong_bytes declines 'failed the test of its descriptors' 1 "$1"
  elif [[ $(ldd "$1") == *libucp* ]]; then
    MPIR_CVAR_CH4_NETMOD=ucx MOCK_HOST=wrong_bytes declines 'failed the test of its callbacks' 1 "$1"
  fi
}

declines_without_its_module() {
  cp "$LIBRARY" "$scratch/alone.so"
  preload="${ASAN_RUNTIME:-} $scratch/alone.so"
  declines "stridepack-preload-for-$HOST.so.*-Dmpi_library=$HOST" 2 "$1"
}

# two_ranks COMMAND...: $output has the first rank's report. MPICH without UCX skips the test.
two_ranks() {
  [[ $HOST == openmpi || $(ldd "$1") == *libucp* ]] || exit 77
  MPIR_CVAR_CH4_NETMOD=ucx MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_UCX_DT_RECV=1 run "$MPIRUN" -n 2 "$@"
  output=$(sed -n 's/^stridepack: rank 0: //p' <<<"$output")
}

# fates LAYOUT: keeps the lines of $report that belong to the layout that matches.
fates() { output=$(sed -n "/$1/,/^[^ ]/{/^ /p}" <<<"$report"); }

reports_layouts_kernels_and_reasons() {
  two_ranks "$1" ints dense 3 long_doubles records runs
  local report=$output
  # 40 calls each of 400, 32, 72 and 120 bytes. The costliest comes first.
  expect 1 '^served [0-9]* of the 24960 bytes that lay in layouts with gaps$'
  expect 4 '^[a-z]*('
  [[ $(sed -n 2p <<<"$output") == *'vector(100, 1, '* ]] || fail "not in order: $output"
  # Open MPI has written the lists out, and they must come back as lists.
  expect 2 '^[^[]*indexed\(_block\)\?([^s]*\(resized([0-9, ]*\)\?struct(\[1, [12]\], \[0, 8\]'
  expect 1 'indexed(\[3, 1, 1, 3, 1, 1\], [^s]*resized(0, 20, struct(\[1, [12]\], \[0, 8\]'
  fates 'vector(100, 1, '
  expect 1 "^  3[0-9] calls, 1[0-9]* bytes served by '[a-z]*'$"
  expect 1 '^  \(1 call\|[02-9] calls\), [0-9]* bytes left to MPI: the type was not used enough'
  fates long_double
  expect 1 'left to MPI: the type holds reals of more than 8 bytes$'
  expect 0 served

  two_ranks "$1" {2..13}
  expect 10 'vector(100, '
  expect 1 '^and 2 smaller layouts$'
}

reports_why_nothing_was_served() {
  two_ranks "$1" ints dense
  expect 1 '^nothing was served: every message was contiguous'
  expect 1 .
  two_ranks "$1" ints long_doubles
  expect 1 '^nothing was served: the type holds reals of more than 8 bytes$'
}

is_started_by_the_command() {
  preload=${ASAN_RUNTIME:-}
  two_ranks "$2" run "$1" 3
  expect 1 '^served [1-9]'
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

passes_calls_on_to_a_serial_stand_in() {
  run "$1"
  expect 2 '^stand-in$'
  expect 2 .
  run "$2" "$3"
  expect 2 '^stand-in$'
  expect 2 .
}

serves_fortran() {
  run "$1"
  expect 2 '8 calls, 128 bytes served'
}

serves_the_transpose_example() {
  run "$MPIRUN" -n 4 "$1" 120
  expect 2 'the result is right$'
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
