"""Datatypes: immutable descriptions of where data lies in memory."""

import functools
from typing import Self

from . import _core
from ._arguments import integer
from ._errors import InvalidTypeError


class Datatype:
    """Sizes and bounds are in bytes, and follow MPI's typemap formulas."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise InvalidTypeError(f"a datatype's notation is str, not {type(text).__name__}")
        self._handle = _core.Datatype.parse(text.encode(errors="replace").decode())

    @classmethod
    def parse(cls, text: str) -> Self:
        """The type that the notation describes, such as "vector(3, 1, 4, float32)"."""
        return cls(text)

    @property
    def size(self) -> int:
        """The bytes of data in one item, without gaps."""
        return self._handle.size

    @property
    def elements(self) -> int:
        """The number of predefined elements in one item."""
        return self._handle.elements

    @property
    def lb(self) -> int:
        return self._handle.lb

    @property
    def ub(self) -> int:
        return self.lb + self.extent

    @property
    def extent(self) -> int:
        """The distance from one item to the next. It may be zero or negative."""
        return self._handle.extent

    @property
    def true_lb(self) -> int:
        """Where the data itself starts, whatever `resized` or padding say."""
        return self._handle.true_lb

    @property
    def true_ub(self) -> int:
        return self.true_lb + self.true_extent

    @property
    def true_extent(self) -> int:
        return self._handle.true_extent

    @property
    def alignment(self) -> int:
        return self._handle.alignment

    def signature(self, count: int = 1) -> int:
        """A hash of the predefined types in `count` items, whatever their layout."""
        return self._handle.signature(integer(count, "count"))

    @functools.cached_property
    def _text(self) -> str:
        return self._handle.to_string()

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"stridepack.Datatype.parse({self._text!r})"

    def __eq__(self, other: object) -> bool:
        """Types are equal if they are spelled with the same constructors and arguments."""
        return self._text == other._text if isinstance(other, Datatype) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._text)

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self._text,)
