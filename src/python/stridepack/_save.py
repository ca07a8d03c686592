"""Writing tensors to safetensors and .npy files."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from . import _core
from ._allocation import keeps_records, result_format
from ._arguments import Overflow, Path, encoded_path, shown
from ._dtypes import DtypeLike, format_of
from ._errors import InvalidTypeError, InvalidValueError
from ._view import View

_Result = TypeVar("_Result")


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InvalidTypeError(f"{what} must be str, unlike {shown(value)}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InvalidValueError(f"{what} must be valid Unicode, unlike {shown(value)}") from None
    return value


def _stored_dtype(view: View, dtype: DtypeLike | None) -> str | None:
    name = result_format(view, dtype).native_dtype("numbers are saved little-endian")
    return None if dtype is None else name


def _dtypes_by_name(views: dict[str, View], dtype: DtypeLike | None) -> Mapping[str, DtypeLike]:
    if dtype is None:
        return {}
    if isinstance(dtype, Mapping):
        if unknown := [name for name in dtype if name not in views]:
            raise InvalidValueError(
                f"dtype names {shown(unknown[0])}, which is not among the tensors"
            )
        return dtype
    held = [(name, view._format) for name, view in views.items()]
    return dict.fromkeys(_core.names_to_cast(held, format_of(dtype)), dtype)


def _about_tensor(name: object, work: Callable[..., _Result], *arguments: object) -> _Result:
    try:
        return work(*arguments)
    except (InvalidTypeError, InvalidValueError) as error:
        raise type(error)(f"tensor {shown(name)}: {error}") from None


def _entries(
    tensors: Mapping[Any, object], dtype: DtypeLike | None
) -> list[tuple[str, View, str | None]]:
    views = {
        _text(name, "a tensor's name"): _about_tensor(name, View, tensor)
        for name, tensor in tensors.items()
    }
    dtypes = _dtypes_by_name(views, dtype)
    return [
        (name, view, _about_tensor(name, _stored_dtype, view, dtypes.get(name)))
        for name, view in views.items()
    ]


def save(
    path: Path,
    tensors: object,
    metadata: Mapping[str, str] | None = None,
    *,
    dtype: DtypeLike | None = None,
    overflow: Overflow = "error",
    threads: int | None = None,
) -> None:
    """Writes a mapping of names to tensors as .safetensors, or one array as .npy, by the suffix.

    `dtype` casts the tensors. One float dtype for a whole mapping casts only its real floats, and
    is refused if any has 8 bits or fewer. A mapping of names to dtypes casts exactly those. A value
    beyond the new range is an error, unless `overflow` says otherwise. The file is replaced
    atomically: after any error, or Ctrl-C, the old one is as it was.
    """
    encoded = encoded_path(path)
    if not isinstance(metadata, Mapping | None):
        raise InvalidTypeError(f"metadata is a mapping of str to str, unlike {shown(metadata)}")
    if encoded.lower().endswith(b".npy"):
        if isinstance(tensors, Mapping):
            raise InvalidTypeError("a .npy file holds one array; save a mapping as .safetensors")
        if metadata:
            raise InvalidValueError("a .npy file holds no metadata")
        view = View(tensors)
        record = view._record if keeps_records(view, dtype) else None
        element = _stored_dtype(view, dtype) if record is None else record.descr
        _core.save_npy(encoded, view, element, overflow, threads)
    elif encoded.lower().endswith(b".safetensors"):
        if not isinstance(tensors, Mapping):
            raise InvalidTypeError(
                f"safetensors holds a mapping of names to tensors, not {type(tensors).__name__}"
            )
        texts = {
            _text(key, "a key of the metadata"): _text(value, f"metadata[{shown(key)}]")
            for key, value in (metadata or {}).items()
        }
        _core.save_safetensors(encoded, _entries(tensors, dtype), texts, overflow, threads)
    else:
        raise InvalidValueError(f"{shown(os.fsdecode(encoded))} must end in .safetensors or .npy")
