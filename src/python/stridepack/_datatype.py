"""Datatypes: immutable descriptions of where data lies in memory."""

import functools
from typing import Self

from . import _core
from ._errors import InvalidValueError


class Datatype(_core.Datatype):
    """Sizes and bounds are in bytes, and follow MPI's typemap formulas."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """The type that the notation describes, such as "vector(3, 1, 4, float32)"."""
        return cls(text)

    @functools.cached_property
    def _text(self) -> str:
        return self._print()

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"stridepack.Datatype.parse({self._text!r})"

    def _repr_svg_(self) -> str | None:
        """For Jupyter, which shows the text instead if the type is too irregular to compile."""
        try:
            return self.svg()
        except InvalidValueError:
            return None

    def __eq__(self, other: object) -> bool:
        """Types are equal if they are spelled with the same constructors and arguments."""
        return self._text == other._text if isinstance(other, Datatype) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._text)

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self._text,)
