"""What the extension needs of mpi4py. The first call with a communicator imports it."""

import atexit
import functools
import os
import sys
import threading
from collections.abc import Callable

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from . import _core
from ._allocation import empty_result, result_dtype
from ._errors import InvalidTypeError, InvalidValueError
from ._mpi_types import Committed, at_finalize, begin_use, commit
from ._records import record_of as record_of

COMM_SELF = MPI.COMM_SELF

_core.connect_host(sys.modules[__name__], MPI)

# Two threads must not both give a communicator its mailbox.
_creating = threading.RLock()
_mailboxes: set[_core.Mailbox] = set()


def require_communicator(comm: object) -> MPI.Comm:
    if not isinstance(comm, MPI.Comm):
        raise InvalidTypeError(f"expected a communicator of mpi4py, not {type(comm).__name__}")
    begin_use()
    if not comm:
        raise InvalidValueError("the communicator is null, or has been freed")
    return comm


def require_status(status: object) -> None:
    if not isinstance(status, MPI.Status):
        raise InvalidTypeError(f"status is an MPI.Status, not {type(status).__name__}")


def _close(_comm: object, _key: int, mailbox: _core.Mailbox) -> None:
    mailbox.close()
    _mailboxes.discard(mailbox)


def _close_all() -> None:
    _core.stop_serving()
    for mailbox in list(_mailboxes):
        mailbox.close()


@functools.cache
def _mailbox_key() -> int:
    at_finalize(_close_all)
    atexit.register(_core.stop_serving)
    # The child of a fork has no such thread, and may have inherited its lock.
    os.register_at_fork(after_in_child=lambda: atexit.unregister(_core.stop_serving))
    return MPI.Comm.Create_keyval(delete_fn=_close)


def mailbox_of(given: object) -> _core.Mailbox:
    """It is an attribute of the communicator, which a duplicate does not inherit."""
    comm = require_communicator(given)
    with _creating:
        mailbox = comm.Get_attr(_mailbox_key())
        if not isinstance(mailbox, _core.Mailbox):
            peers = MPI.Intercomm(comm).remote_size if comm.is_inter else comm.size
            max_tag = MPI.COMM_WORLD.Get_attr(MPI.TAG_UB) or 32767
            mailbox = _core.Mailbox(MPI.Comm(comm), peers, max_tag)
            comm.Set_attr(_mailbox_key(), mailbox)
            _mailboxes.add(mailbox)
    return mailbox


@functools.cache
def start_serving() -> bool:
    if MPI.Query_thread() != MPI.THREAD_MULTIPLE:
        return False
    try:
        threading.Thread(target=_core.serve, name="stridepack", daemon=True).start()
    except RuntimeError:  # Python is ending, or the system has no more threads.
        return False
    return True


def allocator(model: _core.View, for_torch: bool) -> Callable[[], object]:
    """Makes new arrays with the shape and the dtype of a view that has no memory."""
    if for_torch or model._record is not None:
        return functools.partial(empty_result, model, None, "torch" if for_torch else "numpy")
    return functools.partial(np.empty, model.shape, result_dtype(model, None))


def _letters(
    start: Callable[..., MPI.Request], sent: object, lengths: NDArray[np.int64]
) -> list[bytes]:
    """What a collective with counts delivers from each rank."""
    joined = np.empty(lengths.sum(), np.uint8)
    _core.run_collective(start, sent, [joined, lengths.tolist()])
    return [letter.tobytes() for letter in np.split(joined, lengths.cumsum()[:-1])]


def all_gather(comm: MPI.Comm, own: bytes) -> list[bytes]:
    lengths = np.empty(comm.size, np.int64)
    _core.run_collective(comm.Iallgather, np.array(len(own), np.int64), lengths)
    return _letters(comm.Iallgatherv, own, lengths) if lengths.any() else [b""] * comm.size


def all_to_all(comm: MPI.Comm, letters: list[bytes]) -> list[bytes]:
    sent, lengths = list(map(len, letters)), np.empty(comm.size, np.int64)
    _core.run_collective(comm.Ialltoall, np.array(sent, np.int64), lengths)
    return _letters(comm.Ialltoallv, [b"".join(letters), sent], lengths)


def exported(export: Callable[[_core.Exporter], None]) -> Committed:
    return commit(export)[0]


def cancel(receive: MPI.Request) -> bool:
    """Returns False if a message had matched it, which has then arrived."""
    status = MPI.Status()
    receive.Cancel()
    receive.Wait(status)
    return status.Is_cancelled()
