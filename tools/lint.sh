#!/usr/bin/env bash
# lint.sh BUILD_DIRECTORY PYTHON_BIN, in the root of the checkout. The build is a unity build.
set -uo pipefail
build=$1 python_tools=$2

lint_cpp() {
  local file
  # clang's analyzer looks into the sources that a file includes only if the file has this name.
  for file in "$build"/src/{,*/,*/*/}*.p/*-unity0.cpp; do
    [[ ! -e $file ]] || cp "$file" "${file%-unity0.cpp}-UnifiedSource.cpp"
  done
  sed -i -E 's|([ "]src/[^ "]*)-unity0\.cpp"|\1-UnifiedSource.cpp"|' "$build/compile_commands.json"
  # clang 19 objects to a deprecated call within libstdc++ 12's stable_sort.
  run-clang-tidy-19 -p "$build" -quiet -j "$(nproc)" -extra-arg=-Wno-shadow \
    -extra-arg=-Wno-deprecated-declarations '^(?!.*nanobind).*\.cp?p?$'
}

# Each folder of src/ includes only from itself and those before it in the table of
# docs/architecture.md, which must list them all. Front ends, in its last row, are before none.
lint_layers() {
  local row folder above=stridepack status=0
  while read -r row; do
    for folder in $row; do
      if grep -rnE '#\s*include "\S+/' "src/$folder" | grep -vE "include \"($above|$folder)/"; then
        echo "src/$folder includes from a folder that is not above it."
        status=1
      fi
    done
    above+="|${row// /|}"
  done < <(sed -nE 's#^\| (`src/[^|]*) \|.*#\1#p' docs/architecture.md | sed -E 's#src/|[/`,]##g')
  for folder in src/*/; do
    [[ "|$above|" == *"|$(basename "$folder")|"* ]] && continue
    echo "docs/architecture.md does not list $folder."
    status=1
  done
  return $status
}

lint_python() {
  local typed status=0
  "$python_tools/ruff" format --diff --exclude '*.md' examples src tests tools || status=1
  "$python_tools/ruff" check examples src tests tools || status=1
  # The package's tests pass wrong types on purpose.
  mapfile -t typed < <(find examples src tests tools -path tests/python -prune -o -name '*.py' -print)
  "$python_tools/mypy" "${typed[@]}" || status=1
  return $status
}

status=0
find examples include src tests \( -name '*.[ch]pp' -o -name '*.[ch]' -o -name '*.cu' \) \
  -exec clang-format-19 --dry-run --Werror {} + || status=1
lint_layers || status=1
lint_python || status=1
lint_cpp || status=1
exit $status
