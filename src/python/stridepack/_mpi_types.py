"""The MPI datatypes that the core spells, made through mpi4py, and their lifetimes."""

import atexit
import functools
import weakref
from collections.abc import Callable, Sequence
from typing import ClassVar, TypeAlias, TypeVar

from mpi4py import MPI

from . import _core
from ._errors import InvalidValueError
from ._records import Spans

# Before MPI 4, a count is an int.
MAX_COUNT = 2**31 - 1
_CACHED_TYPES = 64
_Numbers: TypeAlias = Sequence[int]
_Result = TypeVar("_Result")

# mpi4py lets a reduction have a plain array on its other side only if it picks the very same type.
PREDEFINED = {
    "bool": MPI.C_BOOL,
    "int8": MPI.SIGNED_CHAR,
    "int16": MPI.SHORT,
    "int32": MPI.INT,
    "int64": MPI.LONG,
    "uint8": MPI.UNSIGNED_CHAR,
    "uint16": MPI.UNSIGNED_SHORT,
    "uint32": MPI.UNSIGNED,
    "uint64": MPI.UNSIGNED_LONG,
    "float32": MPI.FLOAT,
    "tfloat32": MPI.FLOAT,
    "float64": MPI.DOUBLE,
    "complex64": MPI.C_FLOAT_COMPLEX,
    "complex128": MPI.C_DOUBLE_COMPLEX,
}
_LIBRARY_VERSION = MPI.Get_library_version()

# A finalizer may run on any thread and at any time, so it only leaves its datatype here.
_retired: list[MPI.Datatype] = []


def _free(datatype: MPI.Datatype) -> None:
    if datatype and not MPI.Is_finalized() and not datatype.is_predefined:
        datatype.Free()


class Committed:
    """A datatype that is freed some time after the last reference to this object has gone."""

    live: ClassVar[weakref.WeakSet["Committed"]] = weakref.WeakSet()
    retire: ClassVar[Callable[[MPI.Datatype], None]] = _retired.append

    def __init__(self, datatype: MPI.Datatype) -> None:
        self.datatype = datatype
        self.live.add(self)

    def __del__(self) -> None:
        type(self).retire(self.datatype)


def _make(name: str, counts: _Numbers, distances: _Numbers, handles: _Numbers) -> MPI.Datatype:
    """One call, as src/export/calls.hpp describes it."""
    types = [MPI.Datatype.f2py(handle) for handle in handles]
    match name:
        case "contiguous":
            return types[0].Create_contiguous(counts[0])
        case "hvector":
            return types[0].Create_hvector(counts[0], 1, distances[0])
        case "hindexed":
            return types[0].Create_hindexed(counts, distances)
        case "struct":
            return MPI.Datatype.Create_struct(counts, distances, types)
        case "resized":
            return types[0].Create_resized(*distances)
    # Unlike BYTE, it matches any type and has no arithmetic.
    return PREDEFINED.get(name, MPI.PACKED)


def commit(export: Callable[[_core.Exporter], _Result]) -> tuple[Committed, _Result]:
    """The datatype that `export` spells, and what that returns."""
    _free_at_finalize()
    made: list[MPI.Datatype] = []

    def make(name: str, counts: _Numbers, distances: _Numbers, handles: _Numbers) -> int:
        made.append(_make(name, counts, distances, handles))
        return made[-1].py2f()

    try:
        result = export(_core.Exporter(_LIBRARY_VERSION, MAX_COUNT, make))
        if len(made) > 1:
            made[-1].Commit()
        return Committed(made.pop()), result
    finally:
        for part in made:
            _free(part)


@functools.lru_cache(maxsize=_CACHED_TYPES)
def item_type(
    dtype: str, spans: Spans, shape: tuple[int, ...], strides: tuple[int, ...], extent: int
) -> tuple[Committed, int]:
    """A type that starts at the item's lowest element, and the offset of that from element 0."""
    element = dtype if dtype in PREDEFINED else None
    return commit(functools.partial(_core.export_item, element, spans, shape, strides, extent))


def begin_use() -> None:
    """Comes before a datatype is asked for, on a thread that may call MPI."""
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise InvalidValueError("stridepack uses MPI only between its Init and Finalize")
    _free_retired()


def _free_retired() -> None:
    while _retired:
        try:
            datatype = _retired.pop()
        except IndexError:
            return
        _free(datatype)


def _on_finalize() -> None:
    _free_retired()
    for committed in list(Committed.live):
        _free(committed.datatype)


def _on_exit() -> None:
    """Other exit handlers may still send what they hold, so that is freed as it is collected."""
    Committed.retire = _free
    item_type.cache_clear()
    _free_retired()


def at_finalize(action: Callable[[], None]) -> None:
    """MPI deletes the attributes of COMM_SELF first, but mpi4py may finalize after Python ends."""
    MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=lambda *_: action()), None)


@functools.cache
def _free_at_finalize() -> None:
    at_finalize(_on_finalize)
    atexit.register(_on_exit)
