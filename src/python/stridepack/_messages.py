"""Messages that carry their dtype and shape, over mpi4py's communicators."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _core
from ._allocation import Framework
from ._arguments import Overflow
from ._core import Request

if TYPE_CHECKING:
    from mpi4py import MPI


@functools.cache
def _mailbox_finder() -> Callable[[object], _core.Mailbox]:
    """It brings mpi4py."""
    from ._host import mailbox_of

    return mailbox_of


def mailbox_of(comm: object) -> _core.Mailbox:
    return _mailbox_finder()(comm)


def send(comm: "MPI.Comm", array: object, dest: int, tag: int = 0) -> None:
    """Sends any tensor to a `recv`. As with MPI's own, it may wait for that."""
    _core.send(comm, array, dest, tag)


def isend(comm: "MPI.Comm", array: object, dest: int, tag: int = 0) -> Request:
    """Starts a `send`. The array must stay unchanged until the request is over."""
    return _core.isend(comm, array, dest, tag)


def recv(
    comm: "MPI.Comm",
    source: int | None = None,
    tag: int | None = None,
    *,
    out: object = None,
    framework: Framework = "numpy",
    overflow: Overflow = "saturate",
    status: "MPI.Status | None" = None,
) -> Any:
    """Returns a new array in C order, or `out`, into which it casts. None is a wildcard.

    `status` gets the source and the tag.
    """
    return _core.recv(comm, source, tag, out, framework, overflow, status)


def irecv(
    comm: "MPI.Comm",
    source: int | None = None,
    tag: int | None = None,
    *,
    out: object = None,
    framework: Framework = "numpy",
    overflow: Overflow = "saturate",
) -> Request:
    """Starts a `recv`, which ends if the request is dropped."""
    return _core.irecv(comm, source, tag, out, framework, overflow)


def sendrecv(
    comm: "MPI.Comm",
    array: object,
    dest: int,
    source: int | None = None,
    *,
    sendtag: int = 0,
    recvtag: int | None = None,
    out: object = None,
    framework: Framework = "numpy",
    overflow: Overflow = "saturate",
    status: "MPI.Status | None" = None,
) -> Any:
    """A `send` and a `recv` at once. It sends the values from before the call."""
    return _core.sendrecv(
        comm, array, dest, source, sendtag, recvtag, out, framework, overflow, status
    )
