"""Packing and unpacking, at once or in fragments."""

from typing import Generic, Literal, NamedTuple, TypeAlias, TypedDict, TypeVar, Unpack, overload

import numpy as np

from . import _core
from ._arguments import Overflow, integer, refuse_number, thread_limit
from ._contents import contents_of
from ._datatype import Datatype
from ._dtypes import DtypeLike, format_of, native_name
from ._errors import BoundsError, InvalidTypeError, InvalidValueError
from ._view import View

Encoding: TypeAlias = Literal["native", "external32", "swapped"]
Reduction: TypeAlias = Literal[
    "sum",
    "product",
    "min",
    "max",
    "minloc",
    "maxloc",
    "logical_and",
    "logical_or",
    "logical_xor",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
]
_Side = TypeVar("_Side", _core.Packer, _core.Unpacker)


class Cast(NamedTuple):
    """Gives the packed stream another dtype than the one predefined type of the datatype."""

    stream: DtypeLike
    overflow: Overflow = "saturate"
    # What memory holds, if not the predefined type, such as float8_e5m2 in `byte`.
    memory: DtypeLike | None = None


class Options(TypedDict, total=False):
    """The keywords of `pack`, `unpack`, `Packer` and `Unpacker`."""

    checksum: Literal["crc32c"] | None
    encoding: Encoding
    cast: Cast | DtypeLike | None
    reduction: Reduction | None
    threads: int | None


class Counts(NamedTuple):
    """What the start of a packed stream holds."""

    items: int
    elements: int
    ends_on_item: bool
    ends_on_element: bool


def _native_name(dtype: DtypeLike) -> str:
    return native_name(format_of(dtype), "the encoding sets that of a cast")


def _cast_names(cast: Cast | DtypeLike | None) -> tuple[str, str, str | None] | None:
    if cast is None:
        return None
    stream, overflow, memory = cast if isinstance(cast, Cast) else Cast(cast)
    return _native_name(stream), str(overflow), None if memory is None else _native_name(memory)


def _options(given: Options) -> _core.Options:
    if unknown := given.keys() - Options.__optional_keys__:
        raise InvalidTypeError(f"there is no option {min(unknown)!r}")
    return _core.Options(
        str(given.get("checksum") or "none"),
        str(given.get("encoding", "native")),
        str(given.get("reduction") or "none"),
        thread_limit(given.get("threads")),
        _cast_names(given.get("cast")),
    )


def _handle_of(datatype: object) -> _core.Datatype:
    if not isinstance(datatype, Datatype):
        raise InvalidTypeError(
            f"expected a Datatype, as from Datatype.parse, not {type(datatype).__name__}"
        )
    return datatype._handle


def _memory(memory: object) -> View:
    refuse_number(memory)
    return View(memory)


def _bytes(view: View, writes: bool) -> _core.View:
    view._plain_bytes()
    return view._use(writes)


class _Convertor(Generic[_Side]):
    """A position in the packed stream of `count` items. Threads that share one take turns."""

    _side: _Side

    def _start(
        self,
        side: type[_Side],
        datatype: Datatype,
        memory: object,
        count: int,
        origin_bytes: int,
        options: Options,
    ) -> None:
        count, origin_bytes = integer(count, "count"), integer(origin_bytes, "origin_bytes")
        self._memory = _memory(memory)
        if self._memory._swapped():
            raise InvalidValueError(
                "a datatype describes elements in this machine's byte order, unlike the array's; "
                "view it as uint8 to take its bytes as they are"
            )
        handle = _bytes(self._memory, writes=side is _core.Unpacker)
        self._moves_bytes = options.keys().isdisjoint(("cast", "encoding", "reduction"))
        contents = self._contents(self._memory)
        self._side = side(
            _handle_of(datatype), count, handle, origin_bytes, _options(options), contents
        )

    def _contents(self, view: View) -> _core.Contents | None:
        return None if self._moves_bytes else contents_of(view)

    @property
    def size(self) -> int:
        """The length of the whole stream, in bytes."""
        return self._side.size()

    @property
    def position(self) -> int:
        return self._side.position()

    @property
    def done(self) -> bool:
        return self.position == self.size

    def counts(self) -> Counts:
        """What the stream holds before `position`."""
        return Counts(*self._side.counts())

    def seek(self, position: int) -> None:
        """Goes to any byte from 0 to `size`."""
        self._side.seek(integer(position, "position"))

    def restart(self) -> None:
        """Starts a new message over the same memory."""
        self._side.restart()

    def checksum(self) -> int:
        """The CRC-32C of the bytes moved so far, which must be the start of the stream."""
        return self._side.checksum()


class Packer(_Convertor[_core.Packer]):
    """Packs `count` items from contiguous `memory`, with offset 0 at `origin_bytes`."""

    def __init__(
        self,
        datatype: Datatype,
        memory: object,
        *,
        count: int = 1,
        origin_bytes: int = 0,
        **options: Unpack[Options],
    ) -> None:
        self._start(_core.Packer, datatype, memory, count, origin_bytes, options)

    @overload
    def pack(self, fragment: int) -> bytes: ...  # type: ignore[overload-overlap]
    @overload
    def pack(self, fragment: object) -> int: ...
    def pack(self, fragment: object) -> bytes | int:
        """Fills the buffer `fragment`, or its start, and returns the bytes written.

        Given a number instead, it returns the next bytes of the stream, at most that many.
        """
        self._memory._use()
        if isinstance(fragment, int | np.integer):
            return self._side.pack_new(integer(fragment, "the size of the fragment"))
        view = _memory(fragment)
        return self._side.pack(_bytes(view, writes=True), self._contents(view))


class Unpacker(_Convertor[_core.Unpacker]):
    """Unpacks `count` items into contiguous `memory`, with offset 0 at `origin_bytes`."""

    def __init__(
        self,
        datatype: Datatype,
        memory: object,
        *,
        count: int = 1,
        origin_bytes: int = 0,
        **options: Unpack[Options],
    ) -> None:
        self._start(_core.Unpacker, datatype, memory, count, origin_bytes, options)

    def unpack(self, fragment: object) -> int:
        """Consumes `fragment`, or its start if the stream ends first. Returns the bytes read."""
        self._memory._use(writes=True)
        view = _memory(fragment)
        return self._side.unpack(_bytes(view, writes=False), self._contents(view))


def packed_size(datatype: Datatype, *, count: int = 1, **options: Unpack[Options]) -> int:
    """The bytes that `count` items take in the packed stream."""
    return _core.packed_size(_handle_of(datatype), integer(count, "count"), _options(options))


def _whole_stream(packed: object, size: int) -> View:
    view = _memory(packed)
    if view._handle.size_bytes < size:
        raise BoundsError(
            f"the packed stream has {size} bytes, but its buffer only {view._handle.size_bytes}"
        )
    return view


def _refuse_checksum(options: Options) -> None:
    if options.get("checksum") is not None:
        raise InvalidValueError("a checksum needs a Packer or an Unpacker, from which it is read")


@overload
def pack(
    datatype: Datatype,
    memory: object,
    packed: None = None,
    *,
    count: int = 1,
    origin_bytes: int = 0,
    **options: Unpack[Options],
) -> bytes: ...
@overload
def pack(
    datatype: Datatype,
    memory: object,
    packed: object,
    *,
    count: int = 1,
    origin_bytes: int = 0,
    **options: Unpack[Options],
) -> int: ...
def pack(
    datatype: Datatype,
    memory: object,
    packed: object = None,
    *,
    count: int = 1,
    origin_bytes: int = 0,
    **options: Unpack[Options],
) -> bytes | int:
    """Returns the packed items, or writes them to the start of `packed` and returns their size."""
    _refuse_checksum(options)
    packer = Packer(datatype, memory, count=count, origin_bytes=origin_bytes, **options)
    if packed is None:
        return packer.pack(packer.size)
    return packer.pack(_whole_stream(packed, packer.size))


def unpack(
    datatype: Datatype,
    packed: object,
    memory: object,
    *,
    count: int = 1,
    origin_bytes: int = 0,
    **options: Unpack[Options],
) -> int:
    """Unpacks from the start of `packed`, and returns the bytes read. Gaps are never written."""
    _refuse_checksum(options)
    unpacker = Unpacker(datatype, memory, count=count, origin_bytes=origin_bytes, **options)
    return unpacker.unpack(_whole_stream(packed, unpacker.size))
