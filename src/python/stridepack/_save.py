"""Writing tensors to safetensors, .npy and .npz files."""

import io
from collections.abc import Mapping
from typing import TypeAlias

from . import _core
from ._allocation import Tensor, keeps_records, result_format
from ._arguments import Overflow, shown
from ._dtypes import DtypeLike, format_of
from ._errors import InvalidValueError
from ._output import FileFormat, Order, Output, Progress, Target, about_tensor, text
from ._tensor_file import TensorFile

# A name, a tensor, any dtype to cast to, and the `descr` of records.
_Entry: TypeAlias = tuple[str, Tensor, str | None, str]


def source_of(tensor: object) -> Tensor:
    return tensor if isinstance(tensor, _core.StoredTensor) else _core.View(tensor)


def stored_dtype(element: _core.Format) -> str:
    return element.native_dtype("numbers are saved little-endian")


def _dtypes_by_name(sources: dict[str, Tensor], dtype: DtypeLike | None) -> Mapping[str, DtypeLike]:
    if dtype is None:
        return {}
    if isinstance(dtype, Mapping):
        if unknown := [name for name in dtype if name not in sources]:
            message = f"dtype names {shown(unknown[0])}, which is not among the tensors"
            if isinstance(unknown[0], str) and any(sign in unknown[0] for sign in "*?["):
                message += (
                    "; it takes no patterns, so list the names, as in "
                    "dict.fromkeys(fnmatch.filter(tensors, pattern), dtype)"
                )
            raise InvalidValueError(message)
        return dtype
    held = [(name, source._format) for name, source in sources.items()]
    return dict.fromkeys(_core.names_to_cast(held, format_of(dtype)), dtype)


def _entry(name: str, source: Tensor, dtype: DtypeLike | None, format: FileFormat) -> _Entry:
    if source._record is None and dtype is None:
        return name, source, None, ""
    if source._record is not None and format != "safetensors" and keeps_records(source, dtype):
        return name, source, None, source._record.descr
    return name, source, stored_dtype(result_format(source, dtype)), ""


def _entries(tensors: object, dtype: DtypeLike | None, format: FileFormat) -> list[_Entry]:
    if not isinstance(tensors, Mapping):
        return [_entry("array", source_of(tensors), dtype, format)]
    sources = {
        text(name, "a tensor's name"): about_tensor(name, source_of, tensor)
        for name, tensor in tensors.items()
    }
    dtypes = _dtypes_by_name(sources, dtype)
    return [
        about_tensor(name, _entry, name, source, dtypes.get(name), format)
        for name, source in sources.items()
    ]


def save(
    path: Target,
    tensors: object,
    metadata: Mapping[str, str] | None = None,
    *,
    dtype: DtypeLike | None = None,
    overflow: Overflow = "error",
    threads: int | None = None,
    format: FileFormat | None = None,
    order: Order = "C",
    compress: bool = False,
    durable: bool = True,
    max_shard_bytes: float | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes a mapping of tensors as .safetensors or .npz, or one array as .npy, by the suffix.

    A tensor may be a `StoredTensor`, which is never loaded whole. `path` may be a binary file
    object or a socket. It is a folder of shards with `max_shard_bytes`, which is 5 GB if `path`
    ends in a slash or is a folder already. `compress` deflates a .npz file.

    `dtype` casts the tensors. One float dtype for a whole mapping casts only its real floats, and
    is refused if any has 8 bits or fewer. A mapping of names to dtypes casts exactly those. A value
    beyond the new range is an error, unless `overflow` says otherwise. A path is replaced
    atomically: after any error, or Ctrl-C, the old file is as it was.
    """
    output = Output(path, tensors, metadata, format, order, durable, max_shard_bytes, progress)
    if compress and output.format != "npz":
        raise InvalidValueError(f"compress is only for .npz, not .{output.format}")
    entries = _entries(tensors, dtype, output.format)
    origin = tensors._file if isinstance(tensors, TensorFile) else None
    _core.save(
        output.core, output.format, entries, output.metadata, bool(compress), origin, overflow,
        threads,
    )  # fmt: skip
    output.flush()


def dumps(
    tensors: object,
    metadata: Mapping[str, str] | None = None,
    *,
    dtype: DtypeLike | None = None,
    overflow: Overflow = "error",
    threads: int | None = None,
    format: FileFormat | None = None,
    order: Order = "C",
    compress: bool = False,
) -> bytes:
    """The file that `save` writes: by default safetensors for a mapping, and otherwise .npy."""
    file = io.BytesIO()
    save(
        file, tensors, metadata, dtype=dtype, overflow=overflow, threads=threads, format=format,
        order=order, compress=compress,
    )  # fmt: skip
    return file.getvalue()
