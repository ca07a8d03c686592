"""`Halo` and `Redistribution`. All ranks draw one global array, and cut their parts from it."""

import gc
import itertools
import multiprocessing
import sys
import weakref
from collections.abc import Iterator

import ml_dtypes
import numpy as np
import pytest
from mpi4py import MPI

import stridepack
from stridepack import Field, Halo, Redistribution, _group

from support import SCALE, Array, assert_same, ctrl_c, random_view

world = MPI.COMM_WORLD
rank, ranks = world.rank, world.size
rng = np.random.default_rng(13)
NUMBERS = ["u1", "?", "f2", ml_dtypes.bfloat16, ">i4", "f4", "i8", "c16"]


def transports() -> Iterator[None]:
    for limit in ("", "0"):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("STRIDEPACK_MAX_SHARED_BYTES", limit)
            yield


def share(length: int, index: int, count: int) -> range:
    return range(length * index // count, length * (index + 1) // count)


def block_of(whole: Array, cart: MPI.Cartcomm, widths: list[tuple[int, int]]) -> Array:
    """With the ghosts of a periodic grid."""
    for axis, (low, high) in enumerate(widths):
        own = share(whole.shape[axis], cart.coords[axis], cart.dims[axis])
        whole = whole.take(range(own.start - low, own.stop + high), axis, mode="wrap")
    return whole


def inner(block: Array, widths: list[tuple[int, int]]) -> Array:
    return block[tuple(slice(low, -high or None) for low, high in widths)]


def case_ghosts_get_their_cells() -> None:
    own_rng = np.random.default_rng(rank)
    for _, dims in itertools.product(range(SCALE), ([ranks, 1], [1, ranks])):
        cart = world.Create_cart(dims, [True, True])
        for _ in transports():
            widths = [tuple(rng.integers(4, size=2).tolist()) for _ in dims]
            wholes = [rng.integers(0, 99, (9, 14, 3)).astype(dtype) for dtype in NUMBERS]
            expected = [block_of(whole, cart, widths) for whole in wholes]
            arrays = [random_view(own_rng, each.shape, each.dtype) for each in expected]
            with Halo(cart, arrays, widths) as halo:
                for blocks in (True, False):
                    for array, block in zip(arrays, expected, strict=True):
                        array[...] = 0
                        inner(array, widths)[...] = inner(block, widths)
                    halo.exchange() if blocks else halo.start()
                    while not halo.test():
                        pass
                    for array, block in zip(arrays, expected, strict=True):
                        assert_same(array, block)


def case_field_options_and_accumulation() -> None:
    cart = world.Create_cart([ranks], [True])
    before, after = (rank - 1) % ranks, (rank + 1) % ranks
    rows, faces = np.full((2, 5), rank), np.full(4, rank)
    Halo(cart, [Field(rows, [(2, 0)], axes=[-1]), Field(faces, 0, staggered=[0])]).exchange()
    assert rows.tolist() == [[before, before, rank, rank, rank]] * 2
    assert faces.tolist() == [rank, rank, rank, after]

    halo, other = Halo(cart, np.zeros(4)), np.full(4, rank + 1.0)
    halo.accumulate(other)
    assert other.tolist() == [rank + 1, rank + before + 2, rank + after + 2, rank + 1]
    other[...] = rank
    halo.accumulate([other], "max")
    assert other.tolist() == [rank, max(rank, before), max(rank, after), rank]

    walled = np.pad(np.full((2, 2), rank), 1, constant_values=-1)
    Halo(world.Create_cart([ranks, 1], [False, True]), walled, corners=False).exchange()
    assert walled[0].tolist() == [-1, rank - 1, rank - 1, -1]


def case_rows_become_columns() -> None:
    whole = rng.integers(0, 99, (300, 1600))
    rows, columns = share(300, rank, ranks), share(1600, rank, ranks)
    for _ in transports():
        for sent, wanted in [("f8", "f8"), ("f2", "f2"), ("c8", "c8"), ("?", "?"), ("i4", "bf16")]:
            src = stridepack.allocate((len(rows), 1600), sent)
            assert not src.any()
            src[...] = whole[rows]
            dst = stridepack.allocate((300, len(columns)), wanted)[::-1]
            move = Redistribution(world, dst, (0, columns.start), src, (rows.start, 0))
            move.run()
            assert_same(dst, whole[:, columns].astype(src.dtype).astype(dst.dtype))
            other = np.ones_like(dst, order="C")[::-1]
            move.start(other, np.zeros_like(src))
            move.wait()
            assert not other.any()


def case_a_bad_argument_raises_on_every_rank() -> None:
    cart, last = world.Create_cart([ranks], [True]), ranks - 1
    for kind, words, changes in [
        (TypeError, "not str", {"fields": "u"}),
        (TypeError, "moves numbers", {"fields": np.zeros(6, "S3")}),
        (TypeError, "integer", {"width": 1.5}),
        (TypeError, "pair", {"width": [(1, 2, 3)]}),
        (TypeError, "integer", {"fields": Field(np.zeros(6), axes="x")}),
        (ValueError, "no room", {"width": 4}),
        (ValueError, "read-only", {"fields": np.broadcast_to(0.0, 6)}),
        (ValueError, "2 fields", {"fields": [np.zeros(6), np.zeros(6)]}),
    ]:
        with pytest.raises(kind, match=f"on rank {last}: .*{words}"):
            Halo(cart, **{"fields": np.zeros(6)} | (changes if rank == last else {}))
    with pytest.raises(ValueError, match="Create_cart"):
        Halo(world, np.zeros(6))
    with pytest.raises(TypeError, match=f"on rank {last}: .*integer"):
        Redistribution(world, np.zeros(1), None if rank == last else 0, np.zeros(1), rank)
    with pytest.raises(ValueError, match="on rank"):
        Redistribution(world, np.zeros(1), ranks, np.zeros(1), rank)


def case_a_plan_keeps_its_arrays_and_checks_others() -> None:
    planned, given = np.zeros(6), np.full(6, 1.0 * rank)
    alive = [weakref.ref(planned), weakref.ref(given)]
    halo = Halo(world.Create_cart([ranks], [True]), planned)
    for wrong in (np.zeros(7), np.zeros(12)[::2], np.zeros(6, int), [planned, given], "u"):
        with pytest.raises(stridepack.Error):
            halo.exchange(wrong)
    halo.start(given)
    with pytest.raises(ValueError, match="not been waited for"):
        halo.start()
    del planned, given
    given = alive[1]()
    halo.wait()
    assert given[0] == (rank - 1) % ranks
    del given
    assert [each() is None for each in alive] == [False, True]
    del halo
    gc.collect()
    while _group._groups:
        _group._free_settled()
    assert alive[0]() is None


def case_a_rank_that_leaves_is_noticed() -> None:
    cart = world.Create_cart([ranks], [True])
    for _ in transports():
        # Each face is one block, since MPICH 4.0 leaks the datatype of a cancelled receive.
        halo = Halo(cart, np.zeros((4, 50_000)), [(1, 0)])
        if rank == 0:
            with ctrl_c():
                halo.exchange()
        world.Barrier()
        with pytest.raises(ValueError, match="left the exchange" if rank else "has ended"):
            for _ in range(ranks + 1):
                halo.exchange()
        world.Barrier()


def case_the_child_of_a_fork_leaves_the_plan_to_its_parent() -> None:
    cells = np.full((6, 20_000), rank)
    plans = [Halo(world.Create_cart([ranks], [True]), cells)]
    if rank == 0:
        child = multiprocessing.get_context("fork").Process(target=plans.clear)
        child.start()
        child.join()
    world.Barrier()
    plans[0].exchange()
    assert (cells[0] == (rank - 1) % ranks).all()


if __name__ == "__main__":
    for case in sys.argv[1:]:
        globals()[case]()
        print("passed")
    held_until_exit = Halo(world.Create_cart([ranks], [True]), np.zeros(4))
