"""Runs the cases of the other mpi_*.py files with the launcher that MPIRUN names.

Starting the ranks takes longer than most cases, so the cases that leave MPI running share them.
"""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif("MPIRUN" not in os.environ, reason="MPIRUN names no launcher")

IS_MPICH = os.environ.get("MPI4PY_MPIABI") == "mpich"
DEBIAN_MPI4PY = Path("/usr/lib/python3/dist-packages/mpi4py")


def launch(ranks: int, script: Path, *arguments: str) -> str:
    launcher = [os.environ["MPIRUN"], "-n", str(ranks)]
    if "ASAN_RUNTIME" in os.environ:  # Only for the ranks: Open MPI's launcher reads freed memory.
        launcher += ["env", "LD_PRELOAD=" + os.environ["ASAN_RUNTIME"]]
    command = [*launcher, sys.executable, "-m", "mpi4py", str(script), *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert "Exception ignored" not in ended.stderr
    assert "leaked" not in ended.stderr
    return ended.stdout


def run_cases(name: str, ranks: int, kind: str | None = None, without: str = "$^") -> None:
    script = Path(__file__).with_name(name)
    if "ASAN_RUNTIME" in os.environ:  # It holds freed memory back.
        without += "|pile_up"
    cases = [
        case
        for case in re.findall(r"^def (case_\w+)", script.read_text(), re.MULTILINE)
        if kind == next((word for word in ("finalize", "torch") if word in case), None)
        and not re.search(without, case)
    ]
    assert cases
    assert launch(ranks, script, *cases).count("passed") == ranks * len(cases)


@pytest.fixture(autouse=True)
def _library_by_its_usual_name(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """mpi4py's wheel loads MPICH as libmpi.so.12, which Debian has renamed."""
    if IS_MPICH:
        (tmp_path / "libmpi.so.12").symlink_to(Path(os.environ["MPI_LIBDIR"], "libmpich.so"))
        monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=os.pathsep)


@pytest.mark.parametrize("kind", [None, "finalize", "torch"])
def test_on_two_ranks(kind: str | None) -> None:
    if kind == "torch" and (IS_MPICH or not find_spec("torch")):
        pytest.skip("PyTorch is tried under Open MPI, if it is installed")
    run_cases("mpi_cases.py", 2, kind)


def test_messages() -> None:
    run_cases("mpi_messages.py", 2)


def test_messages_without_threads(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("MPI4PY_RC_THREAD_LEVEL", "funneled")
    run_cases("mpi_messages.py", 2, without="^(?!.*earliest)")


def test_exchanges() -> None:
    run_cases("mpi_exchanges.py", 2 if IS_MPICH else 3)


def test_files() -> None:
    run_cases("mpi_files.py", 2 if IS_MPICH else 4)


@pytest.mark.parametrize("ranks", [3] if IS_MPICH else [1, 3, 4])
def test_the_heat_solver(ranks: int) -> None:
    assert "as on one process" in launch(ranks, Path(__file__).parents[2] / "examples" / "heat.py")


def test_collectives() -> None:
    # MPICH's ranks spin while they wait, which is slow with more of them than processors.
    run_cases("mpi_collectives.py", 3 if IS_MPICH else 5)


def test_with_debians_mpi4py(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    if IS_MPICH or not any(DEBIAN_MPI4PY.glob(f"MPI.{sys.implementation.cache_tag}-*.so")):
        pytest.skip("python3-mpi4py is not installed for this Python and Open MPI")
    (tmp_path / "mpi4py").symlink_to(DEBIAN_MPI4PY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    run_cases("mpi_cases.py", 2, without="random|int_max|pile_up")
    run_cases("mpi_cases.py", 2, "finalize")
    run_cases("mpi_collectives.py", 2)
    run_cases("mpi_messages.py", 2, without="random|earliest|threads|lent|packed|suit")
