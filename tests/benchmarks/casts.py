#!/usr/bin/env python3
"""Races each cast between contiguous arrays against NumPy's or PyTorch's, on one thread."""

import re
import time
from collections.abc import Mapping
from itertools import permutations
from typing import Any

import numpy as np
import torch
from command import run_group, versions

import stridepack

from document import format_table
from tables import figure, mean, size
from tensors import BF16, OURS, RANDOM, Call, tensor

TURNS = 5
TURN_NS = 1e5
SIZES = (16 << 10, 128 << 10, 1 << 20, 32 << 20)
LOWEST = 3

Pair = tuple[np.dtype[Any], np.dtype[Any]]

NUMPY = [np.dtype(code) for code in "?bBhHiIlLefd"]
TORCH = [np.dtype(code) for code in ("?", "u1", "i4", "i8", "f2", BF16, "f4", "f8", "c8", "c16")]
SWAPPED = [np.dtype(code).newbyteorder() for code in ("i2", "i4", "i8", "f2", "f4", "f8")]
SETS: dict[str, tuple[str, list[Pair]]] = {
    "numpy": ("NumPy", list(permutations(NUMPY, 2))),
    "torch": (
        "PyTorch",
        [(a, b) for a, b in permutations(TORCH, 2) if a.kind != "c" or b.kind == "c"],
    ),
    "swapped": ("NumPy", [(a, np.dtype(b)) for a in SWAPPED for b in ("i8", "f4", "f8")]),
}


def label(pair: Pair) -> str:
    return "→".join(dtype.name for dtype in pair)


def fastest(calls: Mapping[str, Call]) -> dict[str, float]:
    """The least nanoseconds of each call, timed in turns."""

    def timed(call: Call, repeats: int) -> float:
        start = time.perf_counter_ns()
        for _ in range(repeats):
            call()
        return (time.perf_counter_ns() - start) / repeats

    repeats = {name: int(TURN_NS / timed(call, 1)) + 1 for name, call in calls.items()}
    turns = [{name: timed(calls[name], repeats[name]) for name in calls} for _ in range(TURNS)]
    return {name: min(turn[name] for turn in turns) for name in calls}


def speed_up(peer: str, pair: Pair, wider_bytes: int) -> float:
    """The values are whole numbers that both dtypes hold."""
    count = wider_bytes // max(dtype.itemsize for dtype in pair)
    values = RANDOM.integers(2 if np.dtype(bool) in pair else 128, size=min(count, 1 << 16))
    source = np.tile(values.astype(pair[0]), count // len(values))
    output = np.empty(count, pair[1])
    calls: dict[str, Call] = {OURS: lambda: stridepack.copy(output, source, threads=1)}
    if peer == "NumPy":
        calls[peer] = lambda: np.copyto(output, source, casting="unsafe")
    else:
        to, origin = (
            tensor(a) if a.dtype == BF16 else torch.from_numpy(a) for a in (output, source)
        )
        calls[peer] = lambda: to.copy_(origin)
    for name, call in calls.items():
        output.view(np.uint8).fill(255)
        call()
        if not np.array_equal(output[-len(values) :], values):
            raise SystemExit(f"{label(pair)}: the result of {name} is wrong")
    times = fastest(calls)
    return times[peer] / times[OURS]


def table(title: str, pattern: str) -> str:
    peer, pairs = SETS[title]
    rows = []
    for wider_bytes in SIZES:
        ratios = {
            label(pair): speed_up(peer, pair, wider_bytes)
            for pair in pairs
            if re.search(pattern, f"{title}/{size(wider_bytes)}/{label(pair)}")
        }
        if not ratios:
            continue
        lowest = sorted(ratios, key=ratios.__getitem__)[:LOWEST]
        rows.append(
            [
                size(wider_bytes),
                mean(list(ratios.values())),
                f"{sum(ratio < 0.9 for ratio in ratios.values())} of {len(ratios)}",
                ", ".join(f"{name} {figure(ratios[name])}" for name in lowest),
            ]
        )
    return format_table([title, "mean", "under 0.9", "lowest"], rows) if rows else ""


if __name__ == "__main__":
    torch.set_num_threads(1)
    run_group(
        "casts", lambda pattern: (table(title, pattern) for title in SETS), versions(np, torch)
    )
