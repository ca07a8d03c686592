"""Views of other libraries' objects. The extension itself takes a plain NumPy array of numbers."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import InvalidTypeError
from ._records import Record

_DLPACK_VERSION = (1, 1)
DLPACK_CPU = 1
_HOST_DEVICES = (DLPACK_CPU, 3)  # The second is pinned by CUDA.
_DEVICE_NAMES = {2: "CUDA", 10: "ROCm", 13: "CUDA managed"}


def is_instance(value: object, module: str, name: str) -> bool:
    """Does not import the module: there can be no instance unless somebody has."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _view_of_dlpack(producer: Any) -> _core.View:
    device = int(producer.__dlpack_device__()[0])
    if device not in _HOST_DEVICES:
        name = _DEVICE_NAMES.get(device, f"DLPack's device type {device}")
        raise InvalidTypeError(f"stridepack works on the processor's memory, not that of {name}")
    try:
        capsule = producer.__dlpack__(max_version=_DLPACK_VERSION, copy=False)
    except TypeError:
        capsule = producer.__dlpack__()
    return _core.from_dlpack(capsule)


def _as_array(source: Any) -> NDArray[Any]:
    """A NumPy array over the same memory, which can't be resized while the array lives."""
    if isinstance(source, np.generic | int | float | complex):
        scalar = np.array(source)
        scalar.flags.writeable = False
        return scalar
    if isinstance(source, np.ndarray):
        if is_instance(source, "numpy.ma", "MaskedArray"):
            raise InvalidTypeError(
                "a masked array would lose its mask; pass its filled(), or its data and its mask"
            )
        return np.asarray(source)
    try:
        return np.asarray(memoryview(source))
    except TypeError:
        if hasattr(source, "__array_interface__"):
            array = np.asarray(source).view()
            # It may be a copy, in which a write would be lost.
            array.flags.writeable = False
            return array
        raise InvalidTypeError(
            "stridepack takes an array, a tensor, or an object with DLPack or the buffer protocol, "
            f"not {type(source).__name__}"
        ) from None


@functools.cache
def _torch_importer() -> Callable[[Any], _core.View]:
    """An import statement would take a fifth of a small call."""
    from ._torch import view_of_tensor

    return view_of_tensor


def view_of(source: object) -> _core.View:
    if isinstance(source, _core.StoredTensor):
        raise InvalidTypeError("a stored tensor is not in memory; call its read or read_into")
    if is_instance(source, "torch", "Tensor"):
        return _torch_importer()(source)
    if not isinstance(source, np.ndarray | np.generic) and hasattr(source, "__dlpack__"):
        return _view_of_dlpack(source)
    array = _as_array(source)
    if array.dtype.hasobject:
        raise InvalidTypeError(
            f"an array of dtype {array.dtype} holds references to objects, not values"
        )
    return _core.view_of_numpy(array, Record(array.dtype))
