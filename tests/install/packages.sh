#!/usr/bin/env bash
# packages.sh TOOLS NEWEST_PYTHON [MESON OPTION FOR THE WHEEL...]
# Makes the packages of the last commit in build-dist/. Then installs each outside the checkout, from
# the package and from a git URL, and runs programs against it. TOOLS is a folder with Python 3.12,
# its packaging tools, and compilers for glibc 2.28.
set -euxo pipefail
here=$(realpath "$(dirname "$0")")
checkout=$(realpath "$here/../..")
url=file://$checkout
commit=$(git -C "$checkout" rev-parse HEAD)
tools=$1 newest_python=$2
shift 2
packages=$checkout/build-dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export OMPI_MCA_btl=self OMPI_MCA_pml=ob1 OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_plm_rsh_agent=
export MESON_PACKAGE_CACHE_DIR=${MESON_PACKAGE_CACHE_DIR:-$checkout/subprojects/packagecache}
export CCACHE_BASEDIR=$work CCACHE_NOHASHDIR=1
# For the builds that are only checked.
quick=(-Doptimization=0 -Dunity=on -Dunity_size=1000)

git clone --quiet "$url" clone
git -C clone checkout --quiet "$commit"
"$here/missing_dependencies.sh" clone

# Both archives carry the sources of the wraps, without their manuals and tests.
"$tools/meson" subprojects download --sourcedir clone
rm -rf clone/subprojects/*/{contrib,doc,docs,examples,g3doc,man,regress,test,tests,travis}
"$tools/meson" setup dist clone --wrap-mode=forcefallback -Dauto_features=disabled -Dcli=enabled
"$tools/meson" dist -C dist --include-subprojects --no-tests
rm -rf "$packages"
cp -r dist/meson-dist "$packages"
archive=$(echo "$packages"/*.tar.xz)
"$tools/python" -m build --sdist -Csetup-args=--wrap-mode=forcefallback --outdir "$packages" clone
sdist=$(echo "$packages"/*.tar.gz)

target=$tools/$(uname -m)-conda-linux-gnu
ccache=$(command -v ccache || true)
options=(--wrap-mode=forcefallback -Dpython.allow_limited_api=true "$@")
CC="$ccache $target-gcc" CXX="$ccache $target-g++" AR=$target-ar LDFLAGS='-s -static-libstdc++' \
  "$tools/pip" wheel --no-deps --no-cache-dir "${options[@]/#/-Csetup-args=}" "$sdist"
PATH=$tools:$PATH auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat \
  --wheel-dir "$packages" ./*.whl
wheel=$(echo "$packages"/*-cp312-abi3-manylinux_2_28_*.whl)
"$tools/abi3audit" --strict "$wheel"
"$tools/python" -m zipfile --extract "$wheel" unzipped
test -z "$(find unzipped -name '*.so*' ! -name _core.abi3.so)"
test -z "$(readelf -d unzipped/*/_core.abi3.so unzipped/*.data/scripts/* | grep PATH)"
for name in dlpack nanobind $(basename -s .wrap clone/subprojects/*.wrap | grep -v nasm); do
  grep -rqi 'copyright' "unzipped/stridepack/licenses/$name"
done

"$here/pip_install.sh" "$tools/python" "$wheel"
"$here/pip_install.sh" "$newest_python" "$wheel"
"$tools/python" -m venv venv
venv/bin/pip install --quiet --no-compile -r clone/tests/python/requirements.txt "$wheel"
venv/bin/pytest --quiet clone/tests/python --ignore clone/tests/python/mpi_test.py

# Without these two, Meson finds none of the system's libraries. The sdist must download none.
PKG_CONFIG=false CMAKE=false "$here/pip_install.sh" python3 "$sdist" --wrap-mode=nodownload "${quick[@]}"
PKG_CONFIG=false CMAKE=false "$here/pip_install.sh" python3 "git+$url@$commit" "${quick[@]}"

# install_from SOURCE PREFIX OPTION...: the same files must come with and without the wraps.
install_from() {
  meson setup "$1/build" "$1" -Dtests=disabled -Dbenchmarks=disabled -Dcuda=disabled \
    --prefix "$work/$2" "${quick[@]}" "${@:3}"
  meson install -C "$1/build"
  rm -rf "$1"
  "$here/use_installed.sh" "$work/$2"
  find "$2" -printf '%P\n' | sort >"$2.files"
}
install_from clone from-git --wrap-mode=nofallback
tar -xf "$archive"
unpacked=$(basename "$archive" .tar.xz)
install_from "$unpacked" from-archive --wrap-mode=forcefallback
diff from-git.files from-archive.files

# as_subproject LIBRARY_KIND OPTION: standard input is the start of the wrap file.
as_subproject() {
  rm -rf user
  mkdir -p user/subprojects
  cp "$here/subproject/meson.build" "$here/program.cpp" user
  { cat && printf '[provide]\ndependency_names = stridepack\n'; } >user/subprojects/stridepack.wrap
  meson setup user/build user -Dauto_features=disabled -Dstridepack:default_library="$1" "$2" "${quick[@]}"
  ninja -C user/build program
  test "$(user/build/program)" = "1 4 7 refused"
}
unset MESON_PACKAGE_CACHE_DIR
printf '[wrap-git]\nurl = %s\nrevision = %s\ndirectory = %s\n' "$url" "$commit" "$unpacked" |
  as_subproject shared --force-fallback-for=stridepack
printf '[wrap-file]\nsource_url = file://%s\nsource_filename = %s\nsource_hash = %s\ndirectory = %s\n' \
  "$archive" "${archive##*/}" "$(cut -d' ' -f1 "$archive.sha256sum")" "$unpacked" |
  as_subproject static --wrap-mode=forcefallback
echo "The packages in $packages install and work."
