"""Which part of a view one item of its MPI datatype is.

mpi4py takes a buffer's length over its datatype's extent as the count, and a collective divides
that among the ranks. So the item that the datatype describes is an element, a row or the whole
view, and its extent is the stride between items.
"""

import atexit
import ctypes
import functools
import math
from typing import Any, NamedTuple

from mpi4py import MPI

from . import _mpi_types
from ._mpi_types import PREDEFINED, Committed
from ._records import Spans


class TypedItems(NamedTuple):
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
        return self.dtype in PREDEFINED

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

    def plain(self) -> TypedItems:
        """One that is right in any call that does not divide it.

        So its items lie apart, however many there are. Open MPI's trees keep the items of several
        ranks in a row, at the datatype's extent, where the rows of a transpose would overlap.
        """
        if self.dense and math.prod(self.shape) <= _mpi_types.MAX_COUNT:
            return self.elements()
        if self.shape[0] == 1 or self.strides[0] >= self._reach_bytes(1):
            return self.rows()
        return self._whole()

    def elements(self) -> TypedItems:
        """The layout is dense."""
        return self._as_items(math.prod(self.shape), self.width, len(self.shape))

    def rows(self) -> TypedItems:
        """Or the whole view, if the rows can't be items."""
        if self.shape[:1] <= (1,):
            return self._as_items(1, self._reach_bytes(0), 0)
        if self.shape[0] > _mpi_types.MAX_COUNT or self.strides[0] <= 0:
            return self._whole()
        return self._as_items(self.shape[0], self.strides[0], 1)

    def _whole(self) -> TypedItems:
        return self._as_items(1, self._reach_bytes(0), 0, divisible=False)

    def _reach_bytes(self, first_axis: int) -> int:
        axes = zip(self.shape[first_axis:], self.strides[first_axis:], strict=True)
        return self.width + sum((count - 1) * abs(stride) for count, stride in axes)

    def _as_items(
        self, items: int, extent: int, first_axis: int, divisible: bool = True
    ) -> TypedItems:
        _mpi_types.begin_use()
        if 0 in self.shape or all(start == stop for start, stop in self.spans):
            return TypedItems(Committed(PREDEFINED.get(self.dtype, MPI.BYTE)), 0, 0, 0, True)
        shape, strides = self.shape[first_axis:], self.strides[first_axis:]
        committed, offset = _mpi_types.item_type(self.dtype, self.spans, shape, strides, extent)
        return TypedItems(committed, items, items * extent, offset, divisible)


@functools.lru_cache(maxsize=32)
def _recent_layout(*fields: Any) -> tuple[Layout, TypedItems]:
    layout = Layout(*fields)
    return layout, layout.plain()


atexit.register(_recent_layout.cache_clear)


def plain_layout(*fields: object) -> tuple[Layout, TypedItems]:
    """The layout with these fields, and its `plain` items."""
    _mpi_types.begin_use()
    return _recent_layout(*fields)
