"""The types of plain arguments, and their text in messages."""

import os
import reprlib
from types import EllipsisType
from typing import Literal, SupportsIndex, TypeAlias

from ._errors import InvalidTypeError

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Overflow: TypeAlias = Literal["saturate", "nan", "error"]
_IndexItem: TypeAlias = SupportsIndex | slice | EllipsisType | None
Index: TypeAlias = _IndexItem | tuple[_IndexItem, ...]


def shown(value: object) -> str:
    """Its `repr`, without the cost of that for a large value."""
    if isinstance(value, str | bytes | bytearray) and len(value) > 200:
        return f"{value[:200]!r}..."
    if isinstance(value, int) and value.bit_length() > 128:
        return f"<an integer of {value.bit_length()} bits>"
    return repr(value) if isinstance(value, str | bytes) else reprlib.repr(value)


def encoded_path(path: Path) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InvalidTypeError(f"the first argument is a path, not {type(path).__name__}")
    return os.fsencode(path)
