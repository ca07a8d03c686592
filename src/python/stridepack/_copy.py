"""Copies between views."""

import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._allocation import Framework, allocate, cast_target, empty_result, result_format
from ._arguments import Overflow
from ._dtypes import DtypeLike
from ._foreign_arrays import is_instance
from ._view import View

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _with_shortcut(function: _Function) -> _Function:
    """The extension's function that makes the usual calls by itself, and passes on the rest."""
    parameters = inspect.signature(function).parameters
    plain = inspect.Signature([p.replace(annotation=p.empty) for p in parameters.values()])
    doc = f"{function.__name__}{plain}\n--\n\n{inspect.getdoc(function) or ''}"
    make = getattr(_core, f"shortcut_to_{function.__name__}")
    return cast(_Function, make(function, tuple(map(sys.intern, parameters)), doc))


@_with_shortcut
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
    _core.copy(dst, src, where, overflow, threads)


def _index_array(indices: object) -> object:
    if isinstance(indices, list | tuple | range):
        return np.array(indices, None if indices else np.int64)
    return indices


@_with_shortcut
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
    _core.gather(dst, src, _index_array(indices), axis, overflow, threads)


@_with_shortcut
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
    _core.scatter(dst, src, _index_array(indices), axis, overflow, threads)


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
@_with_shortcut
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
    source = View(src)
    if isinstance(src, View) and source._record is None:
        result = allocate(source.shape, result_format(source, dtype))[1]
    else:
        framework: Framework = "torch" if is_instance(src, "torch", "Tensor") else "numpy"
        result = empty_result(source, dtype, framework)
    target = cast_target(result, source, dtype)
    _core.copy(target, source, None, overflow, threads)
    if isinstance(src, View):
        return View(target)
    namespace = getattr(src, "__array_namespace__", None)
    if namespace and isinstance(result, np.ndarray) and namespace() is not np:
        return namespace().from_dlpack(View(target))
    return result
