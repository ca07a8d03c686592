"""The ways to look at a part of a tensor, in memory or in a file."""

import copy
import math
import operator
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Generic, Self, SupportsIndex, TypeAlias, TypeVar

from . import _core
from ._arguments import integer, integers, shown
from ._dtypes import Dtype, DtypeLike, data_spans, format_of
from ._errors import BoundsError, InvalidTypeError, InvalidValueError

_Item: TypeAlias = SupportsIndex | slice | EllipsisType | None
Index: TypeAlias = _Item | tuple[_Item, ...]
Handle = TypeVar("Handle", _core.View, _core.StoredTensor)


def _position(item: object, axis: int, length: int) -> int:
    # NumPy reads a bool or an array as a list of positions, even if it has only one.
    kind = str(getattr(item, "dtype", type(item).__name__))
    basic = not kind.endswith("bool") and getattr(item, "ndim", 0) == 0
    if not (basic and isinstance(item, SupportsIndex)):
        raise InvalidTypeError(
            f"an index is an integer, a slice, ... or None, not {type(item).__name__}; "
            "stridepack.gather takes a list"
        )
    position = operator.index(item)
    if not -length <= position < length:
        raise BoundsError(
            f"index {shown(position)} is out of bounds for axis {axis} of length {length}"
        )
    return position


class LaidOut(Generic[Handle]):
    _handle: Handle
    # The dtype of elements that are only bytes to stridepack. The handle then has one more axis.
    _record: Dtype | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        shape = self._handle.shape
        return tuple(shape if self._record is None else shape[:-1])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise InvalidTypeError("a tensor without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Index) -> Self:
        """NumPy's basic indexing. Nothing is copied or read."""
        items = index if isinstance(index, tuple) else (index,)
        ellipses = sum(item is Ellipsis for item in items)
        given = sum(item is not None for item in items) - ellipses
        if ellipses > 1:
            raise BoundsError("an index may have only one ellipsis")
        if given > self.ndim:
            raise BoundsError(f"too many indices: {given} for shape {self.shape}")
        handle, shape, old_axis, axis = self._handle, self.shape, 0, 0
        for item in items:
            if item is None:
                handle = handle.new_axis(axis)
                axis += 1
            elif item is Ellipsis:
                axis += len(shape) - given
                old_axis += len(shape) - given
            elif isinstance(item, slice):
                taken = range(shape[old_axis])[item]
                if len(taken) < 2:
                    taken = range(taken[0], taken[0] + 1) if taken else range(0)
                stop = taken.stop if taken.stop >= 0 else None
                handle = handle.slice(axis, taken.start, stop, taken.step)
                axis += 1
                old_axis += 1
            else:
                handle = handle.select(axis, _position(item, old_axis, shape[old_axis]))
                old_axis += 1
        return self._with(handle)

    def permute(self, axes: Sequence[int]) -> Self:
        """Axis i of the result is axis `axes[i]`."""
        order = [self._axis(axis) for axis in axes]
        if sorted(order) != list(range(self.ndim)):
            raise InvalidValueError(f"{tuple(axes)} is no order of the axes of shape {self.shape}")
        return self._with(self._handle.permute(order + [self.ndim] * (self._record is not None)))

    @property
    def T(self) -> Self:
        """The axes in reverse order."""
        return self.permute(range(self.ndim)[::-1])

    def broadcast(self, shape: int | Sequence[int]) -> Self:
        """By NumPy's rules: axes are added in front, and those of length 1 are repeated."""
        lengths = integers(shape, "a length") + self._handle.shape[self.ndim :]
        return self._with(self._handle.broadcast(lengths))

    def reinterpret(self, dtype: DtypeLike) -> Self:
        """The same bits as other elements. For another width the last axis changes its length."""
        old, new = self._plain_bytes().format, format_of(dtype)
        if self._record is not None:
            if 8 * self._record.itemsize != new.storage_bits:
                raise InvalidTypeError(f"{self._record} and {new.dtype} are not of one width")
            numbers = self._with(self._handle.reinterpret(new).select(-1, 0))
            numbers._record = None
            return numbers
        if old.padded and new.storage_bits == _core.Format(old.dtype).storage_bits:
            new = _core.Format(new.dtype, padded=True)
        elif {old.dtype, new.dtype} == {"float32", "tfloat32"} and not new.swapped:
            new = _core.Format(new.dtype, swapped=old.swapped)
        return self._with(self._handle.reinterpret(new))

    def _axis(self, axis: int) -> int:
        axis = integer(axis, "an axis")
        if not -self.ndim <= axis < self.ndim:
            raise BoundsError(f"there is no axis {axis} in shape {self.shape}")
        return axis % self.ndim

    def _with(self, handle: Handle) -> Self:
        part = copy.copy(self)
        part._handle = handle
        return part

    def _parts(self) -> list[Handle]:
        """Handles that together reach the data and none of the gaps in records."""
        if self._record is None:
            return [self._handle]
        return [self._handle.slice(-1, start, stop, 1) for start, stop in data_spans(self._record)]

    def _plain_bytes(self) -> Handle:
        """The handle, for a use that looks at stored bits."""
        element = self._handle.format
        if element.negated or element.conjugated:
            raise InvalidValueError(
                "the memory of a lazily negated or conjugated tensor does not hold its values; "
                "pass stridepack.contiguous(tensor)"
            )
        return self._handle

    def _element_name(self) -> str:
        return self._handle.format.dtype if self._record is None else str(self._record)
