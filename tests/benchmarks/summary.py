"""The table of docs/performance.md, which sums up the pages of docs/benchmarks/."""

import re
from dataclasses import dataclass
from statistics import geometric_mean

from document import PAGES, parse_tables, split_page
from tables import figure

SUMMARY_PAGE = PAGES.parent / "performance.md"
HEADER = "| Benchmark | Against | Cases | Mean | Lowest | Highest |\n|---|---|--:|--:|--:|--:|\n"


@dataclass
class Comparison:
    subject: str
    peer: str
    group: str
    columns: tuple[str, ...] = ("speed-up",)
    """A name that starts with a slash is of our time over the peer's."""

    def speed_ups(self) -> list[float]:
        return [
            1 / float(cell) if column.startswith("/") else float(cell)
            for header, *rows in parse_tables(split_page(self.group)[1])
            for row in rows
            for column, cell in zip(header, row, strict=True)
            if column in self.columns and cell and not row[0].startswith("**")
        ]

    def row(self) -> str:
        cases = self.speed_ups()
        figures = " | ".join(figure(of(cases)) for of in (geometric_mean, min, max))
        link = f"[{self.subject}](benchmarks/{self.group}.md)"
        return f"| {link} | {self.peer} | {len(cases)} | {figures} |\n"


COMPARISONS = [
    Comparison("`MPI_Pack` and `MPI_Unpack`, preloaded", "the best of four MPI libraries", "peers"),
    Comparison("`pack` and `unpack`", "the hand loop", "pack", ("/ hand",)),
    Comparison("Ping-pong, preloaded", "Open MPI alone", "preload", ("ping-pong",)),
    Comparison(
        "Collectives, preloaded", "Open MPI alone", "preload", ("alltoall", "bcast", "gather")
    ),
    Comparison("Types used once, preloaded", "Open MPI alone", "rebuild", ("speed with preload",)),
    Comparison("`send` and `recv`", "datatypes or `MPI_Pack`", "messages", ("send",)),
    Comparison("Lists used once", "datatypes or packing by hand", "lists"),
    Comparison("`Exchange`", "datatypes or packing by hand", "exchange", ("start, wait",)),
    Comparison("`Halo`", "datatypes or packing by hand", "halo"),
    Comparison("`Redistribution`", "datatypes or packing by hand", "redistribution"),
    Comparison("Python's messages and exchanges", "mpi4py or mpi4py-fft", "python-mpi"),
    Comparison("Checked streams", "pack, send, unpack", "stream"),
    Comparison("Tensor copies from Python", "NumPy or PyTorch", "tensors"),
    Comparison("Converting checkpoints", "PyTorch with safetensors", "conversions"),
    Comparison("Files from Python", "safetensors or NumPy", "checkpoints"),
    Comparison("Everyday copies, not tuned to", "NumPy or PyTorch", "everyday"),
    Comparison("external32", "Open MPI", "external32"),
    Comparison("Direct copy", "pack, then unpack", "copy"),
    Comparison("CRC-32C while moving", "a pass of its own", "checksum"),
    Comparison("Two threads", "one", "threads"),
]


def summary() -> str:
    return HEADER + "".join(comparison.row() for comparison in COMPARISONS)


def write_summary() -> None:
    table = re.escape(HEADER) + r"(\|.*\n)*"
    SUMMARY_PAGE.write_text(re.sub(table, summary(), SUMMARY_PAGE.read_text("utf-8")), "utf-8")
