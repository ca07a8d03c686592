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

"$@" -std=c++20 -I "$includes" "$here/program.cpp" -o "$root/program" \
  -L "$libraries" -Wl,-rpath,"$libraries" -lstridepack
test "$("$root/program")" = "1 4 7 refused"

if [[ -n $COMMAND ]]; then
  printf abcdefghi >"$root/matrix"
  "$root$COMMAND" pack 'vector(3, 1, 3, char)' "$root/matrix" "$root/column"
  test "$(cat "$root/column")" = adg
fi
