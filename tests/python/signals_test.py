"""Signals that arrive during a save or a read."""

import contextlib
import io
import os
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import stridepack

from support import assert_same


@contextlib.contextmanager
def alarms(handler: Callable[..., object], first: float, every: float = 0) -> Iterator[None]:
    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, first, every)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@pytest.fixture
def pipe(tmp_path: Path) -> Path:
    os.mkfifo(tmp_path / "pipe.npy")
    return tmp_path / "pipe.npy"


def test_a_save_to_a_slow_pipe_outlasts_signals(pipe: Path) -> None:
    def read_late() -> bytes:
        time.sleep(0.03)
        with pipe.open("rb") as file:
            time.sleep(0.03)
            return file.read()

    values = np.arange(100_000)
    with ThreadPoolExecutor() as pool, alarms(lambda *_: None, 0.002, 0.002):
        received = pool.submit(read_late)
        stridepack.save(pipe, values)
    assert_same(np.load(io.BytesIO(received.result())), values)


def test_ctrl_c_stops_a_save_that_waits_for_a_pipe(pipe: Path) -> None:
    def expect_stop() -> None:
        with pytest.raises(KeyboardInterrupt), alarms(signal.default_int_handler, 0.02):
            stridepack.save(pipe, np.arange(100_000))

    expect_stop()
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)):
        expect_stop()


def test_a_nonblocking_descriptor_is_waited_for(tmp_path: Path) -> None:
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    (tmp_path / "x.npy").symlink_to(f"/dev/fd/{writer}")
    values = np.arange(100_000)
    with os.fdopen(reader, "rb") as file, ThreadPoolExecutor() as pool, os.fdopen(writer, "wb"):
        received = pool.submit(file.read)
        stridepack.save(tmp_path / "x.npy", values)
    assert_same(np.load(io.BytesIO(received.result())), values)


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_a_long_save_and_keeps_the_old_file(tmp_path: Path, threads: int) -> None:
    path = tmp_path / "m.safetensors"
    path.write_bytes(b"old")
    long = np.broadcast_to(np.arange(1 << 14, dtype="f8"), (1 << 14, 1 << 14))
    with pytest.raises(KeyboardInterrupt), alarms(signal.default_int_handler, 0.02):
        stridepack.save(path, {"w": long.T}, dtype="f2", threads=threads)
    assert (list(tmp_path.iterdir()), path.stat().st_size) == ([path], 3)
