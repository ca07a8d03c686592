"""Copy, cast, save and send any strided view of a tensor."""

import numpy as _np
from numpy._core import _multiarray_umath as _numpy_core  # type: ignore[attr-defined]

from . import _core, _dtypes, _errors, _foreign_arrays, _messages, _records
from ._convertor import Cast, Counts, Packer, Unpacker, pack, packed_size, unpack
from ._copy import contiguous, copy, gather, scatter
from ._core import Request
from ._create import OutputTensor, TensorWriter, create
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
from ._exchanges import Field, Halo, Redistribution, allocate
from ._load import load, loads
from ._messages import irecv, isend, recv, send, sendrecv
from ._mpi import Message, mpi
from ._save import dumps, save
from ._tensor_file import StoredTensor, TensorFile, open
from ._view import View

_core.connect(
    _errors,
    _np.ndarray,
    _numpy_core._ARRAY_API,
    _dtypes.FORMATS,
    _dtypes.format_of,
    _dtypes.exact_dtype,
    _records.data_spans,
    _foreign_arrays.view_of,
    _messages.mailbox_of,
)

__version__: str = _core.version

__all__ = [
    "BoundsError",
    "Cast",
    "Counts",
    "Datatype",
    "Error",
    "Field",
    "FormatError",
    "Halo",
    "InvalidTypeError",
    "InvalidValueError",
    "Message",
    "OutputTensor",
    "OverlapError",
    "Packer",
    "Redistribution",
    "Request",
    "SizeError",
    "StoredTensor",
    "TensorFile",
    "TensorWriter",
    "Unpacker",
    "View",
    "allocate",
    "contiguous",
    "copy",
    "create",
    "dumps",
    "gather",
    "irecv",
    "isend",
    "load",
    "loads",
    "mpi",
    "open",
    "pack",
    "packed_size",
    "recv",
    "save",
    "scatter",
    "send",
    "sendrecv",
    "unpack",
]

# Tracebacks and pickles then use the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
