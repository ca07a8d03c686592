"""Views of whatever holds a tensor in memory."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._dtypes import FORMATS, DtypeLike, format_of, has_gaps, numpy_dtype
from ._errors import InvalidTypeError, InvalidValueError
from ._laid_out import LaidOut, integer, integers

_DLPACK_VERSION = (1, 1)
_CPU = 1
_HOST_DEVICES = (_CPU, 3)  # The second is pinned by CUDA.
_DEVICE_NAMES = {2: "CUDA", 10: "ROCm", 13: "CUDA managed"}


def is_instance(value: object, module: str, name: str) -> bool:
    """Does not import the module: there can be no instance unless somebody has."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def refuse_number(memory: object) -> None:
    """Python's numbers have no bytes of their own, and one in this place is meant as a size."""
    if type(memory) in (bool, int, float, complex):
        raise InvalidTypeError(f"expected memory, such as a bytearray, not the number {memory}")


def _from_dlpack(producer: Any) -> _core.View:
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


class View(LaidOut[_core.View]):
    """A strided tensor over the memory of `source`, which it keeps alive.

    Without a `dtype` it has the elements of `source`. With one, `source` is contiguous memory, in
    which element (i, j, ...) is number `offset + i * strides[0] + j * strides[1] + ...`. Elements
    under 8 bits are then packed, lowest bits first. By default there is one axis, up to the end of
    the memory, and the strides are those of C order.
    """

    _guard: Callable[[bool], None] | None = None

    def __init__(
        self,
        source: object,
        dtype: DtypeLike | None = None,
        shape: int | Sequence[int] | None = None,
        *,
        strides: int | Sequence[int] | None = None,
        offset: int = 0,
    ) -> None:
        if dtype is not None:
            refuse_number(source)
        self._attach(source)
        if dtype is None:
            if shape is not None or strides is not None or offset:
                raise InvalidTypeError("a shape, strides or an offset need a dtype")
            return
        element, offset = format_of(dtype), integer(offset, "offset")
        memory = self._plain_bytes()
        if shape is None:
            shape = max(memory.size_bytes * 8 // element.storage_bits - offset, 0)
        steps = None if strides is None else integers(strides, "a stride")
        self._handle = memory.laid_over(element, integers(shape, "a length"), steps, offset)
        self._record = None

    def _attach(self, source: object) -> None:
        if isinstance(source, View):
            vars(self).update(vars(source))
        elif isinstance(source, LaidOut):
            raise InvalidTypeError("a stored tensor is not in memory; call its read or read_into")
        elif is_instance(source, "torch", "Tensor"):
            from ._torch import view_of

            self._handle, self._guard = view_of(source)
        elif not isinstance(source, np.ndarray | np.generic) and hasattr(source, "__dlpack__"):
            self._handle = _from_dlpack(source)
        else:
            array = _as_array(source)
            if array.dtype.hasobject:
                raise InvalidTypeError(
                    f"an array of dtype {array.dtype} holds references to objects, not values"
                )
            element = FORMATS.get(array.dtype)
            self._handle = _core.View.of_array(array, element)
            self._record = array.dtype if element is None else None

    @property
    def dtype(self) -> str:
        """The name of the element type."""
        return self._element_name()

    @property
    def read_only(self) -> bool:
        return self._handle.read_only

    def tobytes(self) -> bytes:
        """The values in C order and this machine's byte order. Those under 8 bits are packed."""
        if self._record is not None:
            return np.asarray(self).tobytes()
        memory, target = allocate(self.shape, _core.Format(self.dtype))
        _core.copy(self._use(), target._handle, "saturate", None)
        return memory.tobytes()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """A copy of the values. `numpy.from_dlpack` shares the memory."""
        if copy is False:
            raise InvalidValueError("numpy.asarray copies a View; numpy.from_dlpack does not")
        array = empty_array(self, None)
        for source, target in zip(self._used_parts(), View(array)._parts(), strict=True):
            _core.copy(source, target, "saturate", None)
        return np.asarray(array, dtype)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if stream is not None or dl_device not in (None, (_CPU, 0)):
            raise BufferError("a View is in the processor's memory, which has no streams")
        if self._record is not None:
            raise BufferError(f"DLPack has no dtype {self._record}")
        handle = self._use()
        if copy:
            handle = allocate(self.shape, _core.Format(self.dtype))[1]._handle
            _core.copy(self._handle, handle, "saturate", None)
        try:
            return _core.to_dlpack(handle, max_version is not None and max_version[0] >= 1)
        except InvalidValueError as error:
            raise BufferError(str(error)) from None

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_CPU, 0)

    def __repr__(self) -> str:
        return f"<stridepack.View of {self.dtype}, shape {self.shape}>"

    def _use(self, writes: bool = False) -> _core.View:
        """The handle, for memory that is about to be read or written."""
        if self._guard is not None:
            self._guard(writes)
        return self._handle

    def _used_parts(self, writes: bool = False) -> list[_core.View]:
        self._use(writes)
        return self._parts()

    def _swapped(self) -> bool:
        """Whether any of an element is in the other byte order."""
        if self._record is None:
            return self._handle.format.swapped
        # `isnative` overlooks the fields that are arrays.
        return self._record != self._record.newbyteorder("=")


def allocate(shape: Sequence[int], element: _core.Format) -> tuple[NDArray[np.uint8], View]:
    """New memory, whose spare bits are zero, and a view of it in C order."""
    memory = np.empty(-(-math.prod(shape) * element.storage_bits // 8), np.uint8)
    memory[-1:] = 0
    view = View(memory)
    view._handle = view._handle.laid_over(element, shape, None, 0)
    return memory, view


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


def empty_array(source: LaidOut[Any], dtype: DtypeLike | None) -> NDArray[Any]:
    if source._record is not None and keeps_records(source, dtype):
        return (np.zeros if has_gaps(source._record) else np.empty)(source.shape, source._record)
    if dtype is None and source._element_name() == "bit":
        dtype = bool
    return np.empty(source.shape, numpy_dtype(result_format(source, dtype)))


def cast_target(result: object, source: LaidOut[Any], dtype: DtypeLike | None) -> View:
    """A view of a new array that rounds as `dtype` does, which the array's own dtype may not."""
    target = View(result)
    if target.dtype == "float32" and result_format(source, dtype).dtype == "tfloat32":
        return target.reinterpret("tfloat32")
    return target
