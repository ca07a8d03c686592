"""From the counters of each group's races to its Markdown."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from statistics import geometric_mean, median

from document import Cells, format_table

DIRECTIONS = ("pack", "unpack")
STRIDEPACK = "stridepack"
BEST_PEER = "best peer"
SPEED_UP = "speed-up"


@dataclass
class Race:
    """The race "group/family/workload[/direction]", with its counters from each run."""

    family: str
    workload: str
    direction: str = ""
    runs: list[Mapping[str, float]] = field(default_factory=list)

    @property
    def title(self) -> str:
        return f"{self.workload} {self.direction}"

    @property
    def transpose(self) -> bool:
        return self.value("transpose") != 0

    def value(self, counter: str) -> float:
        return median(run[counter] for run in self.runs)

    def ratio(self, numerator: str, denominator: str) -> float:
        """Divides only figures of one run, since the machine's speed drifts between runs."""
        return median(run[numerator] / run[denominator] for run in self.runs)


Races = Sequence[Race]
Subsets = Mapping[str, Callable[[Race], bool]]

MEANS: Subsets = {
    "geometric mean": lambda _: True,
    "without transposes": lambda race: not race.transpose,
}


def figure(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio >= 0.095 else f"{ratio:#.2g}"


def mean(ratios: Iterable[float]) -> str:
    values = list(ratios)
    return figure(geometric_mean(values)) if values else ""


def scaled(value: float, step: int, units: Sequence[str]) -> str:
    power = 0
    while power + 1 < len(units) and value >= 999.5:
        value /= step
        power += 1
    return f"{value:.3g} {units[power]}"


def duration(nanoseconds: float) -> str:
    return scaled(nanoseconds, 1000, ("ns", "µs", "ms", "s"))


def size(count: float) -> str:
    return scaled(count, 1024, ("B", "KiB", "MiB", "GiB"))


def by_family(races: Races) -> Iterator[tuple[str, Races]]:
    return ((family, list(members)) for family, members in groupby(races, lambda r: r.family))


def ratio_tables(
    races: Races, subject: str, ratios: Mapping[str, tuple[str, str]], means: Subsets
) -> str:
    """A table for each family and a row for each workload, with its directions side by side.

    Each direction has the time of `subject`, and then `ratios`, which pair counters by heading.
    """
    directions = [each for each in DIRECTIONS if any(race.direction == each for race in races)]
    parts = []
    for family, members in by_family(races):
        rows: list[Cells] = []
        for workload, group in groupby(members, lambda race: race.workload):
            sides = {race.direction: race for race in group}
            row = [workload, size(next(iter(sides.values())).value("bytes"))]
            for race in map(sides.get, directions):
                row.append(duration(race.value(subject)) if race else "")
                row += [figure(race.ratio(*pair)) if race else "" for pair in ratios.values()]
            rows.append(row)

        summaries = []
        for title, includes in means.items():
            row = [f"**{title}**", ""]
            for direction in directions:
                chosen = [r for r in members if r.direction == direction and includes(r)]
                row += ["", *(mean(r.ratio(*pair) for r in chosen) for pair in ratios.values())]
            summaries.append(row)
        header = [family, "size", *(cell for each in directions for cell in (each, *ratios))]
        parts.append(format_table(header, rows + [row for row in summaries if any(row[1:])]))
    return "\n\n".join(parts)


def pack_tables(races: Races) -> str:
    rivals = {"/ hand": "hand", "/ MPI": "mpi", "/ memcpy": "memcpy"}
    ratios = {heading: (STRIDEPACK, rival) for heading, rival in rivals.items()}
    return ratio_tables(races, STRIDEPACK, ratios, MEANS)


def tiny_table(races: Races) -> str:
    def row(race: Race) -> list[str]:
        times = [race.value(counter) for counter in ("hand", STRIDEPACK, "planned")]
        extra = median(run["planned"] - run["hand"] for run in race.runs)
        return [race.title, size(race.value("bytes")), *map(duration, times), f"{extra:+.1f} ns"]

    header = ["message", "size", "by hand", "plain call", "plan", "plan - hand"]
    return format_table(header, list(map(row, races)))


def fragment_tables(races: Races) -> str:
    ratios = {"128 KiB": ("131072", "whole")}
    ratios |= {f"{length:,} B": (str(length), "whole") for length in (32712, 4040)}
    means = {**MEANS, "messages over 64 KiB": lambda race: race.value("bytes") > 65536}
    return ratio_tables(races, "whole", ratios, means)


def rebuild_tables(races: Races) -> str:
    slowest = min(races, key=lambda race: race.ratio("host", "preload"))
    return (
        ratio_tables(races, "host", {"speed with preload": ("host", "preload")}, MEANS)
        + f"\n\nThe lowest speed is {figure(slowest.ratio('host', 'preload'))}"
        + f" ({slowest.workload})."
    )


def thread_table(races: Races) -> str:
    counters = ("one", "two", "memcpy", "memcpy_two")
    header = ["transpose", "1 thread", "2 threads", "memcpy on 1", "memcpy on 2"]
    rows = [
        [
            race.title,
            *(duration(race.value(counter)) for counter in counters),
            figure(race.ratio("one", "two")),
            figure(race.ratio("memcpy", "memcpy_two")),
        ]
        for race in races
    ]
    return format_table([*header, SPEED_UP, f"memcpy's {SPEED_UP}"], rows)


def checksum_table(races: Races) -> str:
    ratios = {SPEED_UP: ("apart", "together"), "/ plain": ("together", "plain")}
    return ratio_tables(races, "together", ratios, MEANS)


def external32_tables(races: Races) -> str:
    ratios = {SPEED_UP: ("mpi", "external32"), "/ native": ("external32", "native")}
    return ratio_tables(races, "external32", ratios, MEANS)


def copy_table(races: Races) -> str:
    """A race's family names its two layouts, and its workload is the size."""
    sizes = list(dict.fromkeys(race.workload for race in races))
    rows = []
    for layouts, members in by_family(races):
        cells = {
            race.workload: (duration(race.value("copy")), figure(race.ratio("message", "copy")))
            for race in members
        }
        rows.append([layouts, *(cell for each in sizes for cell in cells.get(each, ("", "")))])
    return format_table(["layouts", *(cell for each in sizes for cell in (each, SPEED_UP))], rows)


def seek_table(races: Races) -> str:
    rows = [
        [
            f"{race.family} {race.workload}",
            size(race.value("bytes")),
            duration(race.value("pack")),
            duration(race.value("seek")),
            f"{race.ratio('pack', 'seek'):,.0f}",
        ]
        for race in races
    ]
    return format_table(["list", "size", "pack", "seek and 1 byte", "pack / seek"], rows)


def file_table(races: Races) -> str:
    rows = [
        [
            f"{race.family} {race.workload}",
            duration(race.value("save")),
            figure(race.ratio("save", "write")),
            size(race.value("save_bytes")),
            duration(race.value("read_into")),
            figure(race.ratio("read_into", "read")),
        ]
        for race in races
    ]
    header = ["view", "save", "save / write", "added peak", "read_into", "read_into / read"]
    return format_table(header, rows)


def build_table(races: Races) -> str:
    counters = ("packer", "unpacker", "mpi")
    rows = []
    for family, members in by_family(races):
        for race in members:
            rows.append(
                [
                    f"{family} {race.workload}",
                    *(duration(race.value(each)) for each in counters),
                    figure(race.ratio("packer", "mpi")),
                    *(f"{race.ratio(f'{each}_bytes', 'blocks'):.1f}" for each in counters),
                    figure(race.ratio("packer_bytes", "mpi_bytes")),
                ]
            )
        if len(members) == 2:
            short, long = members
            growth = (f"{long.value(each) / short.value(each):.1f}" for each in counters)
            rows.append([f"**{long.workload} / {short.workload}**", *growth, *[""] * 5])
    names = ["to pack", "to unpack", "MPI"]
    header = ["list", *names, "time / MPI", *(f"{name}, B" for name in names), "memory / MPI"]
    return format_table(header, rows)


def message_table(races: Races) -> str:
    ours = {"send": STRIDEPACK, "isend_in_place": "in_place", "isend": "isend"}

    def speed_up(race: Race, counter: str) -> float:
        return min(race.ratio(rival, counter) for rival in ("typed", "staged"))

    rows = [
        [
            race.workload,
            size(race.value("bytes")),
            *(duration(race.value(counter) / 2) for counter in ("typed", "staged")),
            *(figure(speed_up(race, counter)) for counter in ours.values()),
        ]
        for race in races
    ]
    means = (mean(speed_up(race, counter) for race in races) for counter in ours.values())
    rows.append(["**geometric mean**", "", "", "", *means])
    return format_table(["standard", "size", "MPI datatype", "MPI_Pack", *ours], rows)


def solver_tables(races: Races, calls: Mapping[str, str]) -> str:
    """`calls` pairs headings with counters. The time of any rewrite is taken off each step."""

    def step(run: Mapping[str, float], counter: str) -> float:
        return max(run[counter] - run.get("rewrite", 0), run[counter] / 10)

    def speed_up(race: Race, call: str) -> float:
        return median(min(step(r, "typed"), step(r, "hand")) / step(r, call) for r in race.runs)

    parts = []
    for family, members in by_family(races):
        rows = [
            [race.workload, size(race.value("bytes"))]
            + [duration(median(step(r, rival) for r in race.runs)) for rival in ("typed", "hand")]
            for race in members
        ]
        rows += [[f"**{title}**", "", "", ""] for title in ("geometric mean", "lowest")]
        for call in calls.values():
            speed_ups = [speed_up(race, call) for race in members]
            figures = [*map(figure, speed_ups), mean(speed_ups), figure(min(speed_ups))]
            for row, cell in zip(rows, figures, strict=True):
                row.append(cell)
        parts.append(format_table([family, "size", "datatype", "by hand", *calls], rows))
    return "\n\n".join(parts)


def exchange_tables(races: Races) -> str:
    calls = {
        "start, wait": "start",
        "run": "run",
        "shared array": "shared",
        "MPI: start, wait": "mpi_start",
        "MPI: run": "mpi_run",
    }
    return solver_tables(races, calls)


def list_tables(races: Races) -> str:
    return solver_tables(races, {SPEED_UP: STRIDEPACK})


def grid_tables(races: Races) -> str:
    return solver_tables(
        races, {SPEED_UP: STRIDEPACK, "shared arrays": "shared", "through MPI": "forced"}
    )


def language_table(races: Races) -> str:
    def row(race: Race) -> list[str]:
        ratios = (figure(race.ratio(language, "cpp")) for language in ("c", "fortran"))
        return [race.workload, duration(race.value("cpp")), *ratios]

    return format_table(["fields", "C++", "C / C++", "Fortran / C++"], list(map(row, races)))


def planner_table(races: Races) -> str:
    rows = [
        [
            race.workload,
            *(f"{race.value(counter):,.0f}" for counter in ("ranks", "pieces")),
            duration(race.value(STRIDEPACK)),
        ]
        for race in races
    ]
    return format_table(["plan", "ranks", "pieces received", "time"], rows)


def stream_table(races: Races) -> str:
    rows = [
        [
            race.workload,
            *(duration(race.value(counter)) for counter in ("staged", "typed", "stream")),
            figure(race.ratio("staged", "stream")),
            size(race.value("stream_bytes")),
            figure(race.ratio("staged", "unshared")),
        ]
        for race in races
    ]
    times = ["pack, send, unpack", "MPI datatype", "stream"]
    return format_table(["blocks", *times, SPEED_UP, "extra memory", f"unshared {SPEED_UP}"], rows)


def preload_tables(races: Races) -> str:
    calls = ["ping_pong", "persistent", "alltoall", "bcast", "gather"]
    parts = []
    for family, members in by_family(races):
        rows = [
            [race.workload, size(race.value("bytes")), duration(race.value("host_ping_pong"))]
            for race in members
        ]
        rows += [["**geometric mean**", "", ""], ["**lowest**", "", ""]]
        for call in calls:
            speed_ups = [race.ratio(f"host_{call}", call) for race in members]
            figures = [*map(figure, speed_ups), mean(speed_ups), figure(min(speed_ups))]
            for row, cell in zip(rows, figures, strict=True):
                row.append(cell)
        header = [family, "size", "round trip", *(call.replace("_", "-") for call in calls)]
        parts.append(format_table(header, rows))
    return "\n\n".join(parts)


def peer_tables(ours: Races, peers: Mapping[str, Races]) -> str:
    """Each MPI library's races are in the order of `ours`, which ran under the preload library."""
    header = [*peers, BEST_PEER, STRIDEPACK, SPEED_UP]
    figures = {}
    for race, *rivals in zip(ours, *peers.values(), strict=True):
        times = [rival.ratio("mpi", "hand") for rival in rivals]
        own = race.ratio("mpi", "hand")
        figures[race.title] = dict(
            zip(header, [*times, min(times), own, min(times) / own], strict=True)
        )

    parts = []
    for family, members in by_family(ours):
        rows = [[race.title, *map(figure, figures[race.title].values())] for race in members]
        facts = []
        for title, includes in MEANS.items():
            if chosen := [figures[race.title] for race in members if includes(race)]:
                rows.append([f"**{title}**", *(mean(row[h] for row in chosen) for h in header)])
                facts.append(
                    f"- {title.capitalize()}: {mean(row[SPEED_UP] for row in chosen)} times as fast"
                    f" as the best peer, and {mean(1 / row[STRIDEPACK] for row in chosen)} times as"
                    " fast as the hand loop."
                )
        speed_ups = sorted((figures[race.title][SPEED_UP], race.title) for race in members)
        ranked = [f"{title} ({figure(speed_up)})" for speed_up, title in speed_ups]
        losses = sum(round(speed_up, 2) < 1 for speed_up, _ in speed_ups)
        facts.append(f"- Worst row: {ranked[0]}.")
        facts.append(f"- Rows lost to the best peer: {', '.join(ranked[:losses]) or 'none'}.")
        parts += [format_table([family, *header], rows), "\n".join(facts)]
    return "\n\n".join(parts)
