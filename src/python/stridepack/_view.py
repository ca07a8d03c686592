"""Views of whatever holds a tensor in memory."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._arguments import copy_options, integer, integers, refuse_number
from ._dtypes import FORMATS, DtypeLike, format_of
from ._errors import InvalidTypeError, InvalidValueError, abridged
from ._laid_out import LaidOut
from ._results import allocate, empty_result, result_format
from ._sources import DLPACK_CPU, as_array, is_instance, view_of_dlpack

_DEFAULTS = copy_options("saturate", None)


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
            self._handle = view_of_dlpack(source)
        else:
            array = as_array(source)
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
        return self._packed()[0].tobytes()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """A copy of the values. `numpy.from_dlpack` shares the memory."""
        if copy is False:
            raise InvalidValueError("numpy.asarray copies a View; numpy.from_dlpack does not")
        array = empty_result(self, None, "numpy")
        for source, target in zip(self._used_parts(), View(array)._parts(), strict=True):
            _core.copy(source, target, *_DEFAULTS)
        return np.asarray(array, dtype)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if stream is not None or dl_device not in (None, (DLPACK_CPU, 0)):
            raise BufferError("a View is in the processor's memory, which has no streams")
        if self._record is not None:
            raise BufferError(abridged(f"DLPack has no dtype {self._record}"))
        handle = self._packed()[1] if copy else self._use()
        try:
            versioned = max_version is not None and max_version[0] >= 1
            return _core.to_dlpack(handle, versioned, bool(copy))
        except InvalidValueError as error:
            raise BufferError(str(error)) from None

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DLPACK_CPU, 0)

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

    def _packed(self) -> tuple[NDArray[np.uint8], _core.View]:
        """A copy of the values without gaps, as bytes and as a view."""
        memory, handle = allocate(self.shape, _core.Format(self.dtype))
        _core.copy(self._use(), handle, *_DEFAULTS)
        return memory, handle

    def _swapped(self) -> bool:
        """Whether any of an element is in the other byte order."""
        if self._record is None:
            return self._handle.format.swapped
        # `isnative` overlooks the fields that are arrays.
        return self._record != self._record.newbyteorder("=")


def cast_target(result: object, source: LaidOut[Any], dtype: DtypeLike | None) -> View:
    """A view of a new array that rounds as `dtype` does, which the array's own dtype may not."""
    target = View(result)
    if target.dtype == "float32" and result_format(source, dtype).dtype == "tfloat32":
        return target.reinterpret("tfloat32")
    return target
