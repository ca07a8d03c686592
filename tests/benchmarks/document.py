"""Markdown tables, and the pages of docs/benchmarks/ that hold them."""

import platform
import re
from collections.abc import Sequence
from pathlib import Path

PAGES = Path(__file__).resolve().parents[2] / "docs" / "benchmarks"

Cells = Sequence[str]


def processor() -> str:
    """With its family and model, since a virtual machine may give no more than a brand."""
    pattern = r"cpu family\s*: (.*)\nmodel\s*: (.*)\nmodel name\s*: (.*)"
    found = re.search(pattern, Path("/proc/cpuinfo").read_text())
    return found.expand(r"\3 (family \1, model \2)") if found else platform.machine()


def format_table(header: Cells, rows: Sequence[Cells]) -> str:
    """Padded to read well in a terminal too. All columns but the first are figures."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]

    def line(cells: Cells) -> str:
        figures = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
        return "| " + " | ".join([cells[0].ljust(widths[0]), *figures]) + " |"

    rule = ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])]
    return "\n".join(map(line, [header, rule, *rows]))


def parse_tables(text: str) -> list[list[Cells]]:
    """The header and then the rows of each table."""
    tables: list[list[Cells]] = []
    for table in re.findall(r"(?:^\|.*\|$\n?)+", text, re.MULTILINE):
        header, _rule, *rows = table.splitlines()
        tables.append([re.split(r"\s*\|\s*", row)[1:-1] for row in [header, *rows]])
    return tables


def split_page(group: str) -> tuple[str, str]:
    """The text that describes a group, and the part of its page that the benchmark makes."""
    marker = f"<!-- ./dev bench {group} --write makes the rest of this page. -->"
    description, _, results = (PAGES / f"{group}.md").read_text("utf-8").partition(marker)
    return f"{description.rstrip()}\n\n{marker}", results


def write_page(group: str, results: str) -> None:
    (PAGES / f"{group}.md").write_text(f"{split_page(group)[0]}\n\n{results}\n", "utf-8")
