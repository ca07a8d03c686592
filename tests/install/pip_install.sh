#!/usr/bin/env bash
# pip_install.sh [MESON OPTION...]
# Installs the checkout into a new virtual environment, as the README says, and runs a program there.
set -euxo pipefail
here=$(realpath "$(dirname "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python3 -m venv venv
venv/bin/pip install --no-compile "${@/#/--config-settings=setup-args=}" "$here/../.."
cp "$here/program.py" .
venv/bin/python -I program.py
