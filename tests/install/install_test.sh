#!/usr/bin/env bash
# Installs into a temporary directory, and builds users' programs and the manual's samples from what
# is there. meson.build sets the variables.
set -euxo pipefail
here=$(dirname "$0")
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
# Meson points it at the build directory.
unset LD_LIBRARY_PATH

# Without an installation, pkg-config finds the libraries where they were built.
for package in "$BUILD_DIRECTORY"/meson-uninstalled/*.pc; do
  $CC -std=c11 "$here/../../examples/fragments.c" -o "$root/uninstalled" \
    $(PKG_CONFIG_PATH=${package%/*}${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH} \
      pkg-config --cflags --libs "$(basename "$package" -uninstalled.pc)")
done

meson install -C "$BUILD_DIRECTORY" --no-rebuild --destdir "$root"
libraries=$root$LIBRARY_DIRECTORY
for library in $LIBRARY_FILES; do test -f "$libraries/$library"; done
sed -i "s|^prefix=|prefix=$root|" "$libraries"/pkgconfig/*.pc
"$here/use_installed.sh" "$root$PREFIX"

export PKG_CONFIG_PATH=$libraries/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
cd "$root"
# cut_samples PAGE [BEFORE AFTER]: its C++ without includes, with each sample between those two.
cut_samples() {
  sed -n "/^\`\`\`cpp$/,/^\`\`\`$/{/^#include/d; s/^\`\`\`cpp$/${2:-}/; s/^\`\`\`$/${3:-}/; p}" \
    "$here/../../$1" >"$(basename "$1" .md).inc"
}
for page in README.md docs/{datatypes,packing,tensors,reading,saving,file-formats,gpu}.md \
  docs/{mpi-datatypes,messages,checked-streams,exchange}.md; do cut_samples "$page"; done
for page in docs/{casts,checksums,encodings,reductions,segments,halos,redistributions}.md; do
  cut_samples "$page" '{' '}'
done

# run PACKAGE SOURCE
run() {
  $CXX -std=c++20 -I . "$2" -o sample -Wl,-rpath,"$libraries" $(pkg-config --cflags --libs "$1")
  ./sample
}
run stridepack "$here/samples.cpp"
if [[ $LIBRARY_FILES == *mpi* ]]; then
  ASAN_OPTIONS=detect_leaks=0 run stridepack-mpi "$here/mpi_samples.cpp"  # The MPI library leaks.
fi
if [[ $LIBRARY_FILES == *cuda* ]]; then
  printf '#include "%s"\n' stridepack/{cuda,stridepack}.hpp gpu.inc >gpu.cpp
  echo 'int main() {}' >>gpu.cpp
  run stridepack-cuda gpu.cpp
fi

[[ -n $COMMAND ]] || exit 0
printf abcdefghi >matrix
"$root$COMMAND" pack 'vector(3, 1, 3, char)' matrix column
test "$(cat column)" = adg

# The tools that the pages name are those of this build.
export PATH=$root${COMMAND%/*}:$PATH LD_LIBRARY_PATH=$libraries
mpicc() { $CC "$@" $(pkg-config --cflags --libs stridepack-mpi); }
mpicxx() { $CXX "$@"; }
mpirun() { OMPI_MCA_mpi_yield_when_idle=1 "$MPIRUN" "$@"; }
python() { "$PYTHON" "$@"; }

# Times vary, and so do the report's names for layouts and kernels. The pages show Open MPI's report.
varying='s/[0-9.]+ us/... us/g; s/served by .*//; s/(rank 0: )\w+\(.*/\1/'
# Open MPI 5 moves the first two messages itself.
varying+='; s/(served|[0-9]+ calls,) 131[0-9]{6}/nearly all/'
[[ -z $MPIRUN || $("$MPIRUN" --version) != HYDRA* ]] || varying+='; /rank 0: /d'
portable() { sed -E "$varying" "$1"; }

# follow PAGE: does as its reader would. It saves each sample that starts with a file's name, and
# runs each command of a console block, which must print the lines shown below it. A command may
# fail only where an error is shown.
follow() {
  rm -f step-*
  awk '/^```/ { language = substr($0, 4); first = 1; file = ""; next }
       first && /^(\/\/|#) [a-z_]+\.[a-z]+$/ { file = $2 }
       { first = 0 }
       language == "console" && sub(/^\$ /, "") {
         step = "step-" (100 + ++steps); file = step ".shown"; print >(step ".sh"); printf "" >file; next
       }
       file { print >file }' "$here/../../$1"
  for step in step-*.sh; do
    (set +x && . "./$step") >printed 2>&1 || grep -q '^stridepack: cannot' "${step%sh}shown" ||
      { cat "$step" printed && false; }
    cat printed
    test -z "$(portable "${step%sh}shown" | grep -vxFf <(portable printed))"
  done
}
[[ -z $MPIRUN ]] || follow docs/speed-up-mpi.md
[[ -z $MPIRUN ]] || follow docs/replace-halo-code.md
[[ -z $MPIRUN ]] || follow docs/c-api.md
[[ -z $PYTHON ]] || follow docs/convert-checkpoint.md
if [[ -n $MPIRUN && -n $PYTHON ]]; then
  # The README's examples use the files of those pages.
  follow README.md
  sed -n '/^```python$/,/^```$/{/^```/!p}' "$here/../../README.md" | python
  stridepack explain shards | grep -E 'embed.weight +bfloat16 +\[1000, 256\]'
  stridepack explain half.safetensors | grep -E 'w +bfloat16 +\[128, 1000\]'
fi
