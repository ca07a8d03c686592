"""Tensors in safetensors and .npy files."""

import ast
import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.lib.format import descr_to_dtype

from . import _core
from ._copy import Overflow, require_cast, require_shape
from ._dtypes import Dtype, DtypeLike, has_gaps, npy_descr, numpy_dtype
from ._errors import FormatError, InvalidTypeError, InvalidValueError
from ._laid_out import LaidOut
from ._view import View, cast_target, empty_array, keeps_records, result_format

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Framework: TypeAlias = Literal["numpy", "torch"]


def _encoded(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InvalidValueError(f"the path {path!r} holds a null character")
    return encoded


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InvalidTypeError(f"{what} must be str, unlike {value!r}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InvalidValueError(f"{what} must be valid Unicode, unlike {value!r}") from None
    return value


def _stored_dtype(view: View, dtype: DtypeLike | None) -> str | None:
    name = result_format(view, dtype).dtype
    return None if dtype is None else name


def _save_npy(
    path: bytes, view: View, dtype: DtypeLike | None, overflow: Overflow, threads: int | None
) -> None:
    if view._record is None or not keeps_records(view, dtype):
        _core.save_npy(path, view._use(), _stored_dtype(view, dtype), overflow, threads)
        return
    descr = repr(npy_descr(view._record))
    # Gaps may hold fields that the caller has left out, so a copy with zeros there is saved.
    records = View(np.asarray(view)) if has_gaps(view._record) else view
    _core.save_records(path, records._use(), descr, threads)


def _entries(
    tensors: Mapping[Any, object], dtype: DtypeLike | None
) -> list[tuple[str, _core.View, str | None]]:
    dtypes = dtype if isinstance(dtype, Mapping) else dict.fromkeys(tensors, dtype)
    if unknown := [name for name in dtypes if name not in tensors]:
        raise InvalidValueError(f"dtype names {unknown[0]!r}, which is not among the tensors")
    entries = []
    for name, tensor in tensors.items():
        try:
            view = View(tensor)
            stored = _stored_dtype(view, dtypes.get(name))
        except (InvalidTypeError, InvalidValueError) as error:
            raise type(error)(f"tensor {name!r}: {error}") from None
        entries.append((_text(name, "a tensor's name"), view._use(), stored))
    return entries


def save(
    path: Path,
    tensors: object,
    metadata: Mapping[str, str] | None = None,
    *,
    dtype: DtypeLike | None = None,
    overflow: Overflow = "saturate",
    threads: int | None = None,
) -> None:
    """Writes a mapping of names to tensors as .safetensors, or one array as .npy, by the suffix.

    `dtype` casts every tensor or, as a mapping of names to dtypes, some. The file is replaced
    atomically: after any error the old one is as it was.
    """
    encoded = _encoded(path)
    if encoded.lower().endswith(b".npy"):
        if isinstance(tensors, Mapping):
            raise InvalidTypeError("a .npy file holds one array; save a mapping as .safetensors")
        if metadata:
            raise InvalidValueError("a .npy file holds no metadata")
        _save_npy(encoded, View(tensors), dtype, overflow, threads)
    elif encoded.lower().endswith(b".safetensors"):
        if not isinstance(tensors, Mapping):
            raise InvalidTypeError(
                f"safetensors holds a mapping of names to tensors, not {type(tensors).__name__}"
            )
        texts = {
            _text(key, "a key of the metadata"): _text(value, "a value of the metadata")
            for key, value in (metadata or {}).items()
        }
        _core.save_safetensors(encoded, _entries(tensors, dtype), texts, overflow, threads)
    else:
        raise InvalidValueError(f"{os.fsdecode(encoded)!r} must end in .safetensors or .npy")


class StoredTensor(LaidOut[_core.StoredTensor]):
    """A tensor in a file, or a part of one. It keeps the file open."""

    def __init__(
        self, handle: _core.StoredTensor, record: Dtype | None, framework: Framework
    ) -> None:
        self._handle = handle
        self._record = record
        self._framework = framework

    @property
    def dtype(self) -> Any:
        """That of the array which `read()` gives."""
        if self._framework == "torch":
            from ._torch import torch_dtype

            return torch_dtype(result_format(self, None))
        return numpy_dtype(result_format(self, None)) if self._record is None else self._record

    def read(
        self,
        dtype: DtypeLike | None = None,
        *,
        overflow: Overflow = "saturate",
        threads: int | None = None,
    ) -> Any:
        """A new array in C order, as `dtype` or as its own in this machine's byte order."""
        result: object
        if self._framework == "torch":
            from ._torch import empty

            result = empty(self.shape, result_format(self, dtype))
        else:
            result = empty_array(self, dtype)
        self.read_into(cast_target(result, self, dtype), overflow=overflow, threads=threads)
        return result

    def read_into(
        self, out: object, *, overflow: Overflow = "saturate", threads: int | None = None
    ) -> None:
        """As `copy(out, self)`, reading only what this part needs."""
        target = View(out)
        require_shape(self, target)
        require_cast(self, target)
        for stored, written in zip(self._parts(), target._used_parts(writes=True), strict=True):
            stored.read_into(written, overflow, threads)

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise InvalidValueError("a stored tensor has to be read into new memory")
        return StoredTensor(self._handle, self._record, "numpy").read(dtype)

    def __repr__(self) -> str:
        return f"<stridepack.StoredTensor of {self._element_name()}, shape {self.shape}>"


class TensorFile(Mapping[str, StoredTensor]):
    """The tensors of an open file, by name. A .npy file has the one name "array"."""

    def __init__(self, path: Path, framework: Framework = "numpy") -> None:
        if framework not in ("numpy", "torch"):
            raise InvalidValueError(f"framework is {framework!r}, but must be 'numpy' or 'torch'")
        file = _core.TensorFile.open(_encoded(path))
        self._file: _core.TensorFile | None = file
        self._framework = framework
        self._names = dict.fromkeys(file.names)
        self._record: Dtype | None = None
        self.format: Literal["safetensors", "npy"] = file.format
        self.metadata: dict[str, str] = file.metadata
        if file.holds_records:
            try:
                self._record = descr_to_dtype(ast.literal_eval(file.descr))
            except (TypeError, ValueError, SyntaxError) as error:
                raise FormatError(
                    f"{os.fsdecode(path)}: NumPy refuses its dtype: {error}"
                ) from None

    def __getitem__(self, name: str) -> StoredTensor:
        if self._file is None:
            raise InvalidValueError("the file is closed")
        if name not in self._names:
            raise KeyError(name)
        return StoredTensor(self._file.tensor(name), self._record, self._framework)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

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
