"""MPI datatypes for strided layouts, and their lifetimes. Importing this imports mpi4py.

mpi4py takes a buffer's length over its datatype's extent as the count, and a collective divides
that among the ranks. So the datatype is one step of the outermost axis, with the stride as its
extent. Where that can't be, it is the whole view, and mpi4py refuses to divide a count of 1.
"""

import atexit
import functools
import weakref
from collections.abc import Callable, Sequence
from typing import ClassVar

from mpi4py import MPI

from ._core import Format
from ._dtypes import NUMPY_NAMES, numpy_dtype
from ._errors import InvalidValueError

# Before MPI 4, a count is an int.
MAX_COUNT = 2**31 - 1
# MPICH 4.0 can pack wrongly once a process has held a few hundred types at a time.
_CACHED_TYPES = 64

# mpi4py lets a reduction have a plain array on its other side only if it picks the very same type.
_PREDEFINED = {
    name: MPI.Datatype.fromcode(numpy_dtype(Format(name)).char)
    for name in (*NUMPY_NAMES, "tfloat32")
    if name != "float16"
}
_REAL_PARTS = {"complex64": MPI.FLOAT, "complex128": MPI.DOUBLE}

# A finalizer may run on any thread and at any time, so it only leaves its datatype here.
# mpi4py's `free` does nothing to a predefined or freed datatype, or after Finalize.
_retired: list[MPI.Datatype] = []


class Committed:
    """A datatype that is freed some time after the last reference to this object has gone."""

    live: ClassVar[weakref.WeakSet["Committed"]] = weakref.WeakSet()
    retire: ClassVar[Callable[[MPI.Datatype], None]] = _retired.append

    def __init__(self, datatype: MPI.Datatype, count: int) -> None:
        self.datatype = datatype
        self.nominal_bytes = count * datatype.extent
        self.free_of_overlap = False
        self.live.add(self)

    def __del__(self) -> None:
        type(self).retire(self.datatype)


class _Builder:
    """Spells a layout with byte strides only, so that no library's rules on padding matter."""

    def __init__(self) -> None:
        self.made: list[MPI.Datatype] = []

    def keep(self, datatype: MPI.Datatype) -> MPI.Datatype:
        self.made.append(datatype)
        return datatype

    def element(
        self, dtype: str, spans: Sequence[tuple[int, int]], strides: Sequence[int]
    ) -> MPI.Datatype:
        if dtype not in _PREDEFINED:
            # It is derived even if it is one byte, so that MPI refuses to add it up as integers.
            lengths, starts = [stop - start for start, stop in spans], [span[0] for span in spans]
            return self.keep(MPI.BYTE.Create_hindexed(lengths, starts))
        # Open MPI 5 rounds the stride of a complex number down to a multiple of its size.
        if dtype in _REAL_PARTS and any(stride % spans[0][1] for stride in strides):
            return self.keep(_REAL_PARTS[dtype].Create_contiguous(2))
        return _PREDEFINED[dtype]

    def join(self, parts: Sequence[tuple[int, MPI.Datatype]]) -> MPI.Datatype:
        displacements, types = zip(*parts, strict=True)
        return self.keep(MPI.Datatype.Create_struct([1] * len(parts), displacements, types))

    def repeat(self, count: int, stride: int, item: MPI.Datatype) -> MPI.Datatype:
        if count == 1:
            return item
        # Open MPI takes a stride of -1 to mean the extent, so pairs go by a stride of -2.
        if stride == -1:
            group_count, group = 2, self.join([(0, item), (-1, item)])
        elif count > MAX_COUNT:
            group_count, group = MAX_COUNT, self.repeat(MAX_COUNT, stride, item)
        elif item.is_predefined and stride == item.size:
            return self.keep(item.Create_contiguous(count))
        else:
            return self.keep(item.Create_hvector(count, 1, stride))
        groups, rest = divmod(count, group_count)
        whole = self.repeat(groups, group_count * stride, group)
        if rest == 0:
            return whole
        return self.join([(0, whole), ((count - rest) * stride, self.repeat(rest, stride, item))])


def _coalesced(shape: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]]:
    """Counts and strides that give the same order, innermost first."""
    axes: list[tuple[int, int]] = []
    for count, stride in zip(reversed(shape), reversed(strides), strict=True):
        if axes and stride == axes[-1][0] * axes[-1][1] and count * axes[-1][0] <= MAX_COUNT:
            axes[-1] = (count * axes[-1][0], axes[-1][1])
        elif count != 1:
            axes.append((count, stride))
    return axes


@functools.lru_cache(maxsize=_CACHED_TYPES)
def _build(
    dtype: str, spans: tuple[tuple[int, int], ...], shape: tuple[int, ...], strides: tuple[int, ...]
) -> Committed:
    if 0 in shape or all(start == stop for start, stop in spans):
        return Committed(_PREDEFINED.get(dtype, MPI.BYTE), 0)
    _free_at_finalize()
    axes = _coalesced(shape, strides)
    builder = _Builder()
    try:
        item = builder.element(dtype, spans, [stride for _, stride in axes])
        divisible = axes and axes[-1][0] <= MAX_COUNT and axes[-1][1] > 0
        count, extent = axes.pop() if divisible else (1, spans[-1][1])
        for axis in axes:
            item = builder.repeat(*axis, item)
        if not item.is_predefined or extent != item.size:
            item = item.Create_resized(0, extent).Commit()
        return Committed(item, count)
    finally:
        for part in builder.made:
            part.Free()


def _free_retired() -> None:
    while True:
        try:
            datatype = _retired.pop()
        except IndexError:
            return
        datatype.free()


def _on_finalize(*_: object) -> None:
    _free_retired()
    for committed in list(Committed.live):
        committed.datatype.free()


def _on_exit() -> None:
    """Other exit handlers may still send what they hold, so that is freed as it is collected."""
    Committed.retire = MPI.Datatype.free
    _build.cache_clear()
    _free_retired()


@functools.cache
def _free_at_finalize() -> None:
    """MPI deletes the attributes of COMM_SELF first, but mpi4py may finalize after Python ends."""
    MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=_on_finalize), None)
    atexit.register(_on_exit)


def describe(
    dtype: str, spans: tuple[tuple[int, int], ...], shape: tuple[int, ...], strides: tuple[int, ...]
) -> Committed:
    """`spans` are the ranges of bytes of one element, and `strides` count bytes."""
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise InvalidValueError("stridepack.mpi works only between MPI's Init and Finalize")
    _free_retired()
    return _build(dtype, spans, shape, strides)
