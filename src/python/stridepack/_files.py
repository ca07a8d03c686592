"""Tensors in safetensors and .npy files."""

import ast
import os
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.lib.format import descr_to_dtype
from numpy.typing import DTypeLike

from . import _core
from ._copy import CopyOptions, Overflow, copy_options, require_cast, require_shape
from ._dtypes import (
    Dtype,
    DtypeLike,
    format_of,
    is_exact,
    native_name,
    npy_descr,
    numpy_dtype,
)
from ._errors import FormatError, InvalidTypeError, InvalidValueError
from ._laid_out import LaidOut
from ._view import View, cast_target, empty_array, keeps_records, result_format

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Framework: TypeAlias = Literal["numpy", "torch"]


def _encoded(path: Path) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InvalidTypeError(f"the first argument is a path, not {type(path).__name__}")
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
    name = native_name(result_format(view, dtype), "numbers are saved little-endian")
    return None if dtype is None else name


def _dtype_for(name: str, view: View, dtype: DtypeLike | None) -> DtypeLike | None:
    if isinstance(dtype, Mapping):
        return dtype.get(name)
    # A checkpoint holds positions and counters beside its weights, and a float would round them.
    if dtype is not None and is_exact(view._handle.format) and not is_exact(format_of(dtype)):
        return None
    return dtype


def _save_npy(path: bytes, view: View, dtype: DtypeLike | None, options: CopyOptions) -> None:
    if view._record is None or not keeps_records(view, dtype):
        _core.save_npy(path, view._use(), _stored_dtype(view, dtype), *options)
        return
    descr = repr(npy_descr(view._record))
    _core.save_records(path, view._use(), descr, options[1])


def _entries(
    tensors: Mapping[Any, object], dtype: DtypeLike | None
) -> list[tuple[str, _core.View, str | None]]:
    if isinstance(dtype, Mapping) and (unknown := [name for name in dtype if name not in tensors]):
        raise InvalidValueError(f"dtype names {unknown[0]!r}, which is not among the tensors")
    entries = []
    for name, tensor in tensors.items():
        try:
            view = View(tensor)
            stored = _stored_dtype(view, _dtype_for(name, view, dtype))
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

    `dtype` casts the tensors, but one float dtype for a whole mapping leaves its integers and
    bools as they are. A mapping of names to dtypes casts exactly those. The file is replaced
    atomically: after any error the old one is as it was.
    """
    encoded, options = _encoded(path), copy_options(overflow, threads)
    if not isinstance(metadata, Mapping | None):
        raise InvalidTypeError(f"metadata is a mapping of str to str, unlike {metadata!r}")
    if encoded.lower().endswith(b".npy"):
        if isinstance(tensors, Mapping):
            raise InvalidTypeError("a .npy file holds one array; save a mapping as .safetensors")
        if metadata:
            raise InvalidValueError("a .npy file holds no metadata")
        _save_npy(encoded, View(tensors), dtype, options)
    elif encoded.lower().endswith(b".safetensors"):
        if not isinstance(tensors, Mapping):
            raise InvalidTypeError(
                f"safetensors holds a mapping of names to tensors, not {type(tensors).__name__}"
            )
        texts = {
            _text(key, "a key of the metadata"): _text(value, f"metadata[{key!r}]")
            for key, value in (metadata or {}).items()
        }
        _core.save_safetensors(encoded, _entries(tensors, dtype), texts, *options)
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
            stored.read_into(written, *copy_options(overflow, threads))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise InvalidValueError("a stored tensor has to be read into new memory")
        return np.asarray(StoredTensor(self._handle, self._record, "numpy").read(), dtype)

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
