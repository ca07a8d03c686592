#!/usr/bin/env bash
# Runs the transcript program with the preload library on no ranks, on all and on some. What each
# rank saw must not differ, and the report must show that each area was really served.
# usage: compare.sh PROGRAM RANKS [together|in_pairs] [threads] [tcp|ucx|ofi] [other_algorithms]
#                   [own_receives] [once]
# With `once`, only one run has the library: on both of 2 ranks, or else on all but the last.
# LIBRARY, MPIRUN, HOST, MOCK_CUDA and, under ASan, ASAN_RUNTIME must be set.
set -euo pipefail

program=$1 ranks=$2 mode=single part=all once=false
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
# Open MPI's default, with which it overruns a truncated receive that has no gaps.
export OMPI_MCA_btl_vader_single_copy_mechanism=cma OMPI_MCA_osc=sm,rdma
export OMPI_MCA_mpi_yield_when_idle=1
if [[ $HOST == mpich ]]; then
  [[ $(ldd "$program") == *libucp* ]] || { echo "No message is served without UCX." && exit 77; }
  # Later releases would use shared memory of their own.
  export MPIR_CVAR_CH4_NETMOD=ucx MPIR_CVAR_NOLOCAL=1
fi

# From 4.2 on, MPICH by default unpacks for itself, even the part of a truncated message that it has
# never written. So memory must start alike.
export MPIR_CVAR_UCX_DT_RECV=1
own_receives() {
  export MPIR_CVAR_UCX_DT_RECV=0 MALLOC_PERTURB_=1 GLIBC_TUNABLES=glibc.malloc.tcache_count=0
}

for setting in "${@:3}"; do
  case $setting in
    together | in_pairs) part=$setting ;;
    once) once=true ;;
    threads) mode=threads ;;
    own_receives) own_receives ;;
    tcp)
      export OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo UCX_TLS=tcp UCX_NET_DEVICES=lo
      # This one refuses threads, so those go over TCP only in pairs.
      [[ $("$MPIRUN" --version) != *") 4."* ]] || export OMPI_MCA_osc=sm,pt2pt
      ;;
    ucx) export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_{tls,devices}=any ;;
    ofi) own_receives && export MPIR_CVAR_CH4_NETMOD=ofi MPIR_CVAR_NOLOCAL=0 ;;
    # Bruck's and the exchange between neighbours build types of their own.
    other_algorithms)
      export OMPI_MCA_coll_tuned_{use_dynamic_rules=1,alltoall_algorithm=3,allgatherv_algorithm=4}
      export MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM=brucks
      ;;
    *) echo "unknown setting: $setting" && exit 2 ;;
  esac
done

fail() {
  echo "$*"
  cat "$scratch"/{errors,*.report} 2>/dev/null | grep -v '^stridepack: rank' | head -n 60
  exit 1
}

launch() {
  "$MPIRUN" "$@" 2>"$scratch/errors" || fail "failed: $*"$'\n'"$(tail -n 2 "$scratch"/*.[01])"
}

# same_with COUNT [VARIABLE=VALUE...]: the library is on the first COUNT ranks.
same_with() {
  local command=("$program" "$mode" "$part" "$scratch/preloaded") others=() rank
  (($1 == ranks)) || others=(: -n $((ranks - $1)) "${command[@]}")
  rm -f "$scratch"/preloaded.*
  launch -n "$1" env "LD_PRELOAD=${ASAN_RUNTIME:-} $LIBRARY" "${@:2}" "${command[@]}" "${others[@]}"
  for ((rank = 0; rank < ranks; ++rank)); do
    diff -F '^==' -U 0 "$scratch/alone.$rank" "$scratch/preloaded.$rank" ||
      fail "with the library on $1 ranks, rank $rank saw a difference"
  done
}

launch -n "$ranks" "$program" "$mode" "$part" "$scratch/alone"
reporting=$ranks
! $once || ((ranks == 2)) || reporting=$((ranks - 1))
# Each rank's report goes to a file of its own, since a launcher may mix long outputs.
same_with "$reporting" STRIDEPACK_REPORT=all sh -c 'exec "$@" 2>"$4.$$.report"' sh
rm -f "$scratch/preloaded.$reporting.areas"
awk -f "$(dirname "$0")/areas.awk" "$scratch"/preloaded.*.{areas,report}
if [[ $HOST == openmpi && " $* " == *" other_algorithms "* ]]; then
  fates=$(grep -h -A 1 'indexed.*hvector(10000, 1, 12' "$scratch"/*.report) || true
  [[ $fates == *"bytes served"* ]] || fail "no list of columns that the host built was served"
fi
! $once || exit 0
# Without a report, types are read later.
same_with $((ranks / 2))
! grep ^stridepack "$scratch/errors"
