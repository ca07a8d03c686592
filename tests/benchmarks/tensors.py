#!/usr/bin/env python3
"""Races the Python package against NumPy and PyTorch, on one thread, into existing outputs."""

import re
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median
from typing import Any

import ml_dtypes
import numpy as np
import torch
from command import run_group, versions
from numpy.typing import DTypeLike, NDArray

import stridepack

from document import format_table
from tables import duration, figure, mean

Array = NDArray[Any]
Call = Callable[[], object]

TURNS = 11
TURN_NS = 2e6
PLAIN, OURS = "plain copy", "stridepack"
PEERS = ("NumPy", "PyTorch")

F16, F32, F64, U8 = np.float16, np.float32, np.float64, np.uint8
BF16, E4M3 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn
RANDOM = np.random.default_rng(0)


@dataclass
class Case:
    """Each call writes the same values to `output`. PyTorch has none for negative strides."""

    name: str
    output: Array
    read_bytes: int
    calls: dict[str, Call]


def filled(dtype: DTypeLike, *shape: int) -> Array:
    """Values that every type here holds without overflow."""
    values = RANDOM.random(shape, F32) * 200
    return values.astype(dtype)


def tensor(array: Array) -> torch.Tensor:
    """PyTorch takes no ml_dtypes array, so the bits go by way of integers."""
    bits = torch.from_numpy(array.view(f"i{array.itemsize}"))
    return bits.view(getattr(torch, array.dtype.name))


def copying(name: str, source: Array, to: DTypeLike | None = None) -> Case:
    return copying_into(name, source, np.zeros(source.shape, to or source.dtype))


def copying_into(name: str, source: Array, output: Array) -> Case:
    def assign() -> None:
        output[...] = source

    calls: dict[str, Call] = {
        "NumPy": assign,
        OURS: lambda: stridepack.copy(output, source, threads=1),
    }
    if min(source.strides) >= 0:
        to, origin = tensor(output), tensor(source)
        calls["PyTorch"] = lambda: to.copy_(origin)
    return Case(name, output, source.nbytes, calls)


def copying_tensors(name: str, source: Array, output: Array) -> Case:
    to, origin = tensor(output), tensor(source)
    calls: dict[str, Call] = {
        "PyTorch": lambda: to.copy_(origin),
        OURS: lambda: stridepack.copy(to, origin, threads=1),
    }
    return Case(f"{name}, of tensors", output, source.nbytes, calls)


def gathering(name: str, source: Array, axis: int, count: int) -> Case:
    indices = RANDOM.integers(source.shape[axis], size=count)
    output = np.take(source, indices, axis)
    to, origin, listed = tensor(output), tensor(source), tensor(indices)
    calls: dict[str, Call] = {
        # The default mode goes through a temporary.
        "NumPy": lambda: np.take(source, indices, axis, output, mode="clip"),
        "PyTorch": lambda: torch.index_select(origin, axis, listed, out=to),
        OURS: lambda: stridepack.gather(output, source, indices, axis=axis, threads=1),
    }
    return Case(name, output, output.nbytes, calls)


def scattering(name: str, source: Array, length: int) -> Case:
    indices = RANDOM.permutation(length)[: len(source)]
    output = np.zeros((length, *source.shape[1:]), source.dtype)
    to, origin, listed = tensor(output), tensor(source), tensor(indices)

    def assign() -> None:
        output[indices] = source

    calls: dict[str, Call] = {
        "NumPy": assign,
        "PyTorch": lambda: to.index_copy_(0, listed, origin),
        OURS: lambda: stridepack.scatter(output, source, indices, threads=1),
    }
    return Case(name, output, source.nbytes, calls)


def masking(name: str, source: Array, mask: Array) -> Case:
    output = np.zeros_like(source)
    to, origin, flags = tensor(output), tensor(source), tensor(mask)
    calls: dict[str, Call] = {
        "NumPy": lambda: np.copyto(output, source, where=mask),
        "PyTorch": lambda: torch.where(flags, origin, to, out=to),
        OURS: lambda: stridepack.copy(output, source, where=mask, threads=1),
    }
    return Case(name, output, source.nbytes, calls)


def standard() -> Iterator[Case]:
    yield copying("transpose 4096² f32", filled(F32, 4096, 4096).T)
    yield copying("transpose 4096² bf16", filled(BF16, 4096, 4096).T)
    yield copying("transpose 4096² u8", filled(U8, 4096, 4096).T)
    yield copying("NCHW→NHWC f32", filled(F32, 32, 64, 56, 56).transpose(0, 2, 3, 1))
    yield copying("NHWC→NCHW f32", filled(F32, 32, 56, 56, 64).transpose(0, 3, 1, 2))
    yield copying("HWC→CHW u8", filled(U8, 2160, 3840, 3).transpose(2, 0, 1))
    yield copying("CHW→HWC u8", filled(U8, 3, 2160, 3840).transpose(1, 2, 0))
    yield copying("RGB→BGR u8", filled(U8, 2160, 3840, 3)[..., ::-1])
    yield copying("KV-cache slice bf16", filled(BF16, 4, 32, 2048, 128)[:, :, :1024])
    yield copying("[::2, ::2] f32", filled(F32, 4096, 4096)[::2, ::2])
    yield copying("f32→bf16", filled(F32, 4096, 4096), BF16)
    yield copying("transpose, f32→bf16", filled(F32, 4096, 4096).T, BF16)
    yield copying("transpose, f32→e4m3fn", filled(F32, 4096, 4096).T, E4M3)
    yield copying("e4m3fn→f32", filled(E4M3, 4096, 4096), F32)


def varied() -> Iterator[Case]:
    yield copying("transpose 3001×1777 f64", filled(F64, 3001, 1777).T)
    yield copying("transpose 300×500 f32", filled(F32, 300, 500).T)
    yield copying("transpose 11008×1365, bf16→f32", filled(BF16, 11008, 1365).T, F32)
    yield copying("heads to batch f16", filled(F16, 8, 1000, 12, 64).transpose(0, 2, 1, 3))
    yield copying("reverse 5 axes f32", filled(F32, 20, 21, 22, 23, 24).T)
    yield copying("HWC→CHW, u8→f32", filled(U8, 1080, 1920, 3).transpose(2, 0, 1), F32)
    yield copying("column shard, f32→bf16", filled(F32, 5120, 5120)[:, 640:1280], BF16)
    yield copying("f64→f32", filled(F64, 3000, 1000), F32)
    yield copying("f32→f16 in the cache", filled(F32, 100, 300), F16)
    yield copying("i64→i32", filled(np.int64, 2000, 1000), np.int32)
    yield copying("broadcast row f32", np.broadcast_to(filled(F32, 777), (5000, 777)))
    window = np.zeros((3000, 3000), F32)[100:2100, 50:2050]
    yield copying_into("window to window f32", filled(F32, 2500, 2500)[:2000, 500:], window)
    yield copying_into("transpose into a window f32", filled(F32, 2000, 2100)[:, :2000].T, window)
    yield gathering("gather rows f32", filled(F32, 30522, 384), 0, 8192)
    yield gathering("gather columns f32", filled(F32, 2000, 2000), 1, 700)
    yield gathering("gather elements f64", filled(F64, 1_000_000), 0, 1_000_000)
    yield scattering("scatter rows f32", filled(F32, 8192, 384), 30522)
    yield scattering("scatter elements f64", filled(F64, 1_000_000), 1_000_000)
    yield masking("random mask f32", filled(F32, 2000, 2000), filled(F32, 2000, 2000) < 100)
    yield masking("triangle mask f32", filled(F32, 2000, 2000), np.tri(2000, dtype=bool))
    yield copying("transpose 8×8 f32", filled(F32, 8, 8).T)


def small() -> Iterator[Case]:
    grid = np.zeros((130, 130))
    copies: list[tuple[str, Array, Array]] = [
        ("transpose 8×8 f32", filled(F32, 8, 8).T, np.zeros((8, 8), F32)),
        ("a token into a KV cache f16", filled(F16, 32, 128), np.zeros((32, 512, 128), F16)[:, 7]),
        ("a halo column f64", filled(F64, 130), grid[:, 0]),
        ("64 bytes", filled(F32, 16), np.zeros(16, F32)),
    ]
    for name, source, output in copies:
        yield copying_into(name, source, output)
        yield copying_tensors(name, source, output)
    yield copying("16 numbers, f64→f32", filled(F64, 16), F32)
    yield gathering("gather 16 elements f64", filled(F64, 1000), 0, 16)
    yield scattering("scatter 16 elements f64", filled(F64, 16), 1000)


SETS = (standard, varied, small)


def verify(case: Case) -> None:
    results = set()
    for call in case.calls.values():
        case.output[...] = 0
        call()
        results.add(case.output.tobytes())
    if len(results) != 1:
        raise SystemExit(f"{case.name}: the results differ")


def race(case: Case) -> dict[str, float]:
    """The nanoseconds of each contestant's call, timed in turns."""

    def timed(call: Call, repeats: int) -> float:
        start = time.perf_counter_ns()
        for _ in range(repeats):
            call()
        return (time.perf_counter_ns() - start) / repeats

    source, output = np.ones(case.read_bytes, U8), np.ones(case.read_bytes, U8)
    calls = {PLAIN: lambda: np.copyto(output, source), **case.calls}
    repeats = {name: int(TURN_NS / timed(call, 2)) + 1 for name, call in calls.items()}
    turns = [{name: timed(calls[name], repeats[name]) for name in calls} for _ in range(TURNS)]
    return {name: median(turn[name] for turn in turns) for name in calls}


def table(title: str, cases: Iterator[Case], pattern: str) -> str:
    columns = (PLAIN, *PEERS, OURS)
    rows, speed_ups = [], []
    for case in cases:
        if not re.search(pattern, f"{title}/{case.name}"):
            continue
        verify(case)
        times = race(case)
        speed_ups.append(min(times[peer] for peer in PEERS if peer in times) / times[OURS])
        cells = (duration(times[name]) if name in times else "none" for name in columns)
        rows.append([case.name, *cells, figure(speed_ups[-1])])
    total = ["**geometric mean**", *("" for _ in columns), mean(speed_ups)]
    return format_table([title, *columns, "speed-up"], [*rows, total]) if rows else ""


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
    run_group(
        "tensors",
        lambda pattern: (table(cases.__name__, cases(), pattern) for cases in SETS),
        versions(np, ml_dtypes, torch),
    )
