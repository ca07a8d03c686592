"""The ranks of a halo, a redistribution or a file: how they agree, and how they part."""

import atexit
import contextlib
import functools
import os
import time
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from mpi4py import MPI

from . import _core, _errors
from ._errors import Error, InvalidValueError
from ._host import all_gather, require_communicator
from ._mpi_types import at_finalize

# An ending rank waits no longer for its neighbours to end too. It may be about to abort them.
_PARTING_SECONDS = 1.0

# The groups that have an exchanger, and those of them that nobody will use again.
_groups: set["Group[Any]"] = set()
_retired: list["Group[Any]"] = []

_Exchanger = TypeVar("_Exchanger", _core.Exchanger, _core.TensorWriter)


def _private_copy(given: object) -> MPI.Comm:
    """Collective."""
    comm = require_communicator(given)
    if comm.is_inter:
        raise InvalidValueError("an exchange or a file needs an intracommunicator")
    # Ctrl-C can stop only this wait, but no later one has to wait for a rank to come.
    arrival = comm.Ibarrier()
    while not arrival.Test():
        time.sleep(0)
    return comm.Dup()


class Group(Generic[_Exchanger]):
    """A communicator of its own, which must last until no message of the exchanger is under way."""

    exchanger: _Exchanger

    def __init__(self, given: object, make: Callable[["Group[Any]"], _Exchanger]) -> None:
        """Collective."""
        self.comm: MPI.Comm = _private_copy(given)
        _end_with_mpi()
        try:
            self.exchanger = make(self)
        except BaseException:
            self.comm.Free()
            raise
        _groups.add(self)
        _free_settled()

    def agree(self, step: Callable[[], None]) -> None:
        """Collective. If `step` raises on any rank, all raise the error of the lowest."""
        cause = None
        try:
            step()
        except Exception as error:
            cause = error
        kind = type(cause) if isinstance(cause, Error) else InvalidValueError
        own = f"{kind.__name__} {cause}".encode(errors="backslashreplace") if cause else b""
        for rank, failure in enumerate(all_gather(self.comm, own)):
            if failure:
                name, text = failure.decode().split(" ", 1)
                raise getattr(_errors, name)(f"on rank {rank}: {text}") from cause

    def dimensions(self) -> list[tuple[int, bool]]:
        if not isinstance(self.comm, MPI.Cartcomm):
            raise InvalidValueError("a halo needs a communicator from Create_cart")
        return list(zip(self.comm.dims, map(bool, self.comm.periods), strict=True))

    def tie_to(self, owner: object) -> Callable[[], object]:
        """It ends with its owner, or when the result is called."""
        end = weakref.finalize(owner, self._retire)
        end.atexit = False
        return end

    def _retire(self) -> None:
        """It may be called on any thread, and at any time."""
        if self not in _groups:
            return
        _retired.append(self)
        if MPI.Query_thread() == MPI.THREAD_MULTIPLE or MPI.Is_thread_main():
            _free_settled()

    def _free_if_settled(self) -> None:
        if self in _groups and self.exchanger.end():
            with contextlib.suppress(KeyError):  # Another thread was sooner.
                _groups.remove(self)
                self.comm.Free()


def _free_settled() -> None:
    for group in _retired[:]:
        group._free_if_settled()
        if group not in _groups:
            with contextlib.suppress(ValueError):
                _retired.remove(group)


def _end_all() -> None:
    deadline = time.monotonic() + _PARTING_SECONDS
    while _groups and time.monotonic() < deadline:
        for group in list(_groups):
            group._free_if_settled()
        time.sleep(0)
    _forget_all()


def _forget_all() -> None:
    """Also for the child of a fork, which shares the rings and so must never leave them."""
    while _groups:
        _core.keep_forever(_groups.pop())
    _retired.clear()


@functools.cache
def _end_with_mpi() -> None:
    at_finalize(_end_all)
    atexit.register(_end_all)
    os.register_at_fork(after_in_child=_forget_all)
