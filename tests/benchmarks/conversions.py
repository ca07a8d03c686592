#!/usr/bin/env python3
"""Races whole conversions of checkpoints against the script that PyTorch's users write."""

import ctypes
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import huggingface_hub
import safetensors
import safetensors.torch
import torch
from checkpoints import TURNS, Call, Case, comparable, sync
from command import run_group, versions

import stridepack

from document import format_table
from tables import duration, figure, mean, size

SHARD_BYTES = 50_000_000


@dataclass
class Conversion:
    """`arrange` gives a view of a tensor of either library."""

    name: str
    source: Path
    dtype: str | None = None
    sharded: bool = False
    arrange: Callable[[Any], Any] = lambda tensor: tensor

    def by_stridepack(self, folder: Path) -> None:
        with stridepack.open(self.source) as old:
            new = {name: self.arrange(x) for name, x in old.items()}
            if self.sharded:
                stridepack.save(folder, new, dtype=self.dtype, max_shard_bytes=SHARD_BYTES)
            else:
                stridepack.save(folder / "model.safetensors", new, dtype=self.dtype)

    def by_pytorch(self, folder: Path) -> None:
        new = {}
        for path in self.source.glob("*.safetensors") if self.source.is_dir() else [self.source]:
            for name, x in safetensors.torch.load_file(path).items():
                casts = self.dtype is not None and x.is_floating_point()
                dtype = getattr(torch, str(self.dtype)) if casts else x.dtype
                view = self.arrange(x)
                new[name] = view.to(dtype, memory_format=torch.contiguous_format).contiguous()
        if self.sharded:
            huggingface_hub.save_torch_state_dict(new, folder, max_shard_size=SHARD_BYTES)
        else:
            safetensors.torch.save_file(new, folder / "model.safetensors")
        for path in folder.iterdir():
            sync(path)


def conversions(scratch: Path) -> Iterator[Conversion]:
    gpt, t5, bert, resnet = (
        Path(huggingface_hub.hf_hub_download(model, "model.safetensors"))
        for model in (
            "distilbert/distilgpt2",
            "google-t5/t5-small",
            "sentence-transformers/all-MiniLM-L6-v2",
            "microsoft/resnet-50",
        )
    )
    shards = scratch / "shards"
    Conversion("", gpt, "bfloat16", sharded=True).by_stridepack(shards)

    yield Conversion("distilgpt2 to bfloat16", gpt, "bfloat16")
    yield Conversion("t5-small to float16", t5, "float16")
    yield Conversion("MiniLM to float8", bert, "float8_e4m3fn")
    yield Conversion("t5-small into shards", t5, sharded=True)
    yield Conversion("t5-small into shards of bfloat16", t5, "bfloat16", sharded=True)
    yield Conversion("bfloat16 shards merged", shards)
    yield Conversion("bfloat16 shards merged as float32", shards, "float32")
    yield Conversion(
        "distilgpt2's matrices transposed, to bfloat16",
        gpt,
        "bfloat16",
        arrange=lambda x: x.T if x.ndim == 2 else x,
    )
    yield Conversion(
        "half of t5-small's columns",
        t5,
        arrange=lambda x: x[:, : x.shape[1] // 2] if x.ndim == 2 else x,
    )
    yield Conversion(
        "ResNet-50 with channels last, to float16",
        resnet,
        "float16",
        arrange=lambda x: x.permute((0, 2, 3, 1)) if x.ndim == 4 else x,
    )


def peak_rise(call: Call) -> int:
    def peak() -> int:
        status = Path("/proc/self/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])

    ctypes.CDLL(None).malloc_trim(0)  # Memory that earlier calls freed would not count.
    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    call()
    return peak() - before


def table(scratch: Path, pattern: str) -> str:
    folder = scratch / "out"
    rows, speed_ups = [], []
    for conversion in conversions(scratch):
        if not re.search(pattern, conversion.name):
            continue
        calls = [partial(way, folder) for way in (conversion.by_pytorch, conversion.by_stridepack)]
        case = Case(conversion.name, calls[1], [calls[0]], folder)
        results, peaks = [], []
        for call in calls:
            peaks.append(case.timed(partial(peak_rise, call))[1])
            results.append(comparable(stridepack.load(folder)))
        if results[0] != results[1]:
            raise SystemExit(f"{case.name}: the results differ")
        turns = [[case.timed(call)[0] for call in calls] for _ in range(TURNS)]
        peer, ours = map(median, zip(*turns, strict=True))
        speed_ups.append(peer / ours)
        rows.append([case.name, duration(peer), duration(ours), figure(peer / ours)])
        rows[-1] += map(size, peaks)
    header = ["conversion", "peer", "stridepack", "speed-up", "peer's memory", "our memory"]
    total = ["**geometric mean**", "", "", mean(speed_ups), "", ""]
    return format_table(header, [*rows, total]) if rows else ""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        peers = versions(safetensors, torch, huggingface_hub)
        run_group("conversions", lambda pattern: [table(Path(directory), pattern)], peers)
