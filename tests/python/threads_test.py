"""What other threads can do during a call."""

import contextlib
import sys
import sysconfig
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import stridepack

from support import SCALE, run_python

FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
SIDE = 1024
COLUMN = stridepack.Datatype.parse(f"resized(0, 1, vector({SIDE}, 1, {SIDE}, uint8))")


@pytest.fixture
def no_preemption() -> Iterator[None]:
    """Another thread then runs only while this one has given up the GIL by itself."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.skipif(FREE_THREADED, reason="the other thread would run between the calls")
@pytest.mark.usefixtures("no_preemption")
@pytest.mark.parametrize("name", ["copy", "cast", "where", "gather", "pack", "save", "read_into"])
def test_the_gil_is_released_and_the_buffer_is_held(tmp_path: Path, name: str) -> None:
    other = np.ones(SIDE * SIDE, "u1")
    memory = bytearray(other.size)
    path = tmp_path / "x.npy"
    np.save(path, other)
    stored, wide, mask = stridepack.open(path)["array"], other.astype("i4"), other.astype(bool)
    packer = stridepack.Packer(COLUMN, other, count=SIDE)
    call = {
        "copy": lambda: stridepack.copy(np.frombuffer(memory, "u1"), other[::-1]),
        "cast": lambda: stridepack.copy(memory, wide),
        "where": lambda: stridepack.copy(memory, other, where=mask),
        "gather": lambda: stridepack.gather(other[:2], memory, [5, 1]),
        "pack": lambda: (packer.restart(), packer.pack(memory)),
        "save": lambda: stridepack.save(path, memory),
        "read_into": lambda: stored.read_into(memory),
    }[name]
    started, outcome = threading.Event(), []

    def resize() -> None:
        started.wait()
        try:
            memory.append(0)
        except BufferError:
            outcome.append("held")
        else:
            outcome.append("resized")

    thread = threading.Thread(target=resize)
    thread.start()
    started.set()
    deadline = time.monotonic() + 60
    while not outcome and time.monotonic() < deadline:
        call()
    thread.join()
    assert outcome == ["held"]


def test_threads_that_share_a_packer_take_turns() -> None:
    words = np.arange(400_000, dtype="i8")
    every_second = stridepack.Datatype.parse("resized(0, 16, int64)")
    packer = stridepack.Packer(every_second, words, count=words.size // 2, checksum="crc32c")

    def drain(_: int) -> bytes:
        return b"".join(iter(lambda: packer.pack(1600), b""))

    with ThreadPoolExecutor(4) as pool:
        packed = np.frombuffer(b"".join(pool.map(drain, range(4))), "i8")
    assert (np.sort(packed) == words[::2]).all()
    shared = packer.checksum()
    packer.restart()
    packer.pack(packer.size)
    assert packer.checksum() == shared


def test_a_free_threaded_python_keeps_the_gil_off() -> None:
    program = "import sys, stridepack; print(getattr(sys, '_is_gil_enabled', lambda: True)())"
    assert run_python("-c", program) == f"{not FREE_THREADED}\n"


def test_threads_share_views_datatypes_and_files(tmp_path: Path) -> None:
    source = np.arange(64 * 64, dtype="i4").reshape(64, 64)
    stridepack.save(tmp_path / "x.npy", source)
    view, stored = stridepack.View(source), stridepack.open(tmp_path / "x.npy")["array"]
    columns = [stridepack.Datatype(f"vector({rows}, 1, 64, int32)") for rows in range(1, 65)]

    def work(seed: int) -> None:
        rng = np.random.default_rng(seed)
        for rows, width in rng.integers(1, 65, ((2000 if FREE_THREADED else 100) * SCALE, 2)):
            expected, out = source[:rows, :width], np.empty((rows, width), "f8")
            stridepack.copy(out, view[:rows, :width])
            assert (out == expected).all()
            stridepack.gather(out, source[:, :width], np.arange(rows)[::-1].copy())
            assert (out == expected[::-1]).all()
            assert (stridepack.contiguous(expected.T, "i8") == expected.T).all()
            assert (np.from_dlpack(view[:rows, :width]) == expected).all()
            assert (stored[:rows, :width].read() == expected).all()
            assert stridepack.pack(columns[rows - 1], view) == expected[:, 0].tobytes()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))


def test_indices_that_change_during_a_call_reach_no_other_memory() -> None:
    memory, indices, out = np.zeros(3000), np.zeros(200_000, "i8"), np.empty(200_000)
    memory[1000:2000] = 1
    done = threading.Event()

    def meddle() -> None:
        while not done.is_set():
            indices[:100] = 1500
            indices[:100] = 0

    with ThreadPoolExecutor(1) as pool:
        pool.submit(meddle)
        try:
            for _ in range(30):
                with contextlib.suppress(IndexError):
                    stridepack.gather(out, memory[1000:2000], indices)
                    assert out.all()
        finally:
            done.set()


COPY_UNTIL_THE_END = """
import threading, numpy, stridepack
square, busy = numpy.ones((100, 100)), threading.Barrier(4)
def copy_forever():
    busy.wait()
    while True:
        stridepack.contiguous(square.T)
for _ in range(3):
    threading.Thread(target=copy_forever, daemon=True).start()
busy.wait()
threading.Event().wait(0.05)
print("ending")
"""


def test_python_may_end_while_daemon_threads_copy() -> None:
    assert run_python("-c", COPY_UNTIL_THE_END) == "ending\n"
