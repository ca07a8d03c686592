"""The command line that the benchmarks of the Python package share."""

import argparse
import os
from collections.abc import Callable, Iterable
from types import ModuleType

from document import processor, write_page


def versions(*modules: ModuleType) -> str:
    return ", ".join(f"{module.__name__} {module.__version__}" for module in modules)


def run_group(
    group: str, tables: Callable[[str], Iterable[str]], peers: str, reports: bool = True
) -> None:
    """`tables` measures the rows that match a pattern. Only a process that `reports` prints."""
    parser = argparse.ArgumentParser(prog=f"./dev bench {group}")
    parser.add_argument("filter", nargs="?", default="", help="sought in each row's table/name")
    parser.add_argument("--write", action="store_true", help="put the tables in the page too")
    arguments = parser.parse_args()
    if arguments.write and arguments.filter:
        parser.error("--write needs whole tables, so it takes no filter")

    measured = list(filter(None, tables(arguments.filter)))
    if not measured:
        raise SystemExit(f"no case matches '{arguments.filter}'")
    conditions = f"Measured on {processor()} with {os.cpu_count()} cores, {peers}, one run."
    text = "\n\n".join([*measured, conditions])
    if reports:
        print(text)
        if arguments.write:
            write_page(group, text)
