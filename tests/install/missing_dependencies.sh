#!/usr/bin/env bash
# missing_dependencies.sh SOURCE_DIRECTORY
# Hides each dependency in turn, and expects `meson setup` without wraps to name its Debian package.
set -euo pipefail
source=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/all"
for directory in $(pkg-config --variable=pc_path pkg-config | tr : ' '); do
  [[ ! -d $directory ]] || cp -rLn "$directory/." "$work/all"
done

# expect_named PC_FILE DEBIAN_PACKAGE [MESON OPTION...]
expect_named() {
  rm -rf "$work/visible" "$work/build"
  cp -r "$work/all" "$work/visible"
  rm -f "$work/visible/$1"
  # Meson would ask CMake next.
  if PKG_CONFIG_LIBDIR=$work/visible PKG_CONFIG_PATH= CMAKE=false meson setup "$work/build" \
    "$source" --wrap-mode=nofallback -Dauto_features=disabled "${@:3}" >"$work/log" 2>&1 ||
    ! tail "$work/log" | grep "On Debian, install .*$2"; then
    cat "$work/log"
    echo "Without $1, the setup must fail and name $2." >&2
    exit 1
  fi
}

expect_named fmt.pc libfmt-dev
expect_named libhwy.pc libhwy-dev
expect_named libisal.pc libisal-dev
expect_named libzip.pc libzip-dev
expect_named nlohmann_json.pc nlohmann-json3-dev
expect_named CLI11.pc libcli11-dev -Dcli=enabled
# Meson would ask MPI's wrappers next.
mkdir "$work/bin"
find /usr/bin/ -mindepth 1 ! -name 'mpicc*' -exec ln -st "$work/bin" {} +
PATH=$work/bin MPICC= expect_named ompi-c.pc libopenmpi-dev -Dmpi=enabled -Dmpi_library=openmpi
PATH=$work/bin MPICC= expect_named mpich.pc libmpich-dev -Dmpi=enabled -Dmpi_library=mpich
expect_named benchmark.pc libbenchmark-dev -Dmpi=enabled -Dbenchmarks=enabled
