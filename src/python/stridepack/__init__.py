"""Copy, cast, save and send any strided view of a tensor."""

from . import _core
from ._convertor import Cast, Counts, Packer, Unpacker, pack, packed_size, unpack
from ._copy import contiguous, copy, gather, scatter
from ._datatype import Datatype
from ._errors import (
    BoundsError,
    Error,
    FormatError,
    InvalidTypeError,
    InvalidValueError,
    OverlapError,
    SizeError,
)
from ._mpi import Message, mpi
from ._save import save
from ._tensor_file import StoredTensor, TensorFile, load, open
from ._view import View

__version__: str = _core.version

__all__ = [
    "BoundsError",
    "Cast",
    "Counts",
    "Datatype",
    "Error",
    "FormatError",
    "InvalidTypeError",
    "InvalidValueError",
    "Message",
    "OverlapError",
    "Packer",
    "SizeError",
    "StoredTensor",
    "TensorFile",
    "Unpacker",
    "View",
    "contiguous",
    "copy",
    "gather",
    "load",
    "mpi",
    "open",
    "pack",
    "packed_size",
    "save",
    "scatter",
    "unpack",
]

# Tracebacks and pickles then use the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
