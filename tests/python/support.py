"""Random views, and comparisons that see every bit."""

import contextlib
import io
import math
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
import pytest
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Rng: TypeAlias = np.random.Generator

ROOT = Path(__file__).parents[2]
SCALE = int(os.environ.get("STRIDEPACK_TEST_SCALE", "1"))
# One of each width, and elements that are only bytes to stridepack.
DTYPES = [
    np.dtype(dtype)
    for dtype in ("u1", "i2", ">i4", "f4", "f8", "c16", ml_dtypes.bfloat16, "S3", "M8[s]", "i2,f8")
]


def random_shape(rng: Rng, max_elements: int = 2000) -> tuple[int, ...]:
    rank = int(rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 5, 8, 32]))
    shape = [1] * rank
    for axis in rng.permutation(rank):
        room = max_elements // math.prod(shape)
        shape[axis] = int(rng.integers(1, min(room, rng.choice([3, 9, 70])) + 1))
    if rank and rng.random() < 0.05:
        shape[rng.integers(rank)] = 0
    return tuple(shape)


def random_strides(rng: Rng, shape: Sequence[int], item: int, repeats: bool) -> list[int]:
    """In any order and direction, with gaps of any length. With `repeats`, some are zero."""
    strides, reach = [0] * len(shape), item
    ordered = rng.random() < 0.3
    for axis in range(len(shape))[::-1] if ordered else rng.permutation(len(shape)):
        if repeats and rng.random() < 0.1:
            continue
        stride = reach + int(rng.choice([0, 0, 0, 0, 1, 3, item, reach if reach < 512 else 0]))
        strides[axis] = stride * int(rng.choice([1, 1, 1, -1]))
        reach += stride * max(shape[axis] - 1, 0)
    return strides


def random_view(
    rng: Rng,
    shape: Sequence[int],
    dtype: DTypeLike,
    *,
    repeats: bool = False,
    memory: Array | None = None,
) -> Array:
    """A view of random bytes, which are its `base`, or of `memory` if it fits there."""
    item = np.dtype(dtype).itemsize
    strides = random_strides(rng, shape, item, repeats)
    spans = [stride * max(count - 1, 0) for count, stride in zip(shape, strides, strict=True)]
    size = sum(map(abs, spans)) + item
    if memory is None or memory.size < size:
        memory = rng.integers(0, 256, size + 16, np.uint8)
    start = int(rng.integers(min(memory.size - size, 16) + 1))
    return np.ndarray(shape, dtype, memory, start - sum(s for s in spans if s < 0), strides)


def random_index(rng: Rng, shape: Sequence[int]) -> tuple[Any, ...]:
    """A basic index. It has an ellipsis, so that NumPy never gives a scalar."""

    def item(length: int) -> int | slice:
        if length and rng.random() < 0.2:
            return int(rng.integers(-length, length))
        ends = [None if rng.random() < 0.7 else rng.integers(-length - 2, length + 3) for _ in "ab"]
        return slice(*ends, rng.choice([None, 1, 2, 3, -1, -2]))

    first, last = sorted(rng.integers(len(shape) + 1, size=2))
    items = [*map(item, shape[:first]), ..., *map(item, shape[last:])]
    if rng.random() < 0.3:
        items.insert(rng.integers(len(items) + 1), None)
    return tuple(items)


def twin(view: Array) -> Array:
    """The same layout over a copy of the view's base."""
    offset = view.__array_interface__["data"][0] - view.base.ctypes.data
    return np.ndarray(view.shape, view.dtype, view.base.copy(), offset, view.strides)


def assert_same(actual: Array, expected: Array) -> None:
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def npy_bytes(array: Array) -> bytes:
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def bytes_read() -> int:
    """By this process so far."""
    if not (counters := Path("/proc/self/io")).exists():
        pytest.skip("the system does not count reads")
    return int(counters.read_text().split()[1])


@contextlib.contextmanager
def ctrl_c() -> Iterator[None]:
    """It comes from a thread, which needs the GIL."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        yield


def run_python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def run_samples(page: str, without: str = "$^") -> None:
    """Runs a page's Python as one program, but for the samples that match `without`."""
    text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
    samples = re.findall(r"^```python\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    program = "".join(code for code in samples if not re.search(without, code))
    assert "assert " in program
    exec(program, {})
