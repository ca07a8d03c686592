"""Draws the comparison of MPI libraries from its tables in docs/performance.md."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from document import PERFORMANCE_PAGE, Cells, find_block, parse_tables
from tables import BEST_PEER, DIRECTIONS, STRIDEPACK

STYLES = {
    "other MPI libraries": {"color": "#c4c4c4", "s": 12},
    "fastest MPI library": {"color": "#d55e00", "s": 30, "marker": "D"},
    STRIDEPACK: {"color": "#0072b2", "s": 30},
}


def draw_panel(axes: Axes, table: Sequence[Cells], direction: str) -> None:
    header, *rows = table
    rows = [row for row in rows if row[0].endswith(f" {direction}")]
    best, ours = header.index(BEST_PEER), header.index(STRIDEPACK)
    for (label, style), columns in zip(
        STYLES.items(), (range(1, best), [best], [ours]), strict=True
    ):
        points = [(float(row[column]), y) for y, row in enumerate(rows) for column in columns]
        axes.scatter(*zip(*points, strict=True), label=label, linewidths=0, zorder=3, **style)

    axes.axvline(1, color="black", linewidth=0.8, label="hand loop")
    axes.set_title(f"{header[0]}: {direction}")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(range(len(rows)), [row[0].split()[0] for row in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0, labelleft=direction == DIRECTIONS[0])
    axes.grid(color="#ececec")
    axes.spines[["top", "right", "left"]].set_visible(False)


def draw(tables: Sequence[Sequence[Cells]]) -> Figure:
    figure = Figure(figsize=(5.5 * len(tables), 6), layout="constrained")
    panels = [(table, direction) for table in tables for direction in DIRECTIONS]
    all_axes = figure.subplots(1, len(panels), sharex=True)
    for axes, panel in zip(all_axes, panels, strict=True):
        draw_panel(axes, *panel)
    figure.suptitle("Time over the hand loop's time (left is faster)", x=0.01, ha="left")
    figure.legend(*all_axes[0].get_legend_handles_labels(), ncols=4, frameon=False, borderaxespad=0)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev chart", description=__doc__)
    parser.add_argument(
        "output",
        nargs="?",
        type=Path,
        default=PERFORMANCE_PAGE.with_suffix(".svg"),
        help="an SVG, PNG or PDF file (docs/performance.svg)",
    )
    output = parser.parse_args().output

    page = PERFORMANCE_PAGE.read_text("utf-8")
    tables = [table for table in parse_tables(page[find_block(page, "peers")]) if len(table) > 1]
    if not tables:
        raise SystemExit(f"{PERFORMANCE_PAGE} has no figures: run ./dev bench peers --write")
    # With a fixed salt and no date, the same tables give the same file.
    matplotlib.rcParams.update({"font.size": 9, "svg.hashsalt": STRIDEPACK})
    draw(tables).savefig(output, metadata={"Date": None} if output.suffix == ".svg" else None)


if __name__ == "__main__":
    main()
