"""Every collective, on the first 2, 3, ... ranks of the job.

All ranks draw the same values, so each can work out its result. Each draws its own layouts.
"""

import sys
import time
from collections.abc import Iterator

import numpy as np
from mpi4py import MPI

from stridepack import mpi

from support import SCALE, Array, assert_same, random_view, twin

world = MPI.COMM_WORLD
layouts = np.random.default_rng([1, world.rank])
DTYPES = [np.dtype(name) for name in ("i4", "u1", "f2", "c16", "S3", "i2,f8")]
# Open MPI picks its algorithms by the bytes of each rank.
LENGTHS = [1, 3, 3, 20, 300, 1500, 6000, 20_000, 150_000]


def has_persistent_collectives() -> bool:
    try:
        MPI.COMM_SELF.Barrier_init().Free()
    except (AttributeError, NotImplementedError):
        return False
    return True


FORMS = ["{}", "I{}", "{}_init"][: 2 + has_persistent_collectives()]


class Trial:
    """One collective. Its buffers are checked afterwards, with the gaps between their elements."""

    def __init__(self, comm: MPI.Comm, form: str, values: np.random.Generator, length: int) -> None:
        self.comm, self.form, self.values = comm, form, values
        self.dtype = DTYPES[values.integers(len(DTYPES))]
        self.rest = (length,) if values.random() < 0.7 else (2, -(-length // 2))
        self.rows = int(values.integers(1, 4))
        self.in_place = values.random() < 0.3 and not comm.is_inter
        self.all_need = ""
        self.expected: list[tuple[Array, Array]] = []

    def draw(self, rows: int) -> Array:
        count = rows * int(np.prod(self.rest)) * self.dtype.itemsize
        return np.frombuffer(self.values.bytes(count), self.dtype).reshape(rows, *self.rest)

    def buffer(self, before: Array, after: Array | None = None, needs: str = "") -> object:
        """`needs` is what a call that doesn't block asks of the layout."""
        view, choice = random_view(layouts, before.shape, before.dtype), layouts.random()
        needs = "" if self.form == "{}" else self.all_need or needs
        if choice < 0.2 or needs == "dense":
            view = np.ndarray(before.shape, before.dtype, view.base)
        elif choice < 0.4:
            view = np.ndarray(before.shape, before.dtype, view.base, order="F")
        elif needs == "forwards" and view.strides[0] < 0:
            view = view[::-1]
        view[...] = before
        expected = twin(view)
        expected[...] = before if after is None else after
        self.expected.append((view, expected))
        return view if choice < 0.1 and not needs and self.plain_will_do(view) else mpi(view)

    def plain_will_do(self, view: Array) -> bool:
        return view.dtype.char in "iBD" and view.flags.aligned and view.shape[0] == self.rows

    def result(self, values: Array, needs: str = "") -> object:
        return self.buffer(np.zeros_like(values), values, needs)

    def run(self, name: str, *arguments: object, **keywords: object) -> None:
        call = getattr(self.comm, self.form.format(name.lower() if "I" in self.form else name))
        try:
            if request := call(*arguments, **keywords):
                if "init" in self.form:
                    request.Start()
                request.Wait()
                if request:
                    request.Free()
            for actual, expected in self.expected:
                assert_same(actual.base, expected.base)
        except Exception as error:
            views = [(view.shape, view.strides) for view, _ in self.expected]
            error.add_note(f"{call.__name__} on {self.comm.size} ranks: {self.dtype} {views}")
            raise

    def parts(self, name: str, ranks: int) -> list[Array]:
        """The forms with counts share out what is left over, as `array_split` does."""
        extra = int(self.values.integers(1, 3)) if name.endswith("v") else 0
        return np.array_split(self.draw(self.rows * ranks + extra), ranks)

    def gathered(self, name: str, parts: list[Array], own: int = -1) -> object:
        before = [part if i == own else np.zeros_like(part) for i, part in enumerate(parts)]
        needs = "dense" if name == "Allgatherv" else "forwards"
        return self.buffer(np.concatenate(before), np.concatenate(parts), needs)


def broadcast(trial: Trial, name: str, root: int) -> None:
    values = trial.draw(trial.rows)
    trial.run(name, (trial.buffer if trial.comm.rank == root else trial.result)(values), root)


def gather(trial: Trial, name: str, root: int) -> None:
    rank, parts = trial.comm.rank, trial.parts(name, trial.comm.size)
    receives = rank == root or name.startswith("All")
    in_place = trial.in_place and receives
    sent = MPI.IN_PLACE if in_place else trial.buffer(parts[rank])
    received = trial.gathered(name, parts, rank if in_place else -1) if receives else None
    trial.run(name, sent, received, *([] if name.startswith("All") else [root]))


def scatter(trial: Trial, name: str, root: int) -> None:
    rank, parts = trial.comm.rank, trial.parts(name, trial.comm.size)
    sent = trial.buffer(np.concatenate(parts), needs="forwards") if rank == root else None
    in_place = trial.in_place and rank == root
    trial.run(name, sent, MPI.IN_PLACE if in_place else trial.result(parts[rank]), root)


def all_to_all(trial: Trial, name: str, _: int) -> None:
    rank, size = trial.comm.rank, trial.comm.size
    tables = [np.split(trial.draw(trial.rows * size), size) for _ in range(size)]
    mine, theirs = np.concatenate(tables[rank]), np.concatenate([table[rank] for table in tables])
    if trial.in_place:
        trial.run(name, MPI.IN_PLACE, trial.buffer(mine, theirs, "forwards"))
    else:
        trial.run(name, trial.buffer(mine, needs="forwards"), trial.result(theirs, "forwards"))


def reduce(trial: Trial, name: str, root: int) -> None:
    rank, size, trial.dtype = trial.comm.rank, trial.comm.size, np.dtype("i4")
    scatters = "scatter" in name
    terms = np.stack([trial.draw(trial.rows * (size if scatters else 1)) >> 8 for _ in range(size)])
    total = terms[: {"Scan": rank + 1, "Exscan": rank}.get(name, size)].sum(0, trial.dtype)
    total = np.split(total, size)[rank] if scatters else total
    receives = name != "Reduce" or rank == root
    if trial.in_place and receives and not scatters:
        sent, received = MPI.IN_PLACE, trial.buffer(terms[rank], total, "dense")
    else:
        sent = trial.buffer(terms[rank], needs="dense")
        received = trial.result(total, "dense") if receives else None
    if name == "Exscan" and rank == 0:
        trial.expected.pop()
    more = {"Reduce": {"root": root}, "Reduce_scatter": {"recvcounts": [total.size] * size}}
    trial.run(name, sent, received, **more.get(name, {}))


def neighbours(trial: Trial, name: str, _: int) -> None:
    """On a ring, in which each rank sends to the next two."""
    rank, size = trial.comm.rank, trial.comm.size
    steps = range(1, min(size, 3))
    sources = [(rank - step) % size for step in steps]
    trial.comm = trial.comm.Create_dist_graph_adjacent(sources, [(rank + i) % size for i in steps])
    count = len(steps) if "toall" in name else 1
    tables = [np.split(trial.draw(trial.rows * count), count) for _ in range(size)]
    theirs = np.concatenate([tables[source][i % count] for i, source in enumerate(sources)])
    sent = trial.buffer(np.concatenate(tables[rank]), needs="forwards")
    trial.run(name, sent, trial.result(theirs, "forwards"))
    trial.comm.Free()


def between_groups(trial: Trial, name: str, _: int) -> None:
    """The last rank is a group of its own, and the root."""
    comm, last = trial.comm, trial.comm.size - 1
    group = comm.Split(comm.rank == last)
    trial.comm = group.Create_intercomm(0, comm, 0 if comm.rank == last else last)
    # Open MPI takes the root's counts for the receivers' too, so it refuses rows.
    trial.rest = () if name == "Scatterv" and trial.form == "{}" else trial.rest
    if MPI.get_vendor()[0] == "MPICH" and name in ("Gather", "Scatter"):
        trial.all_need = "dense"
    parts, values = trial.parts(name, last), trial.draw(trial.rows)
    if comm.rank == last:
        arguments = {
            "Bcast": lambda: (trial.buffer(values), MPI.ROOT),
            "Gather": lambda: (None, trial.gathered(name, parts), MPI.ROOT),
            "Scatter": lambda: (
                trial.buffer(np.concatenate(parts), needs="forwards"),
                None,
                MPI.ROOT,
            ),
            "Allgather": lambda: (trial.buffer(values), trial.gathered(name, parts)),
        }
    else:
        mine = parts[comm.rank]
        arguments = {
            "Bcast": lambda: (trial.result(values), 0),
            "Gather": lambda: (trial.buffer(mine), None, 0),
            "Scatter": lambda: (None, trial.result(mine), 0),
            "Allgather": lambda: (trial.buffer(mine), trial.gathered(name, [values])),
        }
    trial.run(name, *arguments[name.removesuffix("v")]())
    trial.comm.Free()
    group.Free()


COLLECTIVES = {
    broadcast: "Bcast",
    gather: "Gather Gatherv Allgather Allgatherv",
    scatter: "Scatter Scatterv",
    all_to_all: "Alltoall Alltoallv",
    reduce: "Reduce Allreduce Scan Exscan Reduce_scatter Reduce_scatter_block",
    neighbours: "Neighbor_allgather Neighbor_allgatherv Neighbor_alltoall Neighbor_alltoallv",
    between_groups: "Bcast Gather Gatherv Scatter Scatterv Allgather Allgatherv",
}


def communicators(smallest: int = 2) -> Iterator[MPI.Intracomm]:
    for size in range(smallest, world.size + 1):
        comm = world.Split(0 if world.rank < size else MPI.UNDEFINED)
        if comm:
            yield comm
            comm.Free()
        # Those left out would take the processors from the others by spinning.
        waiting = world.Ibarrier()
        while not waiting.Test():
            time.sleep(0.002)


def case_every_collective() -> None:
    for comm in communicators():
        values = np.random.default_rng(comm.size)
        for collective, names in COLLECTIVES.items():
            for name in names.split():
                for form in FORMS * SCALE:
                    trial = Trial(comm, form, values, int(values.choice(LENGTHS[:7])))
                    collective(trial, name, int(values.integers(comm.size)))


def case_every_root_and_size() -> None:
    for comm in communicators():
        values = np.random.default_rng(comm.size)
        for collective, name in [(broadcast, "Bcast"), (gather, "Gather"), (scatter, "Scatter")]:
            for i, length in enumerate(LENGTHS * SCALE):
                collective(Trial(comm, "{}", values, length), name, i % comm.size)


def case_a_rank_copies_all_of_its_own_long_rows() -> None:
    rows = np.arange(3 * 7600.0).reshape(3, 7600)[:2, :7500]
    for call in (MPI.COMM_SELF.Iallgather, MPI.COMM_SELF.Ialltoall):
        received = np.zeros((7500, 2)).T
        call(mpi(rows), mpi(received)).Wait()
        assert_same(received, rows)


def case_long_rows_are_gathered_between_groups() -> None:
    rows = np.arange(3000 * (world.size - 1)).reshape(-1, 3000)
    group = world.Split(world.rank == 0)
    between = group.Create_intercomm(0, world, int(world.rank == 0))
    if world.rank == 0:
        gathered = np.zeros_like(rows)
        between.Gather(None, mpi(gathered), MPI.ROOT)
        assert_same(gathered, rows)
    else:
        between.Gather(rows[world.rank - 1], None, 0)
    between.Free()
    group.Free()


def case_a_tree_keeps_transposed_parts_apart() -> None:
    def numbers(rank: int) -> Array:
        return (np.arange(6.0).reshape(2, 3) + 10 * rank).T

    for comm in communicators(4):
        for root in range(comm.size):
            named, unnamed = np.zeros((2, comm.size, 3, 2))
            comm.Gather(mpi(numbers(comm.rank)), named, root)
            [comm.Gather][0](mpi(numbers(comm.rank), call="Gather"), unnamed, root)
            if comm.rank == root:
                assert_same(named, np.stack([numbers(rank) for rank in range(comm.size)]))
                assert_same(unnamed, named)


if __name__ == "__main__":
    for case in sys.argv[1:]:
        globals()[case]()
        print("passed")
