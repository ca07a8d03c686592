"""NumPy's structures, strings, dates and other dtypes whose elements are only bytes to the core."""

import ast
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import ml_dtypes
import numpy as np
from numpy.lib.format import descr_to_dtype

from . import _core
from ._dtypes import FORMATS, Dtype
from ._errors import InvalidTypeError

# The starts and stops of the ranges of bytes of one element that hold data.
Spans: TypeAlias = tuple[tuple[int, int], ...]

_SCALARS_BY_CODE = {"S": "uint8", "V": "uint8", "U": "int32", "M": "int64", "m": "int64"}
_SCALARS_BY_CODE |= dict.fromkeys("gG", "long_double")


class Record(NamedTuple):
    """What the extension asks of such a dtype."""

    dtype: Dtype

    @property
    def spans(self) -> Spans:
        """The gaps between them may be another array's fields."""
        return data_spans(self.dtype)

    @property
    def has_gaps(self) -> bool:
        return self.spans != ((0, self.dtype.itemsize),)

    @property
    def swapped(self) -> bool:
        """Whether any of it is in the other byte order. `isnative` overlooks fields of arrays."""
        return self.dtype != self.dtype.newbyteorder("=")

    @property
    def contents(self) -> _core.Contents:
        """Its scalars, for the core to compare with those of a datatype."""
        return _contents(self.dtype)

    @property
    def descr(self) -> str:
        """As in the header of a .npy file."""
        return repr(_npy_descr(self.dtype))

    def __str__(self) -> str:
        return str(self.dtype)


def record_of(descr: str) -> Record:
    return Record(descr_to_dtype(ast.literal_eval(descr)))


@functools.lru_cache(maxsize=64)
def data_spans(record: Dtype) -> Spans:
    if record.subdtype is not None:
        item = record.base
        if not Record(item).has_gaps:
            return ((0, record.itemsize),)
        parts = [(item, offset) for offset in range(0, record.itemsize, item.itemsize)]
    elif record.names and record.fields:
        parts = [record.fields[name][:2] for name in record.names]
    else:
        return ((0, record.itemsize),)
    spans: list[tuple[int, int]] = []
    for start, stop in sorted((at + a, at + b) for part, at in parts for a, b in data_spans(part)):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(stop, spans[-1][1]))
        else:
            spans.append((start, stop))
    return tuple(spans)


def _scalar_runs(dtype: Dtype, offset: int) -> Iterator[tuple[str, bool, int, int]]:
    """Each has a name, whether it is in the other byte order, an offset and a size in bytes."""
    item = dtype.base
    while item.subdtype is not None:
        item = item.base
    if item.names is None:
        name = FORMATS[item].scalar if item in FORMATS else _SCALARS_BY_CODE.get(item.char)
        yield name or item.name, not item.isnative, offset, dtype.itemsize
    elif item.fields and item.itemsize:
        for start in range(offset, offset + dtype.itemsize, item.itemsize):
            for field, at, *_ in map(item.fields.__getitem__, item.names):
                yield from _scalar_runs(field, start + at)


@functools.lru_cache(maxsize=64)
def _contents(record: Dtype) -> _core.Contents:
    return _core.Contents(record.itemsize, list(_scalar_runs(record, 0)))


def _literal(value: object) -> object:
    """NumPy's own scalars and strings don't print as Python's literals."""
    if isinstance(value, str):
        return str(value)
    return value.item() if isinstance(value, np.generic) else value


def _npy_descr(dtype: Dtype) -> object:
    """As NumPy describes a dtype in .npy, except that the types of ml_dtypes keep their names."""
    if dtype.subdtype is not None:
        return _npy_descr(dtype.subdtype[0]), dtype.subdtype[1]
    if dtype.names is None:
        if dtype.type.__module__ != ml_dtypes.__name__:
            return dtype.str
        if not dtype.isnative:
            raise InvalidTypeError(f".npy can't describe a {dtype.name} in the other byte order")
        return dtype.name
    try:
        listed: list[Any] = dtype.descr
    except ValueError:
        raise InvalidTypeError(
            f".npy can't describe fields that overlap or are out of order, as in {dtype}; "
            "pass numpy.lib.recfunctions.repack_fields(array)"
        ) from None
    fields = []
    for label, described, *shape in listed:
        *title, name = label if isinstance(label, tuple) else (label,)
        parts = tuple(map(_literal, (*title, name)))
        element = _npy_descr(dtype[name].base) if name else described
        fields.append((parts if title else parts[0], element, *shape))
    return fields
