"""`create` with a communicator."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from mpi4py import MPI

import stridepack

from support import assert_same

world = MPI.COMM_WORLD
rank, ranks = world.rank, world.size
whole = np.arange(6000, dtype="f4").reshape(60, 100)
own = np.s_[:, 100 * rank // ranks : 100 * (rank + 1) // ranks]


@contextlib.contextmanager
def old_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "m.safetensors").write_bytes(b"old")
        yield Path(world.bcast(name)) / "m.safetensors"
        world.Barrier()


def assert_old(path: Path) -> None:
    world.Barrier()
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"old")
    world.Barrier()


def case_each_rank_writes_its_columns() -> None:
    with old_file() as path:
        declared = {"w": (whole.shape, "f8"), "step": ((), int)}
        with stridepack.create(path, declared, comm=world) as out:
            out["w"][own] = whole[own]
            if rank == ranks - 1:
                out["step"].write(np.int8(7))
        assert path.read_bytes() == stridepack.dumps({"w": whole.astype("f8"), "step": np.int64(7)})

        array = path.with_suffix(".npy")
        with stridepack.create(array, (whole.shape, "f4"), comm=world, durable=False) as out:
            out["array"][rank::ranks] = stridepack.open(path)["w"][rank::ranks]
        assert_same(np.load(array), whole)


def case_an_exception_on_one_rank_is_an_error_on_all() -> None:
    with old_file() as path:
        for failing in (0, ranks - 1):
            expected = KeyboardInterrupt if rank == failing else stridepack.InvalidValueError
            words = None if rank == failing else f"on rank {failing}: .*discarded"
            with (
                pytest.raises(expected, match=words),
                stridepack.create(path, {"w": (whole.shape, "f4")}, comm=world) as out,
            ):
                out["w"][own] = whole[own]
                if rank == failing:
                    raise KeyboardInterrupt
            assert_old(path)


def case_an_exception_waits_for_no_other_rank() -> None:
    with old_file() as path:
        for failing in (0, ranks - 1):
            with (
                pytest.raises(KeyError if rank == failing else stridepack.InvalidValueError),
                stridepack.create(path, {"w": (whole.shape, "f4")}, comm=world) as out,
            ):
                out["v" if rank == failing else "w"]
                world.Barrier()
                out["w"][own] = whole[own]
            if rank == failing:
                world.Barrier()
            assert_old(path)


def case_bad_arguments_of_one_rank_are_errors_on_all() -> None:
    with old_file() as path:
        for error, words, odd in [
            (TypeError, "on rank 1: .*nonsense", (3, "nonsense")),
            (ValueError, r"shape \[4\], where rank 0", (4, "f4")),
        ]:
            with pytest.raises(error, match=words):
                stridepack.create(path, {"w": odd if rank == 1 else (3, "f4")}, comm=world)
        with pytest.raises(FileNotFoundError, match="on rank 0" if rank else "no/m.npy"):
            stridepack.create(path.parent / "no/m.npy", (3, "f4"), comm=world)
        with pytest.raises(ValueError, match="not a stream"), path.open("rb") as file:
            stridepack.create(file, {"w": (3, "f4")}, comm=world)
        with (
            pytest.raises(stridepack.OverlapError, match="both ranks 0 and 1"),
            stridepack.create(path, {"w": (whole.shape, "f4")}, comm=world) as out,
        ):
            out["w"].write(whole)
        assert_old(path)


if __name__ == "__main__":
    for case in sys.argv[1:]:
        globals()[case]()
        print("passed")
