#!/usr/bin/env python3
"""Races the Python package against NumPy and PyTorch in 64 everyday copies, on one thread."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from command import run_group, versions

import stridepack

from casts import fastest
from document import format_table
from tables import duration, figure, mean, size
from tensors import BF16, F32, F64, OURS, PEERS, RANDOM, U8, Array, Call, filled, race, tensor
from tensors import Case as Race

# A dtype and then a shape, or a function that makes the array.
Recipe = tuple[Any, ...] | Callable[[], Array]

NP, PT = PEERS
SAME = "as in NumPy"
LARGE = 16 << 20
PERIOD = 1_000_003

F16, I16, U16, I32, I64, C64 = np.float16, np.int16, np.uint16, np.int32, np.int64, np.complex64
TRADE = np.dtype([("time", I64), ("price", F64), ("volume", I32), ("venue", I32)])
POINT = np.dtype([("xyz", F32, 3), ("intensity", F32), ("ring", U16)])


@dataclass
class Case:
    """Each line leaves its result in `out`. stridepack gets the arrays or tensors of `home`."""

    name: str
    home: str
    arrays: dict[str, Recipe]
    lines: tuple[str, str, str | None]  # stridepack's, NumPy's and PyTorch's.
    written: str = "out"


def make(recipe: Recipe) -> Array:
    """Random values repeat with a prime period, since drawing them all would be slow."""
    if callable(recipe):
        return recipe()
    dtype, *shape = recipe
    return np.resize(filled(dtype, min(PERIOD, math.prod(shape))), shape)


def draws(count: int, limit: int) -> Recipe:
    return lambda: RANDOM.integers(limit, size=count)


def distinct(count: int, limit: int) -> Recipe:
    return lambda: RANDOM.permutation(limit)[:count]


def chance(share: float, *shape: int) -> Recipe:
    return lambda: RANDOM.random(shape, F32) < share


def disc(side: int) -> Recipe:
    return lambda: np.hypot(*np.indices((side, side)) - side / 2)[..., None] < side / 2


def new(
    name: str, home: str, a: Recipe, view: str = "a", pt: str | None = SAME, to: str = ""
) -> Case:
    """A new array in C order. `pt` is the view in PyTorch, and `to` the dtype of a cast."""
    pt = view if pt == SAME else pt
    if to:
        module = "torch" if home == PT else "np"
        ours = f"contiguous({pt if home == PT else view}, {module}.{to}, threads=1)"
        order = "" if view == "a" else ", order='C'"
        numpy = f"{view}.astype(np.{to}{order})"
        order = "" if view == "a" else ", memory_format=torch.contiguous_format"
        method = f"to(torch.{to}{order})"
    else:
        ours, numpy = f"contiguous({pt if home == PT else view}, threads=1)", f"{view}.copy()"
        method = "clone()" if view == "a" else "contiguous()"
    theirs = pt and f"out = {pt}.{method}"
    return Case(name, home, {"a": a}, (f"out = stridepack.{ours}", f"out = {numpy}", theirs))


def into(
    name: str,
    home: str,
    out: Recipe,
    a: Recipe,
    index: str = "",
    view: str = "a",
    pt: str | None = SAME,
) -> Case:
    """`out[index] = view`."""
    pt = view if pt == SAME else pt
    part = f"out[{index}]" if index else "out"
    ours = f"stridepack.copy({part}, {pt if home == PT else view}, threads=1)"
    theirs = pt and (f"{part} = {pt}" if index else f"out.copy_({pt})")
    lines = (ours, f"out[{index or '...'}] = {view}", theirs)
    return Case(name, home, {"out": out, "a": a}, lines, part)


def flip(name: str, a: Recipe, axis: int) -> Case:
    """Of arrays only, since a tensor has no negative strides."""
    view = f"a[{':, ' * axis}::-1]"
    lines = (f"out = stridepack.contiguous({view}, threads=1)", f"out = {view}.copy()")
    return Case(name, NP, {"a": a}, (*lines, f"out = a.flip({axis})"))


def spread(name: str, home: str, out: tuple[Any, ...], a: Recipe) -> Case:
    """The peers broadcast by themselves."""
    view = f"a.expand{out[1:]}" if home == PT else f"np.broadcast_to(a, {out[1:]})"
    lines = (f"stridepack.copy(out, {view}, threads=1)", "out[...] = a", "out.copy_(a)")
    return Case(name, home, {"out": out, "a": a}, lines)


def join(name: str, home: str, out: Recipe, a: tuple[Any, ...], b: Recipe, axis: int) -> Case:
    lead, cut = ":, " * axis, a[1 + axis]
    parts = (f"out[{lead}:{cut}], a", f"out[{lead}{cut}:], b")
    ours = "; ".join(f"stridepack.copy({part}, threads=1)" for part in parts)
    peers = (f"np.concatenate((a, b), {axis}, out=out)", f"torch.cat((a, b), {axis}, out=out)")
    return Case(name, home, {"out": out, "a": a, "b": b}, (ours, *peers))


def take(name: str, home: str, a: Recipe, i: Recipe, shape: tuple[int, ...], axis: int = 0) -> Case:
    """A new array of `shape`, which stridepack's caller has to allocate."""
    empty = f"a.new_empty({shape})" if home == PT else f"np.empty({shape}, a.dtype)"
    ours = f"out = {empty}; stridepack.gather(out, a, i, {axis}, threads=1)"
    lines = (ours, f"out = a.take(i, {axis})", f"out = a.index_select({axis}, i)")
    return Case(name, home, {"a": a, "i": i}, lines)


def put(name: str, home: str, out: Recipe, a: Recipe, i: Recipe) -> Case:
    ours = "stridepack.scatter(out, a, i, threads=1)"
    lines = (ours, "out[i] = a", "out.index_copy_(0, i, a)")
    return Case(name, home, {"out": out, "a": a, "i": i}, lines, "a")


def masked(name: str, home: str, a: Recipe, mask: Recipe) -> Case:
    peers = ("np.copyto(out, a, where=mask)", "torch.where(mask, a, out, out=out)")
    ours = "stridepack.copy(out, a, where=mask, threads=1)"
    return Case(name, home, {"out": a, "a": a, "mask": mask}, (ours, *peers))


# By size, each about 1.27 times the last.
# fmt: off
CASES = [
    new("4×4 matrix, transposed for OpenGL", NP, (F32, 4, 4), "a.T"),
    into("rotation into a pose matrix", NP, (F64, 4, 4), (F64, 3, 3), ":3, :3"),
    into("observation into a replay buffer, f64→f32", NP, (F32, 10000, 27), (F64, 27), "512"),
    new("last token of each sequence", PT, (I64, 16, 128), "a[:, -1]"),
    new("snapshot of a solver's state", NP, (F64, 21)),
    into("prompt into a padded batch", PT, (I64, 8, 64), (I64, 27), "3, :27"),
    new("x and y of 34 keypoints", PT, (F32, 34, 3), "a[:, :2]"),
    take("labels of a minibatch", PT, (I64, 50000), distinct(48, 50000), (48,)),
    flip("filter taps, reversed", (F64, 55), 0),
    spread("default box for 36 anchors", PT, (F32, 36, 4), (F32, 4)),
    new("price field of 90 trades", NP, (TRADE, 90), "a['price']", None),
    into("periodic boundary column", NP, (F64, 114, 114), (F64, 114, 114), ":, 0", "a[:, -2]"),
    new("10 ms of audio, i16→f32", NP, (I16, 320), to="float32"),
    new("boxes of 100 detections", PT, (F32, 100, 6), "a[:, :4]"),
    into("left channel into a stereo block", NP, (F32, 480, 2), (F32, 480), ":, 0"),
    masked("missing readings, filled in", NP, (F64, 300), chance(0.1, 300)),
    new("one digit, u8→f32", PT, (U8, 28, 28), to="float32"),
    new("token ids, u16→i64", NP, (U16, 100000), "a[7000:7512]", to="int64"),
    put("updates to a state vector", NP, (F64, 10000), (F64, 640), distinct(640, 10000)),
    into("one token into a KV cache", PT, (F16, 1, 24, 1024, 128), (F16, 1, 24, 128), ":, :, 300"),
    into("audio block into a ring buffer", NP, (F32, 48000, 2), (F32, 1024, 2), "4096:5120"),
    new("column of a table", NP, (F64, 1300, 12), "a[:, 3]"),
    new("64×64 crop of a photo", NP, (U8, 480, 640, 3), "a[100:164, 200:264]"),
    join("states and actions, concatenated", PT, (F32, 192, 23), (F32, 192, 17), (F32, 192, 6), 1),
    new("every tenth sample of a series", NP, (F64, 27000), "a[::10]"),
    flip("96×96 image, mirrored", (U8, 96, 96, 3), 1),
    new("face of a 3-D grid, for a halo", NP, (F64, 66, 66, 66), "a[:, :, 1]"),
    new("class token of each image", PT, (F32, 14, 197, 768), "a[:, 0]"),
    take("column in sorted order", NP, (F64, 7000), distinct(7000, 7000), (7000,)),
    new("stereo audio, deinterleaved", NP, (F32, 8820, 2), "a.T"),
    into("grid into its padded copy", NP, (F64, 108, 108), (F64, 106, 106), "1:-1, 1:-1"),
    new("logits of the last token, bf16→f32", PT, (BF16, 1, 64, 32000), "a[:, -1]", to="float32"),
    flip("224×224 image, BGR→RGB", (U8, 224, 224, 3), 2),
    masked("round sprite over a background", NP, (U8, 256, 256, 3), disc(256)),
    new("mel spectrogram, transposed", PT, (F32, 80, 750), "a.T"),
    new("green channel of a VGA frame", NP, (U8, 480, 640, 3), "a[..., 1]"),
    take("minibatch of 128 digits", NP, (F32, 10000, 784), distinct(128, 10000), (128, 784)),
    new("real part of a spectrogram", NP, (C64, 513, 240), "a.real"),
    new("image, HWC u8→CHW f32", PT, (U8, 224, 224, 3), "a.transpose(2, 0, 1)",
        "a.permute(2, 0, 1)", "float32"),
    new("attention heads, merged", PT, (F32, 2, 12, 128, 64), "a.transpose(0, 2, 1, 3)",
        "a.transpose(1, 2)"),
    new("FITS image, from big-endian", NP, (">f4", 512, 512), pt=None, to="float32"),
    new("xyz field of a lidar sweep", NP, (POINT, 110000), "a['xyz']", None),
    new("1080p frame, every second pixel", NP, (U8, 1080, 1920, 3), "a[::2, ::2]"),
    put("rows into an embedding table", PT, (F32, 50000, 128), (F32, 4096, 128),
        distinct(4096, 50000)),
    new("720p frame, RGBA→RGB", NP, (U8, 720, 1280, 4), "a[..., :3]"),
    take("embeddings of 1,024 tokens", PT, (F32, 30522, 768), draws(1024, 30522), (1024, 768)),
    take("5 of a table's 20 columns", NP, (F64, 110000, 20), distinct(5, 20), (110000, 5), 1),
    spread("background colour over a canvas", NP, (U8, 1080, 1920, 3), (U8, 3)),
    new("queries of a fused projection", PT, (F16, 4, 1024, 2304), "a[..., :768]"),
    into("time step of a field, kept", NP, (F64, 104, 104, 104), (F64, 104, 104, 104)),
    new("data frame's columns to rows, f64→f32", NP, (F64, 30, 100000), "a.T", to="float32"),
    masked("cells of a field under a mask", NP, (F32, 1920, 1920), chance(0.5, 1920, 1920)),
    new("image batch, NHWC→NCHW", PT, (F32, 32, 224, 224, 3), "a.transpose(0, 3, 1, 2)",
        "a.permute(0, 3, 1, 2)"),
    flip("4K frame, upside down", (U8, 2160, 3840, 3), 0),
    into("master weights, f32→bf16", PT, (BF16, 4096, 4096), (F32, 4096, 4096)),
    new("12-megapixel photo, turned a quarter", NP, (U8, 3024, 4032, 3), "np.rot90(a)",
        "a.rot90()"),
    join("skip connection, concatenated", PT, (F32, 6, 128, 128, 128), (F32, 6, 64, 128, 128),
         (F32, 6, 64, 128, 128), 1),
    new("CT volume, axes reversed", NP, (I16, 120, 512, 512), "a.T", "a.permute(2, 1, 0)"),
    take("training set, shuffled", NP, (F32, 200000, 100), distinct(200000, 200000), (200000, 100)),
    new("MLP weight, transposed", PT, (BF16, 11008, 4096), "a.T"),
    into("matrix into a larger one", NP, (F64, 4500, 4500), (F64, 4000, 4000), ":4000, :4000"),
    new("feature matrix, f64→f32", NP, (F64, 320000, 128), to="float32"),
    new("image set, u8→f32", NP, (U8, 17000, 32, 32, 3), to="float32"),
    new("checkpoint's tensor, cloned", PT, (F32, 8192, 8192)),
]
# fmt: on


def compiled(line: str, operands: dict[str, Any]) -> Call:
    """A function of that line alone, so that no contestant pays for a wrapper."""
    scope = {"np": np, "torch": torch, "stridepack": stridepack, **operands}
    exec(f"def call():\n    {line}\n    return out", scope)
    call: Call = scope["call"]
    return call


def contestants(case: Case, arrays: dict[str, Array]) -> dict[str, Call]:
    """All work on the same memory."""
    ours, numpy, pytorch = case.lines
    operands: dict[str, dict[str, Any]] = {NP: arrays}
    calls = {NP: compiled(numpy, arrays)}
    if pytorch:
        operands[PT] = {name: tensor(array) for name, array in arrays.items()}
        calls[PT] = compiled(pytorch, operands[PT])
    return {**calls, OURS: compiled(ours, operands[case.home])}


def as_array(result: object) -> Array:
    if isinstance(result, torch.Tensor) and result.dtype == torch.bfloat16:
        return np.asarray(result.view(torch.int16).numpy().view(BF16))
    return np.asarray(result)


def verify(case: Case, arrays: dict[str, Array], calls: dict[str, Call]) -> int:
    """Returns the size of what the case writes, in bytes."""
    expected = None
    for name, call in calls.items():
        if "out" in arrays:
            arrays["out"][...] = 0
        out = as_array(call())
        if any(np.may_share_memory(out, arrays[key]) for key in arrays.keys() - {"out"}):
            raise SystemExit(f"{case.name}: {name} made no copy")
        found = (out.dtype, out.shape, out.flags.c_contiguous, out.tobytes())
        expected = expected or found
        if found != expected:
            raise SystemExit(f"{case.name}: the results of {name} and {NP} differ")
    return int(eval(case.written, {**arrays, "out": out}).nbytes)


def measure(case: Case) -> tuple[float, float, list[str]]:
    """The speed-ups over the best peer and over the library of the arrays, and the row."""
    arrays = {name: make(recipe) for name, recipe in case.arrays.items()}
    calls = contestants(case, arrays)
    written = verify(case, arrays, calls)
    # The race's plain copy is not reported here, so it gets no bytes.
    times = race(Race(case.name, np.empty(0), 0, calls)) if written < LARGE else fastest(calls)
    peer = min((name for name in PEERS if name in times), key=times.__getitem__)
    speed_up = times[peer] / times[OURS]
    cells = [size(written), duration(times[OURS]), f"{duration(times[peer])} ({peer})"]
    over_home = times[case.home] / times[OURS]
    return speed_up, over_home, [label(case), *cells, figure(speed_up), figure(over_home)]


def label(case: Case) -> str:
    return f"{case.name} (tensor)" if case.home == PT else case.name


def tables(pattern: str) -> list[str]:
    cases = [case for case in CASES if re.search(pattern, label(case))]
    if not cases:
        return []
    *columns, rows = zip(*map(measure, cases), strict=True)
    totals = [
        ["**geometric mean**", "", "", "", *map(mean, columns)],
        ["**lowest**", "", "", "", *(figure(min(column)) for column in columns)],
    ]
    header = ["case", "size", OURS, "best peer", "speed-up", "own library"]
    return [format_table(header, [*rows, *totals])]


if __name__ == "__main__":
    torch.set_num_threads(1)
    run_group("everyday", tables, versions(np, torch))
