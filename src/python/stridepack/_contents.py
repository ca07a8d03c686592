"""The scalars in an array's elements, for the core to compare with those of a datatype."""

import functools
from collections.abc import Iterator

from . import _core
from ._dtypes import FORMATS, Dtype
from ._view import View

# A name, whether it is in the other byte order, an offset and a size in bytes.
_Run = tuple[str, bool, int, int]

_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
_SAME_BITS = _PARTS | {"tfloat32": "float32"}
_BY_CODE = {"S": "uint8", "V": "uint8", "U": "int32", "M": "int64", "m": "int64"} | dict.fromkeys(
    "gG", "long_double"
)


def _runs(dtype: Dtype, offset: int) -> Iterator[_Run]:
    item = dtype.base
    while item.subdtype is not None:
        item = item.base
    if item.names is None:
        name = FORMATS[item].dtype if item in FORMATS else _BY_CODE.get(item.char, item.name)
        yield _SAME_BITS.get(name, name), not item.isnative, offset, dtype.itemsize
    elif item.fields and item.itemsize:
        for start in range(offset, offset + dtype.itemsize, item.itemsize):
            for field, at, *_ in map(item.fields.__getitem__, item.names):
                yield from _runs(field, start + at)


def _contents(element_bytes: int, runs: list[_Run]) -> _core.Contents | None:
    if all(name == "uint8" for name, *_ in runs) or not element_bytes:
        return None
    return _core.Contents(element_bytes, runs)


@functools.lru_cache(maxsize=64)
def _of_record(record: Dtype) -> _core.Contents | None:
    return _contents(record.itemsize, list(_runs(record, 0)))


@functools.cache
def _of_number(name: str, swapped: bool, storage_bits: int) -> _core.Contents | None:
    size = -(-storage_bits // 8)
    return _contents(size, [(_SAME_BITS.get(name, name), swapped, 0, size)])


def contents_of(view: View) -> _core.Contents | None:
    """None for plain bytes."""
    if view._record is not None:
        return _of_record(view._record)
    element = view._handle.format
    return _of_number(element.dtype, element.swapped, element.storage_bits)
