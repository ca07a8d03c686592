"""Views as buffer specifications for mpi4py."""

import dataclasses
from typing import TYPE_CHECKING

from . import _core
from ._dtypes import data_spans
from ._errors import InvalidValueError
from ._view import View

if TYPE_CHECKING:
    from mpi4py import MPI

    from ._mpi_types import Committed


class Message(tuple[_core.MessageBuffer, "MPI.Datatype"]):
    """What mpi4py takes as a buffer specification. Its first part is of no use alone."""

    __slots__ = ()

    @property
    def datatype(self) -> "MPI.Datatype":
        return self[1]

    def check(self, status: "MPI.Status") -> None:
        """Raises unless the receive that set `status` filled the whole view.

        MPI accepts a message that is too short, as one of float32 is for a view of float64.
        """
        from mpi4py import MPI

        count = self[0].nominal_bytes // self.datatype.extent
        if status.Get_count(self.datatype) != count:
            received = status.Get_elements(MPI.BYTE)
            raise InvalidValueError(
                f"a message of {received} bytes came for a view of {count * self.datatype.size}; "
                "the sender's dtype or shape is another"
            )


@dataclasses.dataclass(slots=True)
class _Lease:
    """Keeps the memory and the datatype for as long as mpi4py or a request holds the buffer."""

    view: View
    committed: "Committed"

    def __call__(self, writes: bool) -> None:
        if writes and self.view.read_only:
            raise InvalidValueError("the view is read-only, so it can't receive a message")
        if writes and not self.committed.free_of_overlap:
            self.view._handle.require_no_overlap()
            self.committed.free_of_overlap = True
        self.view._use(writes)


def _whole_bytes(view: View) -> View:
    element = view._plain_bytes().format
    if view._swapped():
        raise InvalidValueError(
            "MPI would take the array's byte order for this machine's; "
            "pass array.astype(array.dtype.newbyteorder('='))"
        )
    if element.storage_bits % 8 == 0:
        return view
    try:
        return view.reinterpret("uint8")
    except InvalidValueError as error:
        raise InvalidValueError(
            f"MPI moves whole bytes, which the rows of this {view.dtype} view are not: {error}"
        ) from None


def mpi(array: object) -> Message:
    """The elements of `array` in C order, as a buffer that mpi4py sends or receives in place."""
    from ._mpi_types import describe

    view = _whole_bytes(View(array))
    handle, record = view._handle, view._record
    shape = view.shape
    strides_bytes = tuple(bits // 8 for bits in handle.strides_bits[: len(shape)])
    spans = ((0, handle.format.storage_bits // 8),) if record is None else data_spans(record)
    committed = describe(handle.format.dtype if record is None else "", spans, shape, strides_bytes)
    first = handle.origin + handle.offset_bits // 8
    buffer = _core.MessageBuffer(first, committed.nominal_bytes, _Lease(view, committed))
    return Message((buffer, committed.datatype))
