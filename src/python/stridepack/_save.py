"""Writing tensors to safetensors and .npy files."""

import io
from collections.abc import Mapping
from typing import Any

from . import _core
from ._allocation import Tensor, keeps_records, result_format
from ._arguments import Overflow, shown
from ._dtypes import DtypeLike, format_of
from ._errors import InvalidValueError
from ._output import FileFormat, Order, Output, Progress, Target, about_tensor, text


def source_of(tensor: object) -> Tensor:
    return tensor if isinstance(tensor, _core.StoredTensor) else _core.View(tensor)


def stored_dtype(element: _core.Format) -> str:
    return element.native_dtype("numbers are saved little-endian")


def _cast_to(source: Tensor, dtype: DtypeLike | None) -> str | None:
    if dtype is None and source._record is None:
        return None
    return stored_dtype(result_format(source, dtype))


def _dtypes_by_name(sources: dict[str, Tensor], dtype: DtypeLike | None) -> Mapping[str, DtypeLike]:
    if dtype is None:
        return {}
    if isinstance(dtype, Mapping):
        if unknown := [name for name in dtype if name not in sources]:
            raise InvalidValueError(
                f"dtype names {shown(unknown[0])}, which is not among the tensors"
            )
        return dtype
    held = [(name, source._format) for name, source in sources.items()]
    return dict.fromkeys(_core.names_to_cast(held, format_of(dtype)), dtype)


def _entries(
    tensors: Mapping[Any, object], dtype: DtypeLike | None
) -> list[tuple[str, Tensor, str | None]]:
    sources = {
        text(name, "a tensor's name"): about_tensor(name, source_of, tensor)
        for name, tensor in tensors.items()
    }
    dtypes = _dtypes_by_name(sources, dtype)
    return [
        (name, source, about_tensor(name, _cast_to, source, dtypes.get(name)))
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
    durable: bool = True,
    max_shard_bytes: int | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes a mapping of names to tensors as .safetensors, or one array as .npy, by the suffix.

    A tensor may be a `StoredTensor`, which is never loaded whole. `path` may be a binary file
    object or a socket, and with `max_shard_bytes` it is a folder of shards.

    `dtype` casts the tensors. One float dtype for a whole mapping casts only its real floats, and
    is refused if any has 8 bits or fewer. A mapping of names to dtypes casts exactly those. A value
    beyond the new range is an error, unless `overflow` says otherwise. A path is replaced
    atomically: after any error, or Ctrl-C, the old file is as it was.
    """
    output = Output(path, tensors, metadata, format, order, durable, max_shard_bytes, progress)
    if isinstance(tensors, Mapping):
        entries = _entries(tensors, dtype)
        _core.save_safetensors(output.core, entries, output.metadata, overflow, threads)
    else:
        source = source_of(tensors)
        record = source._record if keeps_records(source, dtype) else None
        element = _cast_to(source, dtype) if record is None else record.descr
        _core.save_npy(output.core, source, record is not None, element, overflow, threads)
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
) -> bytes:
    """The file that `save` writes: by default safetensors for a mapping, and otherwise .npy."""
    file = io.BytesIO()
    save(
        file, tensors, metadata, dtype=dtype, overflow=overflow, threads=threads, format=format,
        order=order,
    )  # fmt: skip
    return file.getvalue()
