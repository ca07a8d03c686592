"""Makes the charts and the summary of docs/performance.md from the pages of docs/benchmarks/."""

from collections.abc import Sequence
from statistics import geometric_mean

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from document import PAGES, Cells, parse_tables, split_page
from summary import COMPARISONS, write_summary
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


def draw_peers(tables: Sequence[Sequence[Cells]]) -> Figure:
    figure = Figure(figsize=(5.5 * len(tables), 6), layout="constrained")
    panels = [(table, direction) for table in tables for direction in DIRECTIONS]
    all_axes = figure.subplots(1, len(panels), sharex=True)
    for axes, panel in zip(all_axes, panels, strict=True):
        draw_panel(axes, *panel)
    figure.suptitle("Time over the hand loop's time (left is faster)", x=0.01, ha="left")
    figure.legend(*all_axes[0].get_legend_handles_labels(), ncols=4, frameon=False, borderaxespad=0)
    return figure


def draw_summary() -> Figure:
    figure = Figure(figsize=(9, 0.3 * len(COMPARISONS) + 1), layout="constrained")
    axes = figure.subplots()
    for y, comparison in enumerate(COMPARISONS):
        speed_ups = comparison.speed_ups()
        axes.scatter(speed_ups, [y] * len(speed_ups), color="#0072b2", s=14, alpha=0.4, lw=0)
        axes.scatter([geometric_mean(speed_ups)], [y], color="#d55e00", s=200, marker="|")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    labels = [f"{each.subject}, against {each.peer}".replace("`", "") for each in COMPARISONS]
    axes.set_yticks(range(len(labels)), labels)
    axes.invert_yaxis()
    axes.tick_params(axis="y", length=0)
    axes.grid(color="#ececec")
    axes.set_axisbelow(True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.suptitle("Speed-up of each case, and their mean (right is faster)", x=0.01, ha="left")
    return figure


def main() -> None:
    write_summary()
    # With a fixed salt and no date, the same tables give the same files.
    matplotlib.rcParams.update({"font.size": 9, "svg.hashsalt": STRIDEPACK, "svg.fonttype": "none"})
    peers = draw_peers(parse_tables(split_page("peers")[1]))
    for name, figure in {"peers": peers, "summary": draw_summary()}.items():
        figure.savefig(PAGES / f"{name}.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
