#!/usr/bin/env python3
"""Races the Python package's files against safetensors and NumPy, with everyone's defaults."""

import io
import os
import pickle
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
import safetensors.torch
import torch
from command import run_group, versions
from huggingface_hub import hf_hub_download

import stridepack

from document import format_table
from tables import duration, figure, mean

Call = Callable[[], Any]

TURNS = 7
# PyTorch's threads spin for a while after their work.
REST_SECONDS = 0.02
EMBEDDING = "transformer.wte.weight"
RANDOM = np.random.default_rng(0)


@dataclass
class Case:
    """The calls give equal values, or write files of equal values into the empty `folder`."""

    name: str
    ours: Call
    peers: list[Call]
    folder: Path | None = None

    def timed(self, call: Call) -> tuple[int, Any]:
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir()
            os.sync()
        time.sleep(REST_SECONDS)
        start = time.perf_counter_ns()
        result = call()
        return time.perf_counter_ns() - start, result

    def values(self, call: Call) -> object:
        result = self.timed(call)[1]
        if self.folder:
            result = {path.name: stridepack.load(path) for path in self.folder.iterdir()}
        return comparable(result)


def comparable(result: Any) -> object:
    if isinstance(result, dict):
        return {name: comparable(value) for name, value in result.items()}
    if isinstance(result, list):
        return [comparable(value) for value in result]
    return hash(result if isinstance(result, bytes) else stridepack.View(result).tobytes())


def opened(path: Path, framework: str) -> Any:
    safe_open: Any = safetensors.safe_open
    return safe_open(path, framework)


def summed(tensors: dict[str, Any]) -> dict[str, Any]:
    return {name: tensor.sum() for name, tensor in tensors.items()}


def sync(path: Path) -> None:
    """As stridepack does: the file, and then its folder."""
    for each in (path, path.parent):
        os.fsync(descriptor := os.open(each, os.O_RDONLY))
        os.close(descriptor)


def saving(name: str, files: dict[Path, Any], durable: bool) -> Case:
    def ours() -> None:
        for path, tensors in files.items():
            stridepack.save(path, tensors, durable=durable)

    def peer() -> None:
        for path, tensors in files.items():
            if isinstance(tensors, dict):
                safetensors.numpy.save_file(tensors, path)
            else:
                np.save(path, tensors)
            if durable:
                sync(path)

    return Case(
        f"{name}, {'' if durable else 'not '}durable", ours, [peer], next(iter(files)).parent
    )


def slicing(name: str, path: Path, tensor: str, index: Any) -> Case:
    peers: list[Call] = [lambda: opened(path, "pt").get_tensor(tensor)[index].contiguous()]
    if all(isinstance(item, slice) for item in index):
        peers.append(lambda: opened(path, "np").get_slice(tensor)[index])
    return Case(name, lambda: stridepack.open(path)[tensor][index].read(), peers)


def standard(model: Path, scratch: Path) -> Iterator[Case]:
    tensors = stridepack.load(model)
    arrays = {scratch / "out" / f"{i}.npy": RANDOM.random((32, 32)) for i in range(200)}
    for durable in (True, False):
        yield saving("save distilgpt2", {scratch / "out" / "m.safetensors": tensors}, durable)
        yield saving("save 200 small .npy", arrays, durable)
    yield Case(
        "map into PyTorch, and sum",
        lambda: summed(stridepack.load(model, "torch", mmap=True)),
        [lambda: summed(safetensors.torch.load_file(model))],
    )
    yield slicing("a quarter of the columns", model, EMBEDDING, np.s_[:, :192])
    yield slicing("2,000 random rows", model, EMBEDDING, (RANDOM.integers(50257, size=2000),))
    small = scratch / "small.safetensors"
    stridepack.save(small, {f"layer.{i}": RANDOM.random((16, 16), "f4") for i in range(5000)})
    yield Case(
        "load 5,000 small tensors",
        lambda: stridepack.load(small),
        [lambda: safetensors.numpy.load_file(small)],
    )
    half = tensors[EMBEDDING][:, :384]
    yield Case(
        "tobytes of half of each row", lambda: stridepack.View(half).tobytes(), [half.tobytes]
    )


def varied(model: Path, scratch: Path) -> Iterator[Case]:
    yield Case(
        "load into NumPy",
        lambda: stridepack.load(model),
        [lambda: safetensors.numpy.load_file(model)],
    )
    yield Case(
        "load into PyTorch's own memory",
        lambda: stridepack.load(model, "torch"),
        [lambda: {name: x.clone() for name, x in safetensors.torch.load_file(model).items()}],
    )
    mixed = scratch / "mixed.safetensors"
    lengths = RANDOM.integers(1, 300, (3000, 2))
    stridepack.save(mixed, {f"e.{i}": np.full(shape, i, "f2") for i, shape in enumerate(lengths)})
    yield Case(
        "3,000 mixed tensors into PyTorch",
        lambda: stridepack.load(mixed, "torch"),
        [lambda: {name: x.clone() for name, x in safetensors.torch.load_file(mixed).items()}],
    )
    yield Case(
        "the same, mapped",
        lambda: stridepack.load(mixed, "torch", mmap=True),
        [lambda: safetensors.torch.load_file(mixed)],
    )
    data = mixed.read_bytes()
    yield Case(
        "the same, from bytes",
        lambda: stridepack.loads(data),
        [lambda: safetensors.numpy.load(data)],
    )
    yield slicing("16 columns", model, EMBEDDING, np.s_[:, 100:116])
    yield slicing("100 listed columns", model, EMBEDDING, np.s_[:, RANDOM.integers(768, size=100)])
    yield slicing(
        "a mask of a third of the rows", model, EMBEDDING, (RANDOM.random(50257) < 1 / 3,)
    )

    def one_by_one(stored: Any, read: Callable[[Any], object]) -> list[object]:
        return [read(stored[row]) for row in range(0, 50000, 25)]

    yield Case(
        "2,000 rows, one by one",
        lambda: one_by_one(stridepack.open(model)[EMBEDDING], stridepack.StoredTensor.read),
        [lambda: one_by_one(opened(model, "np").get_slice(EMBEDDING), lambda row: row)],
    )
    np.save(table := scratch / "table.npy", array := RANDOM.random((1_000_000, 12)))
    rows = RANDOM.integers(len(array), size=20_000)
    yield Case(
        "20,000 short rows of .npy",
        lambda: stridepack.open(table)["array"][rows].read(),
        [lambda: np.load(table, "r")[rows]],
    )
    contents = table.read_bytes()
    yield Case(
        ".npy from a file object",
        lambda: stridepack.load(io.BytesIO(contents)),
        [lambda: np.load(io.BytesIO(contents))],
    )
    np.save(tiny := scratch / "tiny.npy", array[:10])
    yield Case("load a small .npy", lambda: stridepack.load(tiny), [lambda: np.load(tiny)])
    yield Case(
        "pickle every other column, and back",
        lambda: pickle.loads(pickle.dumps(stridepack.View(array[:, ::2]), 5)),
        [lambda: pickle.loads(pickle.dumps(array[:, ::2], 5))],
    )


def table(title: str, cases: Iterator[Case], pattern: str) -> str:
    rows, speed_ups = [], []
    for case in cases:
        if not re.search(pattern, f"{title}/{case.name}"):
            continue
        expected = case.values(case.ours)
        if any(case.values(peer) != expected for peer in case.peers):
            raise SystemExit(f"{case.name}: the results differ")
        turns = [[case.timed(call)[0] for call in (case.ours, *case.peers)] for _ in range(TURNS)]
        ours, *peers = map(median, zip(*turns, strict=True))
        speed_ups.append(min(peers) / ours)
        rows.append([case.name, duration(min(peers)), duration(ours), figure(speed_ups[-1])])
    total = ["**geometric mean**", "", "", mean(speed_ups)]
    return format_table([title, "peer", "stridepack", "speed-up"], [*rows, total]) if rows else ""


def tables(pattern: str) -> list[str]:
    model = Path(hf_hub_download("distilbert/distilgpt2", "model.safetensors"))
    with tempfile.TemporaryDirectory() as scratch:
        return [
            table(cases.__name__, cases(model, Path(scratch)), pattern)
            for cases in (standard, varied)
        ]


if __name__ == "__main__":
    run_group("checkpoints", tables, versions(np, safetensors, torch))
