"""Whatever gives a file's bytes only in order: file objects, pipes and sockets."""

import errno
import io
import os
import socket
import stat
from collections.abc import Callable
from typing import Protocol, TypeAlias

from . import _core
from ._arguments import Path
from ._errors import InvalidTypeError


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes | None: ...


Source: TypeAlias = Path | _Readable | socket.socket


def _reader(stream: object) -> Callable[[int], bytes | None]:
    if isinstance(stream, socket.socket):
        if stream.type != socket.SOCK_STREAM:
            raise InvalidTypeError("the socket must be of type SOCK_STREAM")
        return stream.recv
    if isinstance(stream, io.TextIOBase):
        raise InvalidTypeError("the file is in text mode; open it with 'rb', or pass its buffer")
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
    if not isinstance(source, str | bytes | os.PathLike):
        return _receive(source), True
    path = os.fsencode(source)
    if not _is_pipe(path):
        return _core.TensorFile(path), False
    with io.FileIO(path) as pipe:
        return _receive(pipe), True
