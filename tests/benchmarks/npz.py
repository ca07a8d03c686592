"""Times .npz files beside NumPy."""

import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from command import run_group, versions

import stridepack

from document import format_table


def workloads() -> dict[str, dict[str, Any]]:
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:2048, :2048]
    image = np.sin(x / 50) * np.cos(y / 70) * 100 + 128 + rng.integers(0, 3, x.shape)
    return {
        "8 of random floats, 64 MiB": {
            f"w{i}": rng.standard_normal((1024, 2048), np.float32) for i in range(8)
        },
        "Rising integers, an image and a mask, 28 MiB": {
            "offsets": np.cumsum(rng.integers(0, 5, 1 << 22), dtype="i4"),
            "image": image.astype("u1"),
            "mask": rng.random(1 << 23) < 0.02,
        },
        "2,000 of 1 KiB": {f"t{i}": rng.standard_normal(256, np.float32) for i in range(2000)},
    }


def milliseconds(job: Callable[[], object], output: Path | None = None) -> str:
    times = []
    for _ in range(5):
        if output is not None:
            output.unlink(missing_ok=True)
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return f"{1000 * statistics.median(times):.1f}"


def cells(arrays: dict[str, Any], compress: bool, folder: Path) -> list[str]:
    theirs, ours = folder / "theirs.npz", folder / "ours.npz"
    savez = np.savez_compressed if compress else np.savez
    saves = [
        milliseconds(lambda: savez(theirs, **arrays), theirs),
        milliseconds(lambda: stridepack.save(ours, arrays, compress=compress, durable=False), ours),
    ]
    loads = [
        milliseconds(lambda: dict(np.load(theirs))),
        milliseconds(lambda: stridepack.load(theirs)),
    ]
    size = [f"{ours.stat().st_size / theirs.stat().st_size:.2f}"] if compress else []
    return [" / ".join(saves), " / ".join(loads), *size]


def tables(pattern: str) -> list[str]:
    header = ["arrays", "save", "load", "save deflated", "load deflated", "deflated size"]
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            [title, *cells(arrays, False, Path(folder)), *cells(arrays, True, Path(folder))]
            for title, arrays in workloads().items()
            if re.search(pattern, title)
        ]
    return [format_table(header, rows)] if rows else []


if __name__ == "__main__":
    run_group("npz", tables, versions(np))
