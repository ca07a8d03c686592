"""Where a save goes: a path, a file object or a socket."""

import errno
import functools
import inspect
import io
import os
import socket
from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, TypeAlias, TypeVar, cast, get_args

from . import _core
from ._arguments import PATHS, Path, require_choice, shown
from ._errors import InvalidTypeError, InvalidValueError
from ._input_streams import require_byte_stream

FileFormat: TypeAlias = Literal["safetensors", "npy", "npz"]
Order: TypeAlias = Literal["C", "F"]
Progress: TypeAlias = Callable[[int, int], object]
_Result = TypeVar("_Result")
FILE_FORMATS = get_args(FileFormat)


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Socket(Protocol):
    def sendall(self, data: bytes, /) -> object: ...


Target: TypeAlias = Path | Writable | Socket


def text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InvalidTypeError(f"{what} must be str, unlike {shown(value)}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InvalidValueError(f"{what} must be valid Unicode, unlike {shown(value)}") from None
    return value


def about_tensor(name: object, work: Callable[..., _Result], *arguments: object) -> _Result:
    try:
        return work(*arguments)
    except (InvalidTypeError, InvalidValueError) as error:
        raise type(error)(f"tensor {shown(name)}: {error}") from None


def _call_now(write: Callable[[bytes], object], data: bytes) -> object:
    if inspect.isawaitable(result := write(data)):
        if inspect.iscoroutine(result):
            result.close()
        raise InvalidTypeError("the file is asynchronous; await a write of what dumps returns")
    return result


def _write_all(file: Writable, data: bytes) -> None:
    rest: Any = data
    while rest:
        count = _call_now(file.write, rest)
        if not isinstance(file, io.RawIOBase) and (type(count) is not int or count >= len(rest)):
            return
        if not isinstance(count, int) or count <= 0:
            raise BlockingIOError(errno.EAGAIN, "the file takes no more bytes without blocking")
        rest = memoryview(rest)[count:]


def _sink(file: Any) -> tuple[Callable[[bytes], object], bool]:
    """What writes all of some bytes, and whether it is sure to keep no reference to them."""
    if type(file) is io.BytesIO or (
        type(file) is io.BufferedWriter and type(file.raw) is io.FileIO
    ):
        return file.write, True
    require_byte_stream(file, "wb")
    if hasattr(file, "sendall"):
        return functools.partial(_call_now, file.sendall), type(file) is socket.socket
    if not hasattr(file, "write"):
        raise InvalidTypeError(
            f"the first argument is a binary file, a socket or a path, not {type(file).__name__}"
        )
    return functools.partial(_write_all, file), False


def _format_of(path: object) -> FileFormat | None:
    if not isinstance(path, PATHS):
        return None
    return cast("FileFormat | None", _core.format_of_path(os.fsencode(path)))


class Output:
    """The checked arguments of a save, but for its tensors. It must outlive any use of `core`."""

    def __init__(
        self,
        target: Target,
        tensors: object,
        metadata: Mapping[str, str] | None,
        format: FileFormat | None,
        order: Order,
        durable: bool,
        max_shard_bytes: float | None,
        progress: Progress | None,
    ) -> None:
        self._stream: object = None
        self._where: bytes | Callable[[bytes], object]
        if isinstance(target, PATHS):
            self._where, borrows = os.fsencode(target), False
            if format is None and max_shard_bytes is None and not (format := _format_of(target)):
                max_shard_bytes = _core.shard_bytes_of_path(self._where)
                if max_shard_bytes is None:
                    raise InvalidValueError(
                        f"{shown(os.fsdecode(target))} must end in .{' or .'.join(FILE_FORMATS)}, "
                        "or in / for a folder of shards; or else give format= or max_shard_bytes="
                    )
        else:
            self._where, borrows = _sink(target)
            self._stream = target
            if format is None:
                format = _format_of(getattr(target, "name", None))
        named = isinstance(tensors, Mapping)
        if format is None:
            format = "safetensors" if named or max_shard_bytes is not None else "npy"
        require_choice("format", format, FILE_FORMATS)
        self.format = format

        if metadata is not None and not isinstance(metadata, Mapping):
            raise InvalidTypeError(f"metadata is a mapping of str to str, unlike {shown(metadata)}")
        if format == "npy" and named:
            raise InvalidTypeError(
                "a .npy file holds one array; save a mapping as .safetensors or .npz"
            )
        if format != "npy" and not named:
            raise InvalidTypeError(
                f"{format} holds a mapping of names to tensors, not {type(tensors).__name__}"
            )
        if format == "npy" and metadata:
            raise InvalidValueError("a .npy file holds no metadata")
        self.metadata = {
            text(key, "a key of the metadata"): text(value, f"metadata[{shown(key)}]")
            for key, value in (metadata or {}).items()
        }

        require_choice("order", order, ("C", "F"))
        if progress is not None and not callable(progress):
            raise InvalidTypeError(f"progress is a function of two numbers, not {shown(progress)}")
        self._progress = progress
        if isinstance(max_shard_bytes, str):
            raise InvalidTypeError(
                f"max_shard_bytes is a number, such as 5e9 for 5 GB, not {shown(max_shard_bytes)}"
            )
        if isinstance(max_shard_bytes, float) and max_shard_bytes.is_integer():
            max_shard_bytes = int(max_shard_bytes)
        self.core = _core.Output(
            self._where, borrows, bool(durable), max_shard_bytes, order == "F", progress
        )

    def flush(self) -> None:
        if flush := getattr(self._stream, "flush", None):
            flush()
