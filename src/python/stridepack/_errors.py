"""The exceptions. A failure of the system is a plain `OSError`, or the subclass for its errno."""

from ._core import abridged


class Error(Exception):
    """Anything that stridepack refuses."""

    def __init__(self, *args: object) -> None:
        super().__init__(*(abridged(arg) if isinstance(arg, str) else arg for arg in args))


class InvalidTypeError(Error, TypeError):
    """An object is no array that stridepack takes, or a dtype does not suit the call."""


class InvalidValueError(Error, ValueError):
    """An argument has a wrong value, or an element does not fit its destination."""


class BoundsError(InvalidValueError, IndexError):
    """An index lies outside its axis, or a buffer is too small."""


class FormatError(InvalidValueError):
    """A file is truncated, rewritten while open, inconsistent or of another kind."""


class OverlapError(InvalidValueError):
    """A destination holds an element twice, or packed bytes lie within their memory."""


class SizeError(InvalidValueError, OverflowError):
    """A size or an offset does not fit in 64 bits."""
