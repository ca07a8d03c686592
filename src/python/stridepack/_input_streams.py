"""Whatever gives a file's bytes only in order: file objects, pipes and sockets."""

import errno
import io
import os
import socket
import stat
from collections.abc import Callable
from typing import Protocol, TypeAlias

from . import _core
from ._arguments import PATHS, Path
from ._errors import InvalidTypeError


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes | None: ...


Source: TypeAlias = Path | _Readable | socket.socket


def require_byte_stream(stream: object, mode: str) -> None:
    """Refuses datagrams and text. `mode` is how a file should have been opened."""
    if isinstance(stream, socket.socket) and stream.type != socket.SOCK_STREAM:
        raise InvalidTypeError("the socket must be of type SOCK_STREAM")
    if isinstance(stream, io.TextIOBase) or (mode == "wb" and hasattr(stream, "encoding")):
        raise InvalidTypeError(
            f"the file is in text mode; open it with {mode!r}, or pass its .buffer"
        )


def _reader(stream: object) -> Callable[[int], bytes | None]:
    require_byte_stream(stream, "rb")
    if isinstance(stream, socket.socket):
        return stream.recv
    read: Callable[[int], bytes | None] | None = getattr(stream, "read", None)
    if read is None:
        raise InvalidTypeError(
            f"expected a path, a binary file or a socket, not {type(stream).__name__}; "
            "stridepack.loads takes a file's contents"
        )
    return read


def _receive(stream: object) -> _core.TensorFile:
    read = _reader(stream)

    def next_bytes(most: int) -> bytes:
        if (piece := read(most)) is None:
            raise BlockingIOError(errno.EAGAIN, "the stream must be in blocking mode")
        if isinstance(piece, str):
            raise InvalidTypeError("the stream gives text, not bytes")
        return bytes(piece)

    if (file := _core.TensorFile.from_stream(next_bytes)) is None:
        raise EOFError("the stream has ended")
    return file


def _is_pipe(path: bytes) -> bool:
    try:
        return stat.S_ISFIFO(os.stat(path).st_mode)  # noqa: PTH116, since a Path takes longer
    except (OSError, ValueError):
        return False


def opened(source: Source) -> tuple[_core.TensorFile, bool]:
    """With whether it was read into memory, as a stream is."""
    if not isinstance(source, PATHS):
        return _receive(source), True
    path = os.fsencode(source)
    if not _is_pipe(path):
        return _core.TensorFile(path), False
    with io.FileIO(path) as pipe:
        return _receive(pipe), True
