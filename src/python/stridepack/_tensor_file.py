"""Reading tensors from safetensors and .npy files."""

import ast
import os
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.lib.format import descr_to_dtype
from numpy.typing import DTypeLike

from . import _core
from ._allocation import Framework, cast_target, empty_result, result_format
from ._arguments import Overflow, Path, encoded_path, shown
from ._dtypes import DtypeLike, numpy_dtype
from ._errors import FormatError, InvalidValueError
from ._records import Record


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
        self.read_into(cast_target(result, self, dtype), overflow=overflow, threads=threads)
        return result

    def read_into(
        self, out: object, *, overflow: Overflow = "saturate", threads: int | None = None
    ) -> None:
        """As `copy(out, self)`, reading only what this part needs."""
        self._read_into(out, overflow, threads)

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


class TensorFile(Mapping[str, StoredTensor]):
    """The tensors of an open file, by name. A .npy file has the one name "array"."""

    def __init__(self, path: Path, framework: Framework = "numpy") -> None:
        if framework not in ("numpy", "torch"):
            raise InvalidValueError(
                f"framework is {shown(framework)}, but must be 'numpy' or 'torch'"
            )
        file = _core.TensorFile(encoded_path(path))
        self._file: _core.TensorFile | None = file
        self._tensor_class = StoredTensor if framework == "numpy" else _StoredForTorch
        self._names = dict.fromkeys(file.names)
        self.format: str = file.format
        self.metadata: dict[str, str] = file.metadata
        try:
            self._records = {
                name: Record(descr_to_dtype(ast.literal_eval(descr)))
                for name, descr in file.record_descrs.items()
            }
        except (TypeError, ValueError, SyntaxError) as error:
            raise FormatError(f"{os.fsdecode(path)}: NumPy refuses its dtype: {error}") from None

    def __getitem__(self, name: str) -> StoredTensor:
        if self._file is None:
            raise InvalidValueError("the file is closed")
        if name not in self._names:
            raise KeyError(name if len(str(name)) <= 1000 else shown(name))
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


def open(path: Path, framework: Framework = "numpy") -> TensorFile:
    """Reads and checks the header of a safetensors or .npy file, and none of its data."""
    return TensorFile(path, framework)


def load(path: Path, framework: Framework = "numpy", *, threads: int | None = None) -> Any:
    """What `save` was given: a dict of the arrays of a safetensors file, or that of a .npy file."""
    with TensorFile(path, framework) as file:
        arrays = {name: tensor.read(threads=threads) for name, tensor in file.items()}
        return arrays["array"] if file.format == "npy" else arrays
