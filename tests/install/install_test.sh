#!/usr/bin/env bash
# Installs into a temporary directory, and uses only what is there. The arguments are the compiler.
set -euxo pipefail
here=$(dirname "$0")
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
# Meson points it at the build directory.
unset LD_LIBRARY_PATH

meson install -C "$BUILD_DIRECTORY" --no-rebuild --destdir "$root"
includes=$root$INCLUDE_DIRECTORY
libraries=$root$LIBRARY_DIRECTORY

test -f "$includes/stridepack/stridepack.hpp"
for library in $LIBRARY_FILES; do test -f "$libraries/$library"; done

compiler=("$@")
build() {
  "${compiler[@]}" -std=c++20 -I "$includes" "$1" -o "$root/program" \
    -L "$libraries" -Wl,-rpath,"$libraries" "${@:2}" -lstridepack
}
build "$here/program.cpp"
test "$("$root/program")" = "1 4 7 refused"

# The C++ of the README and the guides, in order, as one program.
snippets() { sed -n '/^```cpp$/,/^```$/{/^```/!p}' "$here/../../$1"; }
{
  snippets README.md | grep '^#include'
  echo 'int main() {'
  snippets README.md | grep -v '^#include'
  echo '{'
  snippets docs/guide.md
  echo 'if (!unpacker.done()) return 1; } {'
  snippets docs/tensors.md
  echo '}}'
} >"$root/snippets.cpp"
build "$root/snippets.cpp"
"$root/program"

if [[ $LIBRARY_FILES == *cuda* ]]; then
  { snippets docs/gpu.md && echo 'int main() {}'; } >"$root/gpu.cpp"
  build "$root/gpu.cpp" -lstridepack-cuda
  "$root/program"
fi

if [[ -n $COMMAND ]]; then
  printf abcdefghi >"$root/matrix"
  "$root$COMMAND" pack 'vector(3, 1, 3, char)' "$root/matrix" "$root/column"
  test "$(cat "$root/column")" = adg
fi
