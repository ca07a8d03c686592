"""Open tensor files, and the tensors in them."""

import reprlib
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._allocation import Framework, cast_target, empty_result, require_framework, result_format
from ._arguments import Overflow, missing, shown
from ._dtypes import DtypeLike, numpy_dtype
from ._errors import FormatError, InvalidValueError
from ._input_streams import Source, opened
from ._lists import indexed
from ._records import Record, record_of


class StoredTensor(_core.StoredTensor):
    """A tensor in a file, or a part of one. It keeps the file open."""

    _framework: Framework = "numpy"

    @property
    def dtype(self) -> Any:
        """That of the array which `read()` gives."""
        if self._framework == "torch":
            from ._torch import torch_dtype

            return torch_dtype(result_format(self, None))
        return (
            numpy_dtype(result_format(self, None)) if self._record is None else self._record.dtype
        )

    def read(
        self,
        dtype: DtypeLike | None = None,
        *,
        overflow: Overflow = "saturate",
        threads: int | None = None,
    ) -> Any:
        """A new array in C order, as `dtype` or as its own in this machine's byte order."""
        result = empty_result(self, dtype, self._framework)
        target = result if dtype is None else cast_target(result, self, dtype)
        _core.read_each([self], [target], overflow, threads)
        return result

    def read_into(
        self, out: object, *, overflow: Overflow = "saturate", threads: int | None = None
    ) -> None:
        """As `copy(out, self)`, reading only what this part needs."""
        _core.read_each([self], [out], overflow, threads)

    def __getitem__(self, index: object, /) -> Self:
        """NumPy's indexing, with lists, arrays and masks too. Nothing is read."""
        if type(index) is int or type(index) is slice:
            return super().__getitem__(index)
        return indexed(self, index)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise InvalidValueError("a stored tensor has to be read into new memory")
        array = empty_result(self, None, "numpy")
        self.read_into(array)
        return np.asarray(array, dtype)

    def __repr__(self) -> str:
        return f"<stridepack.StoredTensor of {self._dtype_name}, shape {self.shape}>"


class _StoredForTorch(StoredTensor):
    _framework = "torch"


def records_of(file: _core.TensorFile) -> dict[str, Record]:
    """By name, for the arrays whose elements are only bytes to the core."""
    records = {}
    for name, descr in file.record_descrs.items():
        try:
            records[name] = record_of(descr)
        except (TypeError, ValueError, SyntaxError) as error:
            raise FormatError(f"NumPy refuses the dtype of {shown(name)}: {error}") from None
    return records


class TensorFile(Mapping[str, StoredTensor]):
    """The tensors of an open file, by name. A .npy file has the one name "array"."""

    def __init__(self, path: Source, framework: Framework = "numpy") -> None:
        require_framework(framework)
        file, _ = opened(path)
        self._file: _core.TensorFile | None = file
        self._tensor_class = StoredTensor if framework == "numpy" else _StoredForTorch
        self._names = dict.fromkeys(file.names)
        self._records = records_of(file)
        self.format: str = file.format
        self.metadata: dict[str, str] = file.metadata

    def __getitem__(self, name: str) -> StoredTensor:
        if self._file is None:
            raise InvalidValueError("the file is closed")
        if name not in self._names:
            raise missing(name)
        return self._tensor_class(self._file, name, self._records.get(name))

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<stridepack.TensorFile of {self.format}, names {reprlib.repr(list(self))}>"

    def close(self) -> None:
        """The file stays open for as long as any tensor that was taken from it lives."""
        self._file = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open(path: Source, framework: Framework = "numpy") -> TensorFile:
    """Reads and checks the headers of a file, and none of its data.

    The path may also be that of a sharded checkpoint's index, or of a folder with one checkpoint.
    From a binary file object, a socket or a pipe, the next file is read whole into memory, and
    nothing after it. `EOFError` says that there is none.
    """
    return TensorFile(path, framework)
