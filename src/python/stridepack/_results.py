"""New arrays for the values of a tensor."""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._dtypes import DtypeLike, format_of, has_gaps, numpy_dtype
from ._errors import InvalidTypeError
from ._laid_out import LaidOut

Framework: TypeAlias = Literal["numpy", "torch"]


def result_format(source: LaidOut[Any], dtype: DtypeLike | None) -> _core.Format:
    """How a new array stores the values of `source`, cast to `dtype`."""
    if source._record is not None:
        raise InvalidTypeError(
            f"elements of {source._record} are only bytes to stridepack, so they go only into a "
            "NumPy array or a .npy file of the same dtype"
        )
    return _core.Format(source._handle.format.dtype) if dtype is None else format_of(dtype)


def keeps_records(source: LaidOut[Any], dtype: DtypeLike | None) -> bool:
    try:
        return source._record is not None and (dtype is None or source._record == dtype)
    except TypeError:
        return False


def _empty_numpy(source: LaidOut[Any], dtype: DtypeLike | None) -> NDArray[Any]:
    if source._record is not None and keeps_records(source, dtype):
        # `np.empty` would widen a string of no characters to one.
        return (np.zeros if has_gaps(source._record) else np.ndarray)(source.shape, source._record)
    if dtype is None and source._element_name() == "bit":
        dtype = bool
    return np.empty(source.shape, numpy_dtype(result_format(source, dtype)))


def empty_result(source: LaidOut[Any], dtype: DtypeLike | None, framework: Framework) -> Any:
    """An array in C order that can take the values of `source`, cast to `dtype`."""
    if framework == "numpy":
        return _empty_numpy(source, dtype)
    from ._torch import empty

    return empty(source.shape, result_format(source, dtype))


def allocate(shape: Sequence[int], element: _core.Format) -> tuple[NDArray[np.uint8], _core.View]:
    """New memory, whose spare bits are zero, and a view of it in C order."""
    memory = np.empty(-(-math.prod(shape) * element.storage_bits // 8), np.uint8)
    memory[-1:] = 0
    return memory, _core.View.of_array(memory, None).laid_over(element, shape, None, 0)
