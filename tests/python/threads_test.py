"""What other threads can do during a call."""

import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import stridepack

from support import run_python

SIDE = 1024
COLUMN = stridepack.Datatype.parse(f"resized(0, 1, vector({SIDE}, 1, {SIDE}, uint8))")


@pytest.fixture
def no_preemption() -> Iterator[None]:
    """Another thread then runs only while this one has given up the GIL by itself."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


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
