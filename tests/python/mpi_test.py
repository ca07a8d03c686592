"""Runs the cases of mpi_cases.py on two ranks, with the launcher that MPIRUN names."""

import ast
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("mpi_cases.py")
CASES = [
    node.name
    for node in ast.parse(SCRIPT.read_text()).body
    if isinstance(node, ast.FunctionDef) and node.name.startswith("case_")
]


def kind_of(case: str) -> str:
    return next((kind for kind in ("finalize", "torch") if kind in case), "numpy")


# Starting the ranks takes longer than most cases, so the cases that leave MPI running share them.
@pytest.mark.skipif("MPIRUN" not in os.environ, reason="MPIRUN names no launcher")
@pytest.mark.parametrize("kind", ["numpy", "finalize", "torch"])
def test_on_two_ranks(kind: str) -> None:
    if kind == "torch" and not find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    cases = [case for case in CASES if kind_of(case) == kind]
    assert cases
    command = [os.environ["MPIRUN"], "-n", "2", sys.executable, "-m", "mpi4py", SCRIPT, *cases]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert ended.stdout.count("passed") == 2 * len(cases)
    assert "Exception ignored" not in ended.stderr
    assert "leaked" not in ended.stderr
