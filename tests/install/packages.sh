#!/usr/bin/env bash
# packages.sh PYTHON
# Makes the packages of the last commit in build-dist/. Then installs each outside the checkout, from
# the package and from a git URL, and runs programs against it. PYTHON has the `build` module.
set -euxo pipefail
here=$(realpath "$(dirname "$0")")
checkout=$(realpath "$here/../..")
url=file://$checkout
commit=$(git -C "$checkout" rev-parse HEAD)
python=$1
packages=$checkout/build-dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export OMPI_MCA_btl=self OMPI_MCA_pml=ob1 OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_plm_rsh_agent=

git clone --quiet "$url" clone
git -C clone checkout --quiet "$commit"
"$here/missing_dependencies.sh" clone
rm -rf "$packages"
meson setup clone/build clone -Dtests=disabled -Dbenchmarks=disabled --prefix "$work/from-git"
meson dist -C clone/build --no-tests
cp -r clone/build/meson-dist "$packages"
archive=$(echo "$packages"/*.tar.xz)
# The wheel is built from the sdist.
"$python" -m build --outdir "$packages" clone

meson install -C clone/build
"$here/use_installed.sh" "$work/from-git"

tar -xf "$archive"
unpacked=$(basename "$archive" .tar.xz)
meson setup "$unpacked/build" "$unpacked" -Dtests=disabled -Dbenchmarks=disabled \
  --prefix "$work/from-archive"
meson install -C "$unpacked/build"
rm -rf "$unpacked" clone
"$here/use_installed.sh" "$work/from-archive"

# as_subproject LIBRARY_KIND: standard input is the start of the wrap file.
as_subproject() {
  rm -rf user
  mkdir -p user/subprojects
  cp "$here/subproject/meson.build" "$here/program.cpp" user
  { cat && printf '[provide]\ndependency_names = stridepack\n'; } >user/subprojects/stridepack.wrap
  meson setup user/build user --force-fallback-for=stridepack \
    -Dauto_features=disabled -Dstridepack:default_library="$1"
  ninja -C user/build program
  test "$(user/build/program)" = "1 4 7 refused"
}
printf '[wrap-git]\nurl = %s\nrevision = %s\ndirectory = %s\n' "$url" "$commit" "$unpacked" |
  as_subproject shared
printf '[wrap-file]\nsource_url = file://%s\nsource_filename = %s\nsource_hash = %s\ndirectory = %s\n' \
  "$archive" "${archive##*/}" "$(cut -d' ' -f1 "$archive.sha256sum")" "$unpacked" |
  as_subproject static

"$python" -m venv venv
for source in "$packages"/*.whl "$packages"/*.tar.gz "git+$url@$commit"; do
  venv/bin/pip install --quiet --no-compile "$source"
  venv/bin/python "$here/program.py"
  venv/bin/pip uninstall --quiet --yes stridepack
done
echo "The packages in $packages install and work."
