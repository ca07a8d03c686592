"""The types of plain arguments, and their text in messages."""

import os
import reprlib
from types import EllipsisType
from typing import Literal, SupportsIndex, TypeAlias

from ._errors import InvalidValueError

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
PATHS = (str, bytes, os.PathLike)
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


def require_choice(what: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        listed = ", ".join(map(repr, choices[:-1]))
        raise InvalidValueError(
            f"{what} is {shown(value)}, but must be {listed} or {choices[-1]!r}"
        )


def missing(name: object) -> KeyError:
    return KeyError(name if len(str(name)) <= 1000 else shown(name))
