# What ./dev needs, from Debian, conda-forge and PyPI. It is sourced in the root of the checkout.
# Commands may run side by side, so installers take turns.

python_prefix=$PWD/.cache/python
conda=$(command -v micromamba mamba conda | head -n 1 || true)

# An active environment with its own tools, such as that of environment.yml, is all that is used.
in_conda() { [[ -x ${CONDA_PREFIX:-/none}/bin/meson && -x $CONDA_PREFIX/bin/c++ ]]; }

# Cleared once the build must do with what it finds.
has_debians_packages=true

in_turn() {
  mkdir -p .cache
  flock .cache/install.lock "$@"
}

# from_debian PACKAGE...: where they can't be had, Meson will say whether anything is missing.
from_debian() {
  if in_conda || ! command -v apt-get >/dev/null; then has_debians_packages=false; fi
  $has_debians_packages || return 0
  local package answer missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  if ((EUID != 0)) && ! { [[ ! ${CI:-0} =~ ^(0|false)$ ]] && command -v sudo >/dev/null; }; then
    printf 'Debian has packages for this:\n  sudo apt-get install --no-install-recommends %s\n' \
      "${missing[*]}" >&2
    if ! { command -v sudo >/dev/null && read -rp 'Run that now? [y/N] ' answer &&
      [[ $answer == [yY]* ]]; }; then
      echo "Going on without them. docs/installing.md has the ways that need no root." >&2
      has_debians_packages=false
      return
    fi
  fi
  echo "Installing missing packages: ${missing[*]}"
  in_turn "${as_root[@]}" apt-get update
  in_turn "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
}

# from_conda_forge PREFIX PACKAGE...: makes the environment anew unless it holds just those.
from_conda_forge() (
  [[ -n $conda ]] || { echo "This needs micromamba, mamba or conda on the PATH." >&2 && exit 1; }
  mkdir -p .cache
  exec 9>.cache/install.lock
  flock 9
  [[ ! -e $1/requested || $(<"$1/requested") != "${*:2}" ]] || exit 0
  rm -rf "$1"
  "$conda" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
  echo "${*:2}" >"$1/requested"
)

# from_pypi ARGUMENT...
from_pypi() {
  in_turn "$python_prefix/bin/python" -m pip install --quiet --disable-pip-version-check \
    --root-user-action=ignore --no-compile "$@"
}

# A virtual environment in $python_prefix.
need_venv() {
  from_debian python3-dev python3-venv
  [[ ! -x $python_prefix/bin/pip ]] || return 0
  local python
  for python in python3 python3.{14..11}; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      in_turn "$python" -m venv "$python_prefix"
      return
    fi
  done
  echo "This needs Python 3.11 or later on the PATH." >&2
  exit 1
}

# The Python of the tests and the lint. PyPI's PyTorch brings 5 GB of CUDA, and conda-forge's none.
need_python() {
  if in_conda && "$CONDA_PREFIX/bin/python" -c 'import nanobind, pytest' 2>/dev/null; then
    python_prefix=$CONDA_PREFIX
    return
  elif [[ -n $conda ]]; then
    from_conda_forge "$python_prefix" python=3.11 pip 'pytorch=2.13=cpu_generic*'
  else
    echo "Without micromamba, mamba or conda, PyTorch is not installed and its tests are skipped."
    need_venv
  fi
  from_pypi -r tests/python/requirements.txt
}

# unpack_arm64 DIRECTORY PACKAGE...: the lists of packages are private, so the system gains no
# foreign architecture.
unpack_arm64() (
  mkdir -p "$1.partial/lists"
  cd "$1.partial"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$PWD"
    -o Dir::State::Lists="$PWD/lists" -o Dir::State::status=/dev/null)
  "${apt[@]}" update
  "${apt[@]}" download "${@:2}"
  for package in *.deb; do dpkg-deb --extract "$package" root; done
  mv root "$1"
  rm -r "$1.partial"
)
