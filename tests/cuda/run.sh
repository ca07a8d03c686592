#!/bin/sh
# Runs the GPU tests, plainly and under compute-sanitizer, and then the benchmark. It succeeds only
# if all of them ran on a GPU and passed.
case $0 in */*) cd "${0%/*}" || exit ;; esac
case $PWD in *[\ :]*)
  echo "compute-sanitizer can't work in a path with a space or a colon: $PWD" >&2
  exit 1
  ;;
esac
export STRIDEPACK_REQUIRE_GPU=1
export LD_LIBRARY_PATH="$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

# The bundled C library is for machines whose own is older than that of the build.
set --
if ! bin/cuda_gpu_test --gtest_list_tests >/dev/null 2>&1; then
  set -- libc/ld.so --library-path "$PWD/libc:$LD_LIBRARY_PATH"
fi

failed=
step() {
  name=$1
  shift
  echo "== $name"
  "$@" || failed="$failed $name"
}

# sanitized TOOL [LOADER...]: its status alone does not prove that the tests ran.
sanitized() {
  tool=$1
  shift
  # One test makes a CUDA call fail on purpose, and another is too large to instrument.
  output=$(sanitizer/compute-sanitizer --tool "$tool" --error-exitcode 1 "$@" bin/cuda_gpu_test \
    --gtest_brief=1 --gtest_filter='-CallersErrors.*:*Over2To32Words' 2>&1)
  status=$?
  printf '%s\n' "$output"
  case $output in *FAILED*) return 1 ;; *PASSED*) return $status ;; *) return 1 ;; esac
}

step tests "$@" bin/cuda_gpu_test --gtest_brief=1
for check in memcheck racecheck synccheck initcheck; do
  step $check sanitized $check "$@"
done
step benchmark "$@" bin/cuda_bench

if [ -n "$failed" ]; then
  echo "FAILED:$failed"
  exit 1
fi
echo "All steps passed."
