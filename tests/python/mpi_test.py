"""Runs each case of mpi_cases.py on two ranks, with the launcher that MPIRUN names."""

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


@pytest.mark.skipif("MPIRUN" not in os.environ, reason="MPIRUN names no launcher")
@pytest.mark.parametrize("case", CASES)
def test_on_two_ranks(case: str) -> None:
    if "torch" in case and not find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    command = [os.environ["MPIRUN"], "-n", "2", sys.executable, "-B", "-m", "mpi4py", SCRIPT, case]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert ended.stdout.count("passed") == 2
    assert "Exception ignored" not in ended.stderr
    assert "leaked" not in ended.stderr
