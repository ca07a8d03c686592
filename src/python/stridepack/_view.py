"""Views of whatever holds a tensor in memory."""

import operator
import pickle
import sys
from typing import Any, Self, SupportsIndex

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
        return _core.tobytes(self) if self._record is None else np.asarray(self).tobytes()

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
        exported: _core.View = self
        if copy:
            exported = allocate(self.shape, _core.Format(self.dtype))[1]
            _core.copy(exported, self, None, "saturate", None)
        try:
            versioned = max_version is not None and max_version[0] >= 1
            return _core.to_dlpack(exported, versioned, bool(copy))
        except InvalidValueError as error:
            raise BufferError(str(error)) from None

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DLPACK_CPU, 0)

    def __repr__(self) -> str:
        return f"<stridepack.View of {self.dtype}, shape {self.shape}>"

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        """Only its elements are pickled. In C or Fortran order, protocol 5 does not copy them."""
        turned = _core.bytes_under(self) is None and _core.bytes_under(self.T) is not None
        view = self.T if turned else self
        memory, record, old = _core.bytes_under(view), self._record, self._format
        element = _core.Format(old.dtype, old.padded, old.swapped)
        # Gaps may hold what was meant to be left out.
        if record is not None and (memory is None or record.has_gaps):
            memory = _core.bytes_under(View(np.asarray(view)))
        elif memory is None:
            memory, target = allocate(view.shape, element)
            _core.copy(target, view, None, "saturate", None)
        memory.flags.writeable = not self.read_only
        if operator.index(protocol) >= 5:
            data: object = pickle.PickleBuffer(memory)
        else:
            data = bytes(memory) if self.read_only else bytearray(memory)
        big_endian = old.swapped != (sys.byteorder == "big")
        dtype = (old.dtype, old.padded, big_endian) if record is None else record.dtype
        return type(self)._unpickled, (data, dtype, view.shape, turned)

    @classmethod
    def _unpickled(cls, data: Any, dtype: Any, shape: tuple[int, ...], turned: bool) -> Self:
        if isinstance(dtype, tuple):
            name, padded, big_endian = dtype
            view = cls(
                data, _core.Format(name, padded, big_endian != (sys.byteorder == "big")), shape
            )
        else:
            view = cls(np.ndarray(shape, dtype, np.frombuffer(data, np.uint8)))
        return view.T if turned else view
