"""Plain arguments, checked and put in the types that the extension takes."""

import operator
import os
import reprlib
from collections.abc import Iterable, Sequence
from typing import Literal, SupportsIndex, TypeAlias

from ._errors import InvalidTypeError, InvalidValueError, SizeError

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Overflow: TypeAlias = Literal["saturate", "nan", "error"]
# The last two arguments of each call of the extension that copies.
CopyOptions: TypeAlias = tuple[str, int | None]

_INT_MAX = 2**31 - 1


def shown(value: object) -> str:
    """Its `repr`, without the cost of that for a large value."""
    if isinstance(value, str | bytes | bytearray) and len(value) > 200:
        return f"{value[:200]!r}..."
    if isinstance(value, int) and value.bit_length() > 128:
        return f"<an integer of {value.bit_length()} bits>"
    return repr(value) if isinstance(value, str | bytes) else reprlib.repr(value)


def integer(value: SupportsIndex, what: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise InvalidTypeError(f"{what} must be an integer, unlike {shown(value)}") from None
    if number.bit_length() > 63:
        raise SizeError(f"{what} is {shown(number)}, which does not fit in 64 bits")
    return number


def integers(values: int | Sequence[int], what: str) -> list[int]:
    """A shape or strides, of which one may stand alone."""
    return [integer(n, what) for n in (values if isinstance(values, Iterable) else [values])]


def refuse_number(memory: object) -> None:
    """Python's numbers have no bytes of their own, and one in this place is meant as a size."""
    if type(memory) in (bool, int, float, complex):
        raise InvalidTypeError(
            f"expected memory, such as a bytearray, not the number {shown(memory)}"
        )


def encoded_path(path: Path) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InvalidTypeError(f"the first argument is a path, not {type(path).__name__}")
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        hint = "; it must name a file, not hold its contents" if isinstance(path, bytes) else ""
        raise InvalidValueError(f"the path {shown(os.fspath(path))} holds a null character{hint}")
    return encoded


def thread_limit(threads: int | None) -> int | None:
    if threads is None:
        return None
    return max(-_INT_MAX, min(integer(threads, "threads"), _INT_MAX))


def copy_options(overflow: Overflow, threads: int | None) -> CopyOptions:
    """The extension checks their values."""
    return str(overflow), thread_limit(threads)
