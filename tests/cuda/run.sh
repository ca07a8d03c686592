#!/bin/sh
# run [STEP...]: the GPU tests, the benchmark, and the tests under each tool of compute-sanitizer.
# It succeeds only if every step ran on a GPU and passed.
all_steps="tests benchmark memcheck racecheck synccheck initcheck"
steps=${*:-$all_steps}
for step in $steps; do
  case " $all_steps " in *" $step "*) continue ;; esac
  echo "usage: run [STEP...], from: $all_steps" >&2
  exit 2
done

case $0 in */*) cd "${0%/*}" || exit ;; esac
case $PWD in *[\ :]*)
  echo "compute-sanitizer can't work in a path with a space or a colon: $PWD" >&2
  exit 1
  ;;
esac
export STRIDEPACK_REQUIRE_GPU=1

# The bundled C library is for machines whose own is older than that of the build. There the other
# bundled libraries need it too, so they must not be on the sanitizer's path.
own_libraries=${LD_LIBRARY_PATH-}
libraries=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
if LD_LIBRARY_PATH=$libraries bin/cuda_gpu_test --gtest_list_tests >/dev/null 2>&1; then
  export LD_LIBRARY_PATH="$libraries"
  set --
else
  set -- libc/ld.so --library-path "$PWD/libc:$libraries"
fi

# benchmark [LOADER...]: beside PyTorch too, if the machine has it.
benchmark() (
  folder=$(mktemp -d) || exit
  trap 'rm -r "$folder"' EXIT
  "$@" bin/cuda_bench "$folder" || exit
  export LD_LIBRARY_PATH="$own_libraries"
  python3 -c 'import torch; torch.cuda.init()' 2>/dev/null || exit 0
  python3 beside_torch.py "$folder"
)

# sanitized TOOL FILTER [LOADER...]: its status alone does not prove that the tests ran.
sanitized() {
  tool=$1
  filter=$2
  shift 2
  # By default it also counts the driver's log of calls that the runtime makes for itself.
  output=$("$sanitizer" --tool "$tool" --report-api-errors explicit --error-exitcode 1 \
    "$@" bin/cuda_gpu_test --gtest_brief=1 --gtest_filter="$filter" 2>&1)
  status=$?
  printf '%s\n' "$output"
  case $output in *FAILED* | *"] 0 tests"*) return 1 ;; *PASSED*) return $status ;; esac
  return 1
}

# The machine's own is the likelier to suit its driver, but some installations of it can't start.
sanitizer=
choose_sanitizer() {
  [ -z "$sanitizer" ] || return 0
  for sanitizer in compute-sanitizer /usr/local/cuda/bin/compute-sanitizer; do
    sanitized memcheck '*SurvivesAReset' "$@" >/dev/null && return
  done
  sanitizer=sanitizer/compute-sanitizer
}

failed=
for step in $steps; do
  echo "== $step"
  case $step in *check) choose_sanitizer "$@" && echo "With $sanitizer" ;; esac
  case $step in
    tests) "$@" bin/cuda_gpu_test --gtest_brief=1 ;;
    benchmark) benchmark "$@" ;;
    # Only tiles have shared memory and barriers.
    racecheck | synccheck) sanitized "$step" '*Transpose*:*ViewsAreCopied*' "$@" ;;
    # One test makes a CUDA call fail on purpose, and another is too large to instrument.
    *) sanitized "$step" '-CallersErrors.*:*Over2To32Words' "$@" ;;
  esac || failed="$failed $step"
done

if [ -n "$failed" ]; then
  echo "FAILED:$failed"
  exit 1
fi
echo "All steps passed."
