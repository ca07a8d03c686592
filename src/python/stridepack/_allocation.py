"""New arrays for the values of a tensor."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import require_choice
from ._dtypes import Dtype, DtypeLike, format_of, numpy_dtype
from ._errors import InvalidTypeError

Framework: TypeAlias = Literal["numpy", "torch"]
Tensor: TypeAlias = _core.View | _core.StoredTensor


def require_framework(framework: object) -> None:
    require_choice("framework", framework, ("numpy", "torch"))


def result_format(source: Tensor, dtype: DtypeLike | None) -> _core.Format:
    """How a new array stores the values of `source`, cast to `dtype`."""
    if source._record is not None:
        raise InvalidTypeError(
            f"elements of {source._record} are only bytes to stridepack, so they go only into a "
            "NumPy array or a .npy file of the same dtype"
        )
    return _core.Format(source._dtype_name) if dtype is None else format_of(dtype)


@functools.cache
def _own_dtype(name: str) -> Dtype:
    return numpy_dtype(_core.Format("bool" if name == "bit" else name))


def result_dtype(source: Tensor, dtype: DtypeLike | None) -> Dtype:
    """The same for NumPy."""
    if dtype is None and source._record is None:
        return _own_dtype(source._dtype_name)
    return numpy_dtype(result_format(source, dtype))


def keeps_records(source: Tensor, dtype: DtypeLike | None) -> bool:
    try:
        return source._record is not None and (dtype is None or source._record.dtype == dtype)
    except TypeError:
        return False


def empty_result(source: Tensor, dtype: DtypeLike | None, framework: Framework) -> Any:
    """An array in C order that can take the values of `source`, cast to `dtype`."""
    if framework == "torch":
        from ._torch import empty

        return empty(source.shape, result_format(source, dtype))
    if (record := source._record) is not None and keeps_records(source, dtype):
        # `np.empty` would widen a string of no characters to one.
        return (np.zeros if record.has_gaps else np.ndarray)(source.shape, record.dtype)
    return np.empty(source.shape, result_dtype(source, dtype))


def cast_target(result: object, source: Tensor, dtype: DtypeLike | None) -> _core.View:
    """A view of a new array that rounds as `dtype` does, which the array's own dtype may not."""
    target = _core.View(result)
    if target.dtype == "float32" and result_format(source, dtype).dtype == "tfloat32":
        return target.reinterpret("tfloat32")
    return target


def allocate(shape: Sequence[int], element: _core.Format) -> tuple[NDArray[np.uint8], _core.View]:
    """New memory, whose spare bits are zero, and a view of it in C order.

    It is NumPy's, which asks the system for huge pages.
    """
    memory = np.empty(-(-math.prod(shape) * element.storage_bits // 8), np.uint8)
    memory[-1:] = 0
    return memory, _core.View(memory, element, shape)
