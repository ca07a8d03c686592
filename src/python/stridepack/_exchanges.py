"""Halos and redistributions, over mpi4py's communicators."""

import dataclasses
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import Overflow
from ._dtypes import DtypeLike, format_of, numpy_dtype

if TYPE_CHECKING:
    from mpi4py import MPI

    from ._group import Group

# One for all dimensions of the grid, or one for each, which may be a pair for the two sides.
Widths: TypeAlias = int | Sequence[int | tuple[int, int]]


@dataclasses.dataclass(frozen=True, eq=False)
class Field:
    """An array of a halo, with its own `width`, or with other axes than its first ones.

    `axes` has the array's axis, or None, for each dimension of the grid. Along the dimensions in
    `staggered`, the last point of a block is also the first of the next, which owns it.
    """

    array: object
    width: Widths | None = None
    axes: Sequence[int | None] = ()
    staggered: Sequence[int] = ()


class _Exchange:
    def __init__(
        self, comm: "MPI.Comm", make: Callable[["Group[_core.Exchanger]"], _core.Exchanger]
    ) -> None:
        from ._group import Group

        group = Group(comm, make)
        self._exchanger, self._end = group.exchanger, group.tie_to(self)

    def test(self) -> bool:
        """Writes what has arrived, and returns whether the step is over."""
        return self._exchanger.finish(False)

    def wait(self) -> None:
        self._exchanger.finish(True)

    def close(self) -> None:
        """Ends it for this rank without waiting, as dropping it does."""
        self._end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Halo(_Exchange):
    """The ghost cells of arrays that are cut into blocks over a Cartesian communicator.

    It is made by all ranks together. `fields` is an array with its ghosts or a `Field`, or a list
    of those. A step may be given other arrays with the same dtypes, shapes and strides.
    """

    def __init__(
        self, cart: "MPI.Comm", fields: object, width: Widths = 1, *, corners: bool = True
    ) -> None:
        given = fields if isinstance(fields, list | tuple) else [fields]
        listed = [each if isinstance(each, Field) else Field(each) for each in given]

        def make(group: "Group[_core.Exchanger]") -> _core.Exchanger:
            grid = group.dimensions()
            return _core.Exchanger(group.comm, group.agree, grid, listed, width, corners)

        super().__init__(cart, make)

    def exchange(self, arrays: object = None) -> None:
        """Gives each ghost the value of its cell. Ghosts beyond a wall are left alone."""
        self._exchanger.run(arrays, None)

    def start(self, arrays: object = None) -> None:
        """Reads all that it sends. `test` or `wait` writes the ghosts."""
        self._exchanger.start(arrays, None)

    def accumulate(self, arrays: object = None, reduction: str = "sum") -> None:
        """Combines each ghost into its cell, in the same order on every run."""
        self.start_accumulation(arrays, reduction)
        self.wait()

    def start_accumulation(self, arrays: object = None, reduction: str = "sum") -> None:
        self._exchanger.start_accumulation(arrays, reduction)


class Redistribution(_Exchange):
    """Moves an array from one set of blocks to another, with a cast if the dtypes differ.

    It is made by all ranks together. Each has `src` and wants `dst`, and an origin is the global
    index of a block's first element. A step may be given other arrays of the same layouts.
    """

    def __init__(
        self,
        comm: "MPI.Comm",
        dst: object,
        dst_origin: int | Sequence[int],
        src: object,
        src_origin: int | Sequence[int],
        *,
        overflow: Overflow = "saturate",
    ) -> None:
        def make(group: "Group[_core.Exchanger]") -> _core.Exchanger:
            blocks = dst, dst_origin, src, src_origin
            return _core.Exchanger(group.comm, group.agree, *blocks, overflow)

        super().__init__(comm, make)

    def run(self, dst: object = None, src: object = None) -> None:
        self._exchanger.run(dst, src)

    def start(self, dst: object = None, src: object = None) -> None:
        """Reads all that it sends. `test` or `wait` writes `dst`."""
        self._exchanger.start(dst, src)


def allocate(shape: int | Sequence[int], dtype: DtypeLike = float) -> NDArray[Any]:
    """Zeros that the other ranks of this machine can read in place during an exchange."""
    zeros = np.broadcast_to(np.zeros((), numpy_dtype(format_of(dtype))), shape)
    address, owner = _core.allocate_shared(zeros.nbytes)
    interface = {"version": 3, "shape": (zeros.nbytes,), "typestr": "|u1", "data": (address, False)}
    memory = np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))
    memory.fill(0)
    return memory.view(zeros.dtype).reshape(zeros.shape)
