"""MPI datatypes for strided layouts, and their lifetimes. Importing this imports mpi4py.

mpi4py takes a buffer's length over its datatype's extent as the count, and a collective divides
that among the ranks. So the item that the datatype describes is an element, a row or the whole
view, and its extent is the stride between items.
"""

import atexit
import ctypes
import functools
import math
import weakref
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, TypeAlias

from mpi4py import MPI

from ._errors import InvalidValueError

# Before MPI 4, a count is an int.
MAX_COUNT = 2**31 - 1
_CACHED_TYPES = 64

# The ranges of bytes of one element that hold data.
Spans: TypeAlias = tuple[tuple[int, int], ...]

# mpi4py lets a reduction have a plain array on its other side only if it picks the very same type.
_PREDEFINED = {
    "bool": MPI.C_BOOL,
    "int8": MPI.SIGNED_CHAR,
    "int16": MPI.SHORT,
    "int32": MPI.INT,
    "int64": MPI.LONG,
    "uint8": MPI.UNSIGNED_CHAR,
    "uint16": MPI.UNSIGNED_SHORT,
    "uint32": MPI.UNSIGNED,
    "uint64": MPI.UNSIGNED_LONG,
    "float32": MPI.FLOAT,
    "tfloat32": MPI.FLOAT,
    "float64": MPI.DOUBLE,
    "complex64": MPI.C_FLOAT_COMPLEX,
    "complex128": MPI.C_DOUBLE_COMPLEX,
}
HOST = MPI.get_vendor()[0], MPI.get_vendor()[1][0]
_OPEN_MPI_PIECE_BYTES = 65536

# A finalizer may run on any thread and at any time, so it only leaves its datatype here.
_retired: list[MPI.Datatype] = []


def _free(datatype: MPI.Datatype) -> None:
    if datatype and not MPI.Is_finalized() and not datatype.is_predefined:
        datatype.Free()


class Committed:
    """A datatype that is freed some time after the last reference to this object has gone."""

    live: ClassVar[weakref.WeakSet["Committed"]] = weakref.WeakSet()
    retire: ClassVar[Callable[[MPI.Datatype], None]] = _retired.append

    def __init__(self, datatype: MPI.Datatype) -> None:
        self.datatype = datatype
        self.live.add(self)

    def __del__(self) -> None:
        type(self).retire(self.datatype)


class Spelling(NamedTuple):
    """A layout as `items` of a datatype, the first of them `offset_bytes` from element 0."""

    committed: Committed
    items: int
    nominal_bytes: int
    offset_bytes: int
    divisible: bool

    @property
    def datatype(self) -> MPI.Datatype:
        return self.committed.datatype

    def assign_to(self, other: MPI.Datatype) -> None:
        """Makes `other` name this datatype, without owning it."""
        ctypes.memmove(MPI._addressof(other), MPI._addressof(self.datatype), MPI._sizeof(other))


class Layout(NamedTuple):
    """Strided elements of `width` bytes. The strides count bytes."""

    dtype: str
    spans: Spans
    width: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def has_arithmetic(self) -> bool:
        return self.dtype in _PREDEFINED

    def without_gaps(self) -> "Layout":
        strides = (self.width * math.prod(self.shape[i + 1 :]) for i in range(len(self.shape)))
        return self._replace(strides=tuple(strides))

    def for_files(self) -> "Layout":
        """With a predefined type if there can be one. The layout is dense."""
        if self.has_arithmetic or self.spans != ((0, self.width),):
            return self
        return Layout("uint8", ((0, 1),), 1, (math.prod(self.shape) * self.width,), (1,))

    @property
    def dense(self) -> bool:
        """Whether it is in C order without gaps between the elements."""
        step = self.width
        for count, stride in zip(reversed(self.shape), reversed(self.strides), strict=True):
            if count != 1 and stride != step:
                return 0 in self.shape
            step *= count
        return True

    def plain(self) -> Spelling:
        """One that is right in any call that does not divide it.

        So its items lie apart, however many there are. Open MPI's trees keep the items of several
        ranks in a row, at the datatype's extent, where the rows of a transpose would overlap.
        """
        if self.dense and math.prod(self.shape) <= MAX_COUNT:
            return self.elements()
        if self.shape[0] == 1 or self.strides[0] >= self._reach_bytes(1):
            return self.rows()
        return self._whole()

    def elements(self) -> Spelling:
        """The layout is dense."""
        return self._spell(math.prod(self.shape), self.width, len(self.shape))

    def rows(self) -> Spelling:
        """Or the whole view, if the rows can't be items."""
        if self.shape[:1] <= (1,):
            return self._spell(1, self._reach_bytes(0), 0)
        if self.shape[0] > MAX_COUNT or self.strides[0] <= 0:
            return self._whole()
        return self._spell(self.shape[0], self.strides[0], 1)

    def _whole(self) -> Spelling:
        return self._spell(1, self._reach_bytes(0), 0, divisible=False)

    def _reach_bytes(self, first_axis: int) -> int:
        axes = zip(self.shape[first_axis:], self.strides[first_axis:], strict=True)
        return self.width + sum((count - 1) * abs(stride) for count, stride in axes)

    def _spell(self, items: int, extent: int, first_axis: int, divisible: bool = True) -> Spelling:
        if not MPI.Is_initialized() or MPI.Is_finalized():
            raise InvalidValueError("stridepack.mpi works only between MPI's Init and Finalize")
        _free_retired()
        if 0 in self.shape or all(start == stop for start, stop in self.spans):
            return Spelling(Committed(_PREDEFINED.get(self.dtype, MPI.BYTE)), 0, 0, 0, True)
        shape, strides = self.shape[first_axis:], self.strides[first_axis:]
        committed, offset = _build(self.dtype, self.spans, shape, strides, extent)
        return Spelling(committed, items, items * extent, offset, divisible)


class _Builder:
    """Spells a layout with byte strides only, so that no library's rules on padding matter."""

    def __init__(self) -> None:
        self.made: list[MPI.Datatype] = []

    def keep(self, datatype: MPI.Datatype) -> MPI.Datatype:
        self.made.append(datatype)
        return datatype

    def element(self, dtype: str, spans: Spans, strides: Sequence[int]) -> MPI.Datatype:
        # Open MPI 5 may round a stride down to a multiple of the element's size.
        off_grid = HOST[0] == "Open MPI" and any(stride % spans[0][1] for stride in strides)
        if dtype in _PREDEFINED and not off_grid:
            return _PREDEFINED[dtype]
        # PACKED matches any type, and has no arithmetic. Open MPI would accumulate BYTE.
        lengths, starts = [stop - start for start, stop in spans], [span[0] for span in spans]
        return self.keep(MPI.PACKED.Create_hindexed(lengths, starts))

    def finish(self, item: MPI.Datatype, extent: int) -> MPI.Datatype:
        """Returns a committed type that is not among those made."""
        if item.is_predefined and extent == item.size:
            return item
        # Open MPI copies a rank's own share in pieces. If the item is one block, it drops a last
        # piece that starts inside an item. A type that has been shifted is spared.
        one_block = item.size == item.true_extent != extent
        if HOST[0] == "Open MPI" and one_block and _OPEN_MPI_PIECE_BYTES % item.size:
            item = self.join([(-1, self.join([(1, item)]))])
        resized = item.Create_resized(0, extent)
        # MPICH 4.0 takes the second byte of a gap-free type's handle for the size of its elements,
        # and packs only a multiple of that. A type that has had a gap is spared.
        if HOST == ("MPICH", 4) and extent == item.size and (resized.py2f() >> 8) & 0xFF > 1:
            resized = self.keep(self.keep(resized).Create_resized(0, extent + 1))
            resized = resized.Create_resized(0, extent)
        return resized.Commit()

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
    dtype: str, spans: Spans, shape: tuple[int, ...], strides: tuple[int, ...], extent: int
) -> tuple[Committed, int]:
    """A type that starts at the item's lowest element, and the offset of that from element 0."""
    _free_at_finalize()
    axes = _coalesced(shape, strides)
    lowest = sum((count - 1) * stride for count, stride in axes if stride < 0)
    builder = _Builder()
    try:
        item = builder.element(dtype, spans, [extent, *(stride for _, stride in axes)])
        for axis in axes:
            item = builder.repeat(*axis, item)
        if lowest != 0:
            item = builder.join([(-lowest, item)])
        return Committed(builder.finish(item, extent)), lowest
    finally:
        for part in builder.made:
            part.Free()


def _free_retired() -> None:
    while _retired:
        try:
            datatype = _retired.pop()
        except IndexError:
            return
        _free(datatype)


def _on_finalize(*_: object) -> None:
    _free_retired()
    for committed in list(Committed.live):
        _free(committed.datatype)


def _on_exit() -> None:
    """Other exit handlers may still send what they hold, so that is freed as it is collected."""
    Committed.retire = _free
    _build.cache_clear()
    _free_retired()


@functools.cache
def _free_at_finalize() -> None:
    """MPI deletes the attributes of COMM_SELF first, but mpi4py may finalize after Python ends."""
    MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=_on_finalize), None)
    atexit.register(_on_exit)
