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
for page in README.md docs/{guide,tensors,files,saving,npz,mpi,messages,exchange,gpu}.md; do cut_samples "$page"; done
for page in docs/{hooks,halos}.md; do cut_samples "$page" '{' '}'; done

# run PACKAGE SOURCE
run() {
  $CXX -std=c++20 -I . "$2" -o sample -Wl,-rpath,"$libraries" $(pkg-config --cflags --libs "$1")
  ./sample
}
run stridepack "$here/samples.cpp"
if [[ $LIBRARY_FILES == *mpi* ]]; then
  $CXX -std=c++20 -I . -fsyntax-only "$here/mpi_samples.cpp" $(pkg-config --cflags stridepack-mpi)
fi
if [[ $LIBRARY_FILES == *cuda* ]]; then
  printf '#include "%s"\n' stridepack/{cuda,stridepack}.hpp gpu.inc >gpu.cpp
  echo 'int main() {}' >>gpu.cpp
  run stridepack-cuda gpu.cpp
fi

if [[ -n $COMMAND ]]; then
  printf abcdefghi >matrix
  "$root$COMMAND" pack 'vector(3, 1, 3, char)' matrix column
  test "$(cat column)" = adg
fi
