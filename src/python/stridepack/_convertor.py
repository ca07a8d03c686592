"""Packing and unpacking, at once or in fragments."""

from typing import Literal, NamedTuple, TypeAlias, TypedDict, Unpack, overload

import numpy as np

from . import _core
from ._arguments import Overflow
from ._datatype import Datatype
from ._dtypes import DtypeLike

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


class Packer(_core.Packer):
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
        super().__init__(datatype, memory, count, origin_bytes, options)

    def counts(self) -> Counts:
        """What the stream holds before `position`."""
        return Counts(*self._counts())

    @overload
    def pack(self, fragment: int) -> bytes: ...  # type: ignore[overload-overlap]
    @overload
    def pack(self, fragment: object) -> int: ...
    def pack(self, fragment: object) -> bytes | int:
        """Fills the buffer `fragment`, or its start, and returns the bytes written.

        Given a number instead, it returns the next bytes of the stream, at most that many.
        """
        if isinstance(fragment, int | np.integer):
            return self._pack_new_fragment(fragment)
        return self._move_fragment(fragment)


class Unpacker(_core.Unpacker):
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
        super().__init__(datatype, memory, count, origin_bytes, options)

    def counts(self) -> Counts:
        """What the stream holds before `position`."""
        return Counts(*self._counts())

    def unpack(self, fragment: object) -> int:
        """Consumes `fragment`, or its start if the stream ends first. Returns the bytes read."""
        return self._move_fragment(fragment)


def packed_size(datatype: Datatype, *, count: int = 1, **options: Unpack[Options]) -> int:
    """The bytes that `count` items take in the packed stream."""
    return _core.packed_size(datatype, count, options)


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
    packer = _core.Packer(datatype, memory, count, origin_bytes, options)
    return packer._pack_new_whole() if packed is None else packer._move_whole(packed)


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
    return _core.Unpacker(datatype, memory, count, origin_bytes, options)._move_whole(packed)
