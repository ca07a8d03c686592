"""NumPy's indexing by lists, arrays and masks, as one `take` between reshapes."""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import shown
from ._errors import BoundsError, InvalidTypeError

_Stored = TypeVar("_Stored", bound=_core.StoredTensor)


def _parsed(item: object) -> Any:
    """An item of a basic index, or else an array of integers or of truth values."""
    if item is None or item is ... or type(item) in (int, slice):
        return item
    if hasattr(item, "__index__") and not isinstance(item, bool) and not hasattr(item, "dtype"):
        return item.__index__()
    try:
        array = np.asarray(item)
    except ValueError:
        array = np.asarray(None)
    if array.size == 0 and not hasattr(item, "dtype"):
        return array.astype(np.int64)
    if array.dtype.kind not in "biu":
        raise InvalidTypeError(
            "an index is an integer, a slice, ..., None, or a list or array of 64-bit integers or "
            f"truth values, unlike {shown(item)}"
        )
    if array.dtype == np.uint64 and array.size and array.max() >= 2**63:
        raise BoundsError(f"index {array.max()} lies outside every axis")
    return int(array) if array.ndim == 0 and array.dtype != bool else array


def _axes_taken(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return item.ndim if isinstance(item, np.ndarray) and item.dtype == bool else 1


def _flat_positions(lists: list[NDArray[Any]], lengths: list[int]) -> NDArray[Any]:
    """Of the elements that the lists name together, among those of their axes in C order."""
    if len(lists) == 1:
        return lists[0]
    try:
        lists = list(np.broadcast_arrays(*lists))
    except ValueError:
        shapes = ", ".join(str(each.shape) for each in lists)
        raise BoundsError(f"lists of the shapes {shapes} can't be broadcast together") from None
    flat = np.zeros(lists[0].shape, np.int64)
    for each, length in zip(lists, lengths, strict=True):
        if (outside := each[(each < -length) | (each >= length)]).size:
            raise BoundsError(f"index {outside[0]} lies outside an axis of length {length}")
        flat = flat * length + each.astype(np.int64) % max(length, 1)
    return flat


def indexed(tensor: _Stored, index: object) -> _Stored:
    items = [_parsed(item) for item in (index if isinstance(index, tuple) else (index,))]
    basic: list[Any] = []
    # By the axis of what the basic index gives.
    lists: dict[int, NDArray[Any]] = {}
    masks: dict[int, tuple[int, ...]] = {}
    # Of each list or integer, its place in the index and its axis.
    places: dict[int, int] = {}
    axis, skipped = 0, tensor.ndim - sum(map(_axes_taken, items))
    for place, item in enumerate(items):
        if isinstance(item, int | np.ndarray):
            places[place] = axis
        if not isinstance(item, np.ndarray):
            basic.append(item)
            axis += skipped if item is ... else not isinstance(item, int)
            continue
        if item.dtype == bool:
            masks[axis] = np.atleast_1d(item).shape
        for each in np.atleast_1d(item).nonzero() if item.dtype == bool else (item,):
            basic.append(slice(None) if item.ndim else None)
            lists[axis] = each
            axis += 1

    part = _core.StoredTensor.__getitem__(tensor, tuple(basic))
    if not lists:
        return part
    shape = part.shape
    for axis, lengths in masks.items():
        if (covered := shape[axis : axis + len(lengths)]) != lengths:
            raise BoundsError(f"a mask of shape {lengths} stands for axes of the shape {covered}")
    positions = _flat_positions(list(lists.values()), [shape[axis] for axis in lists])
    first = min(lists)
    others = [axis for axis in range(part.ndim) if axis not in lists]
    before, after = shape[:first], [shape[axis] for axis in others[first:]]
    part = part.permute([*others[:first], *lists, *others[first:]])
    part = part.reshape((*before, math.prod(shape[axis] for axis in lists), *after))
    part = part._take(first, positions.ravel()).reshape((*before, *positions.shape, *after))
    if max(places) - min(places) < len(places):
        return part
    # Lists and integers that stand apart give the first axes.
    listed = range(first, first + positions.ndim)
    return part.permute([*listed, *range(first), *range(listed.stop, part.ndim)])
