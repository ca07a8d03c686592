"""Views of whatever holds a tensor in memory."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._allocation import allocate, empty_result
from ._errors import InvalidValueError
from ._foreign_arrays import DLPACK_CPU


class View(_core.View):
    """A strided tensor over the memory of `source`, which it keeps alive.

    Without a `dtype` it has the elements of `source`. With one, `source` is contiguous memory, in
    which element (i, j, ...) is number `offset + i * strides[0] + j * strides[1] + ...`. Elements
    under 8 bits are then packed, lowest bits first. By default there is one axis, up to the end of
    the memory, and the strides are those of C order.
    """

    def tobytes(self) -> bytes:
        """The values in C order and this machine's byte order. Those under 8 bits are packed."""
        return (self._packed()[0] if self._record is None else np.asarray(self)).tobytes()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """A copy of the values. `numpy.from_dlpack` shares the memory."""
        if copy is False:
            raise InvalidValueError("numpy.asarray copies a View; numpy.from_dlpack does not")
        array = empty_result(self, None, "numpy")
        _core.copy(array, self, None, "saturate", None)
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
            raise BufferError(_core.abridged(f"DLPack has no dtype {self._record}"))
        _core.use(self, False)
        exported = self._packed()[1] if copy else self
        try:
            versioned = max_version is not None and max_version[0] >= 1
            return _core.to_dlpack(exported, versioned, bool(copy))
        except InvalidValueError as error:
            raise BufferError(str(error)) from None

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DLPACK_CPU, 0)

    def __repr__(self) -> str:
        return f"<stridepack.View of {self.dtype}, shape {self.shape}>"

    def _packed(self) -> tuple[NDArray[np.uint8], _core.View]:
        """A copy of the values without gaps, as bytes and as a view."""
        memory, view = allocate(self.shape, _core.Format(self.dtype))
        _core.copy(view, self, None, "saturate", None)
        return memory, view
