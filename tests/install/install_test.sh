#!/usr/bin/env bash
# Installs into a temporary directory, and builds users' programs and the manual's samples from what
# is there. meson.build sets the variables.
set -euxo pipefail
here=$(dirname "$0")
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
# Meson points it at the build directory.
unset LD_LIBRARY_PATH

meson install -C "$BUILD_DIRECTORY" --no-rebuild --destdir "$root"
libraries=$root$LIBRARY_DIRECTORY
for library in $LIBRARY_FILES; do test -f "$libraries/$library"; done
sed -i "s|^prefix=|prefix=$root|" "$libraries"/pkgconfig/*.pc
"$here/use_installed.sh" "$root$PREFIX"

export PKG_CONFIG_PATH=$libraries/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
cd "$root"
# run_sample PACKAGE: builds standard input against it, and runs that.
run_sample() {
  cat >sample.cpp
  $CXX -std=c++20 sample.cpp -o sample -Wl,-rpath,"$libraries" $(pkg-config --cflags --libs "$1")
  ./sample
}
samples() { sed -n '/^```cpp$/,/^```$/{/^```/!p}' "$here/../../$1"; }

# Each page goes on from the README, in a scope of its own.
{
  samples README.md | grep '^#include'
  echo 'int main() {'
  samples README.md | grep -v '^#include'
  echo '{'
  samples docs/guide.md
  echo 'if (!unpacker.done()) return 1; } {'
  samples docs/tensors.md
  echo '}}'
} | run_sample stridepack

if [[ $LIBRARY_FILES == *cuda* ]]; then
  { samples docs/gpu.md && echo 'int main() {}'; } | run_sample stridepack-cuda
fi

if [[ -n $COMMAND ]]; then
  printf abcdefghi >matrix
  "$root$COMMAND" pack 'vector(3, 1, 3, char)' matrix column
  test "$(cat column)" = adg
fi
