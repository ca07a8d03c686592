"""Copies between views."""

from collections.abc import Callable
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import CopyOptions, Overflow, copy_options
from ._dtypes import FORMATS, DtypeLike
from ._errors import InvalidTypeError, InvalidValueError
from ._laid_out import LaidOut
from ._results import Framework, allocate, empty_result, result_format
from ._sources import is_instance
from ._view import View, cast_target


def require_cast(source: LaidOut[Any], target: View) -> None:
    """Refuses the pairs of dtypes that have no cast, where one of them is only bytes."""
    records = (source._record, target._record)
    if (records[0] is None) != (records[1] is None) or records[0] != records[1]:
        raise InvalidTypeError(
            f"there is no cast from {source._element_name()} to {target.dtype}: structures, "
            "strings, dates and the like are copied only between equal dtypes"
        )


def require_shape(source: LaidOut[Any], target: View) -> None:
    if source.shape != target.shape:
        raise InvalidValueError(
            f"the source has shape {source.shape}, but the destination {target.shape}; to repeat "
            "the source, use numpy.broadcast_to, Tensor.expand or stridepack's broadcast method"
        )


def _apart(source: View, target: View) -> View:
    """Records with gaps take several passes, so what they read must be safe from the first."""
    a, b = source._handle, target._handle
    disjoint = a.origin + a.high_byte <= b.origin + b.low_byte or (
        b.origin + b.high_byte <= a.origin + a.low_byte
    )
    return source if disjoint or len(target._parts()) == 1 else View(np.asarray(source))


def _pairs(source: View, target: View) -> list[tuple[_core.View, _core.View]]:
    require_cast(source, target)
    if target._record is None:
        return [(source._use(), target._use(writes=True))]
    return list(zip(_apart(source, target)._parts(), target._parts(), strict=True))


def copy(
    dst: object,
    src: object,
    *,
    where: object = None,
    overflow: Overflow = "saturate",
    threads: int | None = None,
) -> None:
    """Copies `src` into `dst`, which has the same shape, with a cast if their dtypes differ.

    `where` is a mask of bool or bit that broadcasts to that shape. `overflow` says what a float
    type without infinity makes of a value beyond its range. If the two sides share memory, `dst`
    gets the values that `src` had before the call.
    """
    options = copy_options(overflow, threads)
    if where is None and type(dst) is np.ndarray and type(src) is np.ndarray:
        src_format, dst_format = FORMATS.get(src.dtype), FORMATS.get(dst.dtype)
        if src_format and dst_format and src.shape == dst.shape:
            _core.copy_arrays(src, src_format, dst, dst_format, *options)
            return
    source, target = View(src), View(dst)
    require_shape(source, target)
    if where is None:
        for read, written in _pairs(source, target):
            _core.copy(read, written, *options)
        return
    mask = View(where)
    if mask.dtype not in ("bool", "bit"):
        raise InvalidTypeError(f"a mask has dtype bool or bit, not {mask.dtype}")
    mask = _apart(mask, target).broadcast(target.shape)
    if target._record is not None:
        mask = mask[..., None]
    for read, written in _pairs(source, target):
        _core.copy_where(read, mask._use().broadcast(written.shape), written, *options)


def _index_list(indices: object) -> _core.View:
    if isinstance(indices, list | tuple | range):
        indices = np.array(indices, None if indices else np.int64)
    given = View(indices)
    if given._record is not None or not given.dtype.startswith(("int", "uint")):
        raise InvalidTypeError(f"indices are integers, not {given.dtype}")
    if given.ndim != 1:
        raise InvalidValueError(f"indices have one axis, unlike shape {given.shape}")
    positions = np.empty(given.shape, np.int64)
    copy(positions, given)
    return View(positions)._handle


def _move_indexed(
    move: Callable[[_core.View, int, _core.View, _core.View, str, int | None], None],
    target: View,
    source: View,
    indices: object,
    axis: int,
    options: CopyOptions,
) -> None:
    positions, axis = _index_list(indices), source._axis(axis)
    for read, written in _pairs(source, target):
        move(read, axis, positions, written, *options)


def gather(
    dst: object,
    src: object,
    indices: object,
    axis: int = 0,
    *,
    overflow: Overflow = "saturate",
    threads: int | None = None,
) -> None:
    """Position i along `axis` of `dst` gets position `indices[i]` of `src`."""
    options = copy_options(overflow, threads)
    _move_indexed(_core.gather, View(dst), View(src), indices, axis, options)


def scatter(
    dst: object,
    src: object,
    indices: object,
    axis: int = 0,
    *,
    overflow: Overflow = "saturate",
    threads: int | None = None,
) -> None:
    """Position `indices[i]` along `axis` of `dst` gets position i of `src`. No index may repeat."""
    options = copy_options(overflow, threads)
    _move_indexed(_core.scatter, View(dst), View(src), indices, axis, options)


@overload
def contiguous(
    src: NDArray[Any],
    dtype: DtypeLike | None = None,
    *,
    overflow: Overflow = "saturate",
    threads: int | None = None,
) -> NDArray[Any]: ...
@overload
def contiguous(
    src: object,
    dtype: DtypeLike | None = None,
    *,
    overflow: Overflow = "saturate",
    threads: int | None = None,
) -> Any: ...
def contiguous(
    src: object,
    dtype: DtypeLike | None = None,
    *,
    overflow: Overflow = "saturate",
    threads: int | None = None,
) -> Any:
    """A new array in C order with the values of `src`, as `dtype` or as its own.

    It is of the library of `src`: PyTorch, stridepack's `View`, or any that follows the array API
    standard. For anything else it is NumPy's.
    """
    element = FORMATS.get(src.dtype) if type(src) is np.ndarray else None
    if element and dtype is None and not element.swapped:
        array = np.empty_like(src, order="C")
        copy(array, src, overflow=overflow, threads=threads)
        return array
    source = View(src)
    if isinstance(src, View) and source._record is None:
        memory, handle = allocate(source.shape, result_format(source, dtype))
        result = View(memory)._with(handle)
    else:
        framework: Framework = "torch" if is_instance(src, "torch", "Tensor") else "numpy"
        result = empty_result(source, dtype, framework)
    target = cast_target(result, source, dtype)
    copy(target, source, overflow=overflow, threads=threads)
    if isinstance(src, View):
        return target
    namespace = getattr(src, "__array_namespace__", None)
    if namespace and isinstance(result, np.ndarray) and namespace() is not np:
        return namespace().from_dlpack(target)
    return result
