#!/usr/bin/env python3
"""Races the Python package's messages, halos and redistributions against mpi4py, on two ranks."""

import os
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median
from types import EllipsisType
from typing import Any

import mpi4py
import numpy as np
from command import run_group, versions
from mpi4py import MPI
from mpi4py.util.dtlib import from_numpy_dtype
from numpy.typing import DTypeLike, NDArray

import stridepack

from document import format_table
from tables import duration, figure, mean, scaled

Array = NDArray[Any]
Index = int | slice | EllipsisType | tuple[int | slice, ...]
Call = Callable[[], object]

TURNS = 7
TURN_NS = 2e6
COPIES, TYPES, FFT = "ascontiguousarray", "datatypes", "mpi4py-fft"
OURS, REMOTE = "stridepack", "through MPI"
F32, F64, U8 = np.float32, np.float64, np.uint8

comm = MPI.COMM_WORLD
peer = 1 - comm.rank


@dataclass
class Race:
    """Each call fills `output` alike, in so many steps."""

    size_bytes: int
    output: Array
    calls: dict[str, Call]
    steps: int = 1


Cases = Iterator[tuple[str, Callable[[], Race]]]


def filled(dtype: DTypeLike, *shape: int) -> Array:
    return np.resize(np.arange(251).astype(dtype) + comm.rank, shape)


def typed(view: Array) -> list[Any]:
    """The buffer specification of a view, with a datatype that is made once."""
    datatype, axes = from_numpy_dtype(view.dtype), list(zip(view.shape, view.strides, strict=True))
    block = 1
    while axes and axes[-1][1] == block * view.itemsize:
        block *= axes.pop()[0]
    datatype = datatype.Create_contiguous(block)
    for length, stride in reversed(axes):
        datatype = datatype.Create_hvector(length, 1, stride)
    return [MPI.buffer.fromaddress(view.ctypes.data, 0), 1, datatype.Commit()]


def ours(make: Callable[[], Call]) -> dict[str, Call]:
    """With shared memory, and without it, as between machines."""
    calls = {}
    for name, limit in (REMOTE, "0"), (OURS, ""):
        os.environ["STRIDEPACK_MAX_SHARED_BYTES"] = limit
        calls[name] = make()
        calls[name]()
    return calls


def ping_pong(view: Array, out: Array | None = None) -> Race:
    out = np.empty(view.shape, view.dtype) if out is None else out
    dense = out if out.flags.c_contiguous else np.empty(out.shape, out.dtype)
    sent, received = typed(view), typed(out)

    def in_turn(send: Call, receive: Call) -> Call:
        first, second = (receive, send) if comm.rank else (send, receive)
        return lambda: (first(), second())

    def receive_copy() -> None:
        comm.Recv(dense, peer)
        if dense is not out:
            out[...] = dense

    def make() -> Call:
        own = comm.Dup()
        return in_turn(
            lambda: stridepack.send(own, view, peer), lambda: stridepack.recv(own, peer, 0, out=out)
        )

    calls = {
        COPIES: in_turn(lambda: comm.Send(np.ascontiguousarray(view), peer), receive_copy),
        TYPES: in_turn(lambda: comm.Send(sent, peer), lambda: comm.Recv(received, peer)),
    }
    return Race(view.nbytes, out, calls | ours(make), steps=2)


def part(dtype: DTypeLike, shape: tuple[int, ...], index: Index, into_part: bool = False) -> Race:
    return ping_pong(
        filled(dtype, *shape)[index], filled(dtype, *shape)[index] if into_part else None
    )


def permuted(dtype: DTypeLike, shape: tuple[int, ...], *axes: int) -> Race:
    return ping_pong(filled(dtype, *shape).transpose(axes or None))


def standard() -> Cases:
    yield "column f64", lambda: part(F64, (256, 256), np.s_[:, 1])
    yield "row f64", lambda: part(F64, (256, 256), np.s_[1])
    yield "column to column f64", lambda: part(F64, (1000, 1000), np.s_[:, 1], True)
    yield "block 64² f64", lambda: part(F64, (256, 256), np.s_[8:72, 8:72])
    yield "x face of 128³ f64", lambda: part(F64, (130,) * 3, np.s_[1:-1, 1:-1, 1], True)
    yield "y face of 128³ f64", lambda: part(F64, (130,) * 3, np.s_[1:-1, 1, 1:-1], True)
    yield "transpose 512² f32", lambda: permuted(F32, (512, 512))
    yield "contiguous 1 MiB", lambda: part(F64, (1 << 17,), ...)
    yield "1080p HWC→CHW u8", lambda: permuted(U8, (1080, 1920, 3), 2, 0, 1)
    yield "[::2, ::2] f32", lambda: part(F32, (4096, 4096), np.s_[::2, ::2])
    yield "transpose 2048² f64", lambda: permuted(F64, (2048, 2048))
    yield "half of each row f32", lambda: part(F32, (16384, 8192), np.s_[:, :4096])


def varied() -> Cases:
    yield "transpose 20×30 f32", lambda: permuted(F32, (30, 20))
    yield "contiguous 3000 B", lambda: part(U8, (3000,), ...)
    yield "contiguous 24 kB", lambda: part(F64, (3000,), ...)
    yield "3 of 7 columns f32", lambda: part(F32, (5000, 7), np.s_[:, 2:5])
    yield "contiguous 160 kB", lambda: part(F32, (200, 200), ...)
    yield "crop 224² RGB u8", lambda: part(U8, (480, 640, 3), np.s_[100:324, 200:424])
    yield "rows reversed f64", lambda: part(F64, (300, 333), np.s_[::-1])
    yield "into a transpose f64", lambda: ping_pong(filled(F64, 700, 900), filled(F64, 900, 700).T)
    yield "heads to batch f32", lambda: permuted(F32, (4, 500, 12, 64), 0, 2, 1, 3)
    yield "NCHW→NHWC f32", lambda: permuted(F32, (16, 48, 57, 57), 0, 2, 3, 1)
    yield "subcube 150³ f64", lambda: part(F64, (200,) * 3, np.s_[25:175, 25:175, 25:175], True)
    yield "contiguous 100 MB", lambda: part(F32, (5000, 5000), ...)


def halo(shape: tuple[int, ...], split: int, fields: int, width: int) -> Race:
    """Periodic, with corners, which the peers get by taking one axis after the other."""
    axes = range(len(shape))
    cart = comm.Create_cart([1 + (axis == split) for axis in axes], [True] * len(shape))
    arrays = filled(F64, fields, *(length + 2 * width for length in shape))
    ways = [
        (-1, np.s_[width : 2 * width], np.s_[-width:]),
        (1, np.s_[-2 * width : -width], np.s_[:width]),
    ]
    moves = [
        (axis == split, array[(*before, cells)], array[(*before, ghosts)])
        for axis in axes
        for before in [[slice(None)] * axis]
        for array in arrays
        for _, cells, ghosts in ways
    ]

    def exchange(prepare: Callable[[Array, Array], Call]) -> Call:
        calls = [
            prepare(cells, ghosts) if remote else partial(ghosts.__setitem__, ..., cells)
            for remote, cells, ghosts in moves
        ]
        return lambda: [call() for call in calls]

    def by_copies(cells: Array, ghosts: Array) -> Call:
        dense = ghosts if ghosts.flags.c_contiguous else np.empty(ghosts.shape)

        def call() -> None:
            cart.Sendrecv(np.ascontiguousarray(cells), peer, 0, dense, peer)
            if dense is not ghosts:
                ghosts[...] = dense

        return call

    def by_types(cells: Array, ghosts: Array) -> Call:
        return partial(cart.Sendrecv, typed(cells), peer, 0, typed(ghosts), peer)

    calls = {COPIES: exchange(by_copies), TYPES: exchange(by_types)}
    calls |= ours(lambda: stridepack.Halo(cart, list(arrays), width).exchange)
    sent_bytes = sum(cells.nbytes for remote, cells, _ in moves if remote)
    return Race(sent_bytes, arrays[(slice(None), *[slice(width)] * len(shape))], calls)


def halos() -> Cases:
    for shape, fields, width in [
        ((128, 128), 1, 1),
        ((512, 512), 2, 2),
        ((2000, 3000), 1, 1),
        ((16, 16, 16), 5, 1),
        ((64, 64, 64), 2, 2),
        ((200, 200, 200), 1, 2),
    ]:
        for split in 0, len(shape) - 1:
            name = f"{fields} of {'×'.join(map(str, shape))}, width {width}, cut on axis {split}"
            yield name, partial(halo, shape, split, fields, width)


def pencils(shape: tuple[int, ...], dtype: DTypeLike, cut: int, then: int) -> Race:
    """Against a transfer that is made once, which `redistribute` does on each call."""
    from mpi4py_fft.pencil import Pencil, Subcomm

    before = Pencil(
        Subcomm(comm, [0 if axis == cut else 1 for axis in range(len(shape))]), shape, then
    )
    after = before.pencil(cut)
    src, dst = filled(dtype, *before.subshape), filled(dtype, *after.subshape)
    calls: dict[str, Call] = {FFT: partial(before.transfer(after, src.dtype).forward, src, dst)}
    calls |= ours(
        lambda: stridepack.Redistribution(comm, dst, after.substart, src, before.substart).run
    )
    return Race(src.nbytes, dst, calls)


def redistributions() -> Cases:
    for shape, dtype, cut, then in [
        ((16, 16, 16), "c16", 0, 1),
        ((64, 64, 64), "c16", 0, 1),
        ((64, 64, 64), "c16", 1, 2),
        ((100, 90, 51), "c8", 0, 2),
        ((1024, 1024), "f8", 0, 1),
        ((256, 256, 256), "f8", 0, 1),
        ((256, 256, 256), "f8", 1, 2),
        ((400, 400, 400), "f8", 0, 1),
    ]:
        name = f"{'×'.join(map(str, shape))} {np.dtype(dtype)}, axis {cut} to {then}"
        yield name, partial(pencils, shape, dtype, cut, then)


def run(name: str, race: Race) -> dict[str, float]:
    """The nanoseconds of each contestant's step, on the slower rank, after a check of the bytes."""

    def timed(call: Call, repeats: int) -> float:
        comm.Barrier()
        start = time.perf_counter_ns()
        for _ in range(repeats):
            call()
        return float(comm.allreduce((time.perf_counter_ns() - start) / repeats, MPI.MAX))

    expected, repeats = race.output.copy(), {}
    for contestant, call in race.calls.items():
        race.output[...] = 0
        first = timed(call, 1)
        if not np.array_equal(race.output, expected):
            raise SystemExit(f"{name}: the results differ")
        repeats[contestant] = int(TURN_NS / (timed(call, 5) if first < TURN_NS else first)) + 1
    turns = [
        {key: timed(call, repeats[key]) for key, call in race.calls.items()} for _ in range(TURNS)
    ]
    return {key: median(turn[key] for turn in turns) / race.steps for key in race.calls}


def table(make_cases: Callable[[], Cases], pattern: str) -> str:
    title, columns, rows, speed_ups = make_cases.__name__, [], [], []
    for name, make in make_cases():
        if not re.search(pattern, f"{title}/{name}"):
            continue
        race = make()
        times = run(name, race)
        remote = times.pop(REMOTE)
        columns, best = list(times), min(times[key] for key in times if key != OURS)
        speed_ups.append((best / times[OURS], best / remote))
        size = scaled(race.size_bytes, 1024, ("B", "KiB", "MiB"))
        rows.append([name, size, *map(duration, times.values()), *map(figure, speed_ups[-1])])
    total = [
        "**geometric mean**",
        "",
        *("" for _ in columns),
        *map(mean, zip(*speed_ups, strict=True)),
    ]
    header = [title, "size", *columns, "speed-up", REMOTE]
    return format_table(header, [*rows, total]) if rows else ""


if __name__ == "__main__":
    if comm.size != 2:
        raise SystemExit("it runs on two ranks")
    vendor, release = MPI.get_vendor()
    run_group(
        "python-mpi",
        lambda pattern: (
            table(each, pattern) for each in (standard, varied, halos, redistributions)
        ),
        f"{vendor} {'.'.join(map(str, release))}, {versions(mpi4py, np)}",
        reports=comm.rank == 0,
    )
