#!/usr/bin/env python3
"""Runs benchmarks that have been built, and prints the tables of docs/benchmarks/."""

import argparse
import json
import os
import re
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import tables
from document import processor, write_page
from tables import Race, Races

TABLES: dict[str, Callable[[Races], str]] = {
    "pack": tables.pack_tables,
    "fragments": tables.fragment_tables,
    "tiny": tables.tiny_table,
    "rebuild": tables.rebuild_tables,
    "seek": tables.seek_table,
    "build": tables.build_table,
    "threads": tables.thread_table,
    "checksum": tables.checksum_table,
    "external32": tables.external32_tables,
    "copy": tables.copy_table,
    "files": tables.file_table,
    "messages": tables.message_table,
    "exchange": tables.exchange_tables,
    "lists": tables.list_tables,
    "halo": tables.grid_tables,
    "redistribution": tables.grid_tables,
    "languages": tables.language_table,
    "planner": tables.planner_table,
    "stream": tables.stream_table,
    "preload": tables.preload_tables,
}
GROUPS = [*TABLES, "peers"]


@dataclass
class Program:
    """A benchmark program, with what its runs have reported."""

    path: str
    preload: str = ""
    context: dict[str, str] = field(default_factory=dict)
    races: dict[str, Race] = field(default_factory=dict)

    def run(self, group: str, pattern: str) -> None:
        selection = f"--benchmark_filter=^{group}/.*({pattern})"
        result = subprocess.run(
            [self.path, selection, "--benchmark_format=json"],
            env={**os.environ, "LD_PRELOAD": self.preload},
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0 or "cannot be preloaded" in result.stderr:
            raise SystemExit(f"{result.stderr}{self.path} failed with status {result.returncode}")
        if not result.stdout:
            return
        report = json.loads(result.stdout)
        self.context = report["context"]
        for counters in report["benchmarks"]:
            name = counters["name"].partition("/iterations:")[0]
            self.races.setdefault(name, Race(*name.split("/")[1:])).runs.append(counters)

    def results(self) -> Races:
        return list(self.races.values())

    def mpi_name(self) -> str:
        """Such as "MPICH 4.0.2"."""
        version = self.context["mpi"]
        found = re.match(r"(.*?)\s*(?:Version:|v)?\s*(\d+(?:\.\d+)+)", version)
        return " ".join(found.groups()) if found else version


def built_targets(build: Path) -> dict[str, str]:
    listing = build / "meson-info" / "intro-targets.json"
    targets = json.loads(listing.read_text()) if listing.exists() else []
    paths = {target["name"]: target["filename"][0] for target in targets}
    if not Path(paths.get("mpi_bench", "")).is_file():
        raise SystemExit(f"{build} holds no benchmarks: ./dev bench builds them")
    return paths


def programs_for(group: str, targets: dict[str, str]) -> list[Program]:
    """The first is the one that runs stridepack."""
    preloaded = Program(targets["mpi_bench"], preload=targets["stridepack-preload"])
    if group == "peers":
        peers = (path for name, path in targets.items() if name.startswith("mpi_bench"))
        return [preloaded, *map(Program, peers)]
    if group == "languages":
        return [Program(targets["languages_bench"])]
    if group == "preload":
        return [Program(targets["preload_bench"], preload=preloaded.preload)]
    if group == "exchange":
        return [Program(targets["exchange_bench"])]
    if group in ("lists", "halo", "redistribution", "planner"):
        return [Program(targets["solver_bench"])]
    if group in ("messages", "stream"):
        return [Program(targets["message_bench"])]
    return [preloaded if group == "rebuild" else Program(targets["stridepack_bench"])]


def peer_results(peers: Sequence[Program]) -> dict[str, Races]:
    results: dict[str, Races] = {}
    for peer in sorted(peers, key=Program.mpi_name):
        name = peer.mpi_name()
        results[f"{name} ({Path(peer.path).name})" if name in results else name] = peer.results()
    return results


def conditions(program: Program, runs: int) -> str:
    kernels = program.context.get("kernels")
    facts = [
        f"{processor()} with {program.context['num_cpus']} cores",
        program.context["compiler"],
        f"{kernels} kernels" if kernels else "",
        f"stridepack {'over' if program.preload else 'beside'} {program.mpi_name()}",
        f"medians of {runs} runs" if runs > 1 else "one run",
    ]
    return f"Measured on {', '.join(filter(None, facts))}."


def measure(group: str, pattern: str, runs: int, targets: dict[str, str]) -> str:
    """The group's tables, or nothing if `pattern` matches none of its races."""
    ours, *peers = programs = programs_for(group, targets)
    for _ in range(runs):
        for program in programs:
            program.run(group, pattern)
    if not ours.races:
        return ""
    races = ours.results()
    text = tables.peer_tables(races, peer_results(peers)) if peers else TABLES[group](races)
    return f"{text}\n\n{conditions(ours, runs)}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "group", nargs="?", choices=[*GROUPS, "all"], default="all", help="all omits peers"
    )
    parser.add_argument(
        "filter",
        nargs="?",
        default="",
        help="a regular expression, sought in set/workload/direction",
    )
    parser.add_argument("--runs", type=int, help="processes to take medians of (1, or 3 for peers)")
    parser.add_argument("--write", action="store_true", help="put the tables in the group's page")
    parser.add_argument("--build", type=Path, default="build-bench", help="Meson's build directory")
    arguments = parser.parse_intermixed_args()
    if arguments.write and arguments.filter:
        parser.error("--write needs whole tables, so it takes no filter")
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs must be positive")

    targets = built_targets(arguments.build)
    matched = False
    for group in TABLES if arguments.group == "all" else [arguments.group]:
        runs = arguments.runs or (3 if group == "peers" else 1)
        if not (text := measure(group, arguments.filter or ".", runs, targets)):
            continue
        matched = True
        print(f"## {group}\n\n{text}\n", flush=True)
        if arguments.write:
            write_page(group, text)
    if not matched:
        raise SystemExit(f"no benchmark in {arguments.group} matches '{arguments.filter}'")


if __name__ == "__main__":
    main()
