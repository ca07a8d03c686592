#!/usr/bin/env bash
# pip_install.sh PYTHON SOURCE [MESON OPTION...]
# Installs a checkout, a URL or a package into a new virtual environment, and uses it there.
set -euxo pipefail
here=$(realpath "$(dirname "$0")")
python=$1 source=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$python" -m venv venv
venv/bin/pip install --no-compile "${@/#/--config-settings=setup-args=}" "$source"
cp "$here/program.py" .
venv/bin/python -I program.py
venv/bin/stridepack convert matrix.safetensors matrix.npz
venv/bin/python -Ic 'import numpy; assert numpy.load("matrix.npz")["transposed"][2, 1] == 5'
