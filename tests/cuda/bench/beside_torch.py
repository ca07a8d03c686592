"""beside_torch.py FOLDER: times PyTorch on the moves of `cuda_bench FOLDER`, by the same method."""

import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import torch

BUFFER_BYTES = 5 << 28
ROUNDS = 11
ROUND_MICROSECONDS = 1500

Move = Callable[[], object]
Record = dict[str, Any]


def time_calls(move: Move, calls: int) -> float:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    move()
    start.record()
    for _ in range(calls):
        move()
    stop.record()
    stop.synchronize()
    return 1e3 * float(start.elapsed_time(stop)) / calls


def microseconds(move: Move, graph_calls: int) -> float:
    if graph_calls > 1:
        move()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(graph_calls):
                move()
        return microseconds(graph.replay, 1) / graph_calls
    calls = math.ceil(ROUND_MICROSECONDS / time_calls(move, 1))
    return median(time_calls(move, calls) for _ in range(ROUNDS))


def ascending_view(buffer: torch.Tensor, layout: Record) -> torch.Tensor:
    """PyTorch has no negative strides."""
    elements = buffer.view(getattr(torch, layout["dtype"]))
    bits = 8 * elements.element_size()
    shape, strides = layout["shape"], layout["strides_bits"]
    below = sum(min(stride, 0) * (n - 1) for n, stride in zip(shape, strides, strict=True))
    return elements.as_strided(
        shape, [abs(stride) // bits for stride in strides], (layout["offset_bits"] + below) // bits
    )


def as_torch(row: Record, folder: Path, source: torch.Tensor, target: torch.Tensor) -> list[Move]:
    """The ways to write a move."""
    if "list" not in row:
        read, written = ascending_view(source, row["from"]), ascending_view(target, row["to"])
        flipped = [axis for axis, stride in enumerate(row["from"]["strides_bits"]) if stride < 0]
        return [lambda: read.flip(flipped) if flipped else written.copy_(read)]
    content = bytearray((folder / row["list"]).read_bytes())
    index = torch.frombuffer(content, dtype=torch.int32).cuda()
    long_index = index.long()
    items, slots, row_elements = row["shape"]
    axis = int(items > 1)

    def rows(buffer: torch.Tensor, count: int) -> torch.Tensor:
        elements = buffer.view(getattr(torch, row["dtype"]))[: items * count * row_elements]
        return elements.view(items, count, row_elements).squeeze()

    key = (slice(None),) * axis + (index,)
    if row["packs"]:
        spread, packed = rows(source, slots), rows(target, len(index))
        return [lambda: torch.index_select(spread, axis, index, out=packed), lambda: spread[key]]
    packed, spread = rows(source, len(index)), rows(target, slots)
    return [
        lambda: spread.index_copy_(axis, long_index, packed),
        lambda: spread.__setitem__(key, packed),
    ]


def main(folder: Path) -> None:
    source, target = (torch.randn(BUFFER_BYTES // 4, device="cuda") for _ in range(2))
    groups: dict[str, list[dict[str, float]]] = {}
    print(
        "| Group | Move | us | Of a copy | Over cudaMemcpy | A plain kernel | PyTorch | The best |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for line in (folder / "rows.jsonl").read_text().splitlines():
        row = json.loads(line)
        row["torch"] = min(
            microseconds(m, row["calls"]) for m in as_torch(row, folder, source, target)
        )
        peers = ("memcpy", "kernel", "torch")
        ratios = {peer: row[peer] / row["ours"] for peer in peers if row[peer]}
        ratios["best"] = min(ratios.values())
        groups.setdefault(row["group"], []).append(ratios)
        cells = [
            row["group"],
            row["name"],
            f"{row['ours']:.1f}",
            f"{row['copy'] / row['ours']:.0%}",
        ]
        cells += [f"{ratios[peer]:.2f}" if peer in ratios else "" for peer in (*peers, "best")]
        print(f"| {' | '.join(cells)} |")
    print(f"\nGeometric means and worst rows, with PyTorch {torch.__version__}:")
    for group, members in groups.items():
        figures = []
        for peer in (*peers, "best"):
            if found := [ratios[peer] for ratios in members if peer in ratios]:
                figures.append(f"{peer} {geometric_mean(found):.2f} ({min(found):.2f})")
        print(f"{group}, {len(members)} rows: {', '.join(figures)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
