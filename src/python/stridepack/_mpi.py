"""Views as buffer specifications for mpi4py.

No one datatype suits every call: a collective divides rows, a reduction needs elements, and a tree
needs items that lie apart. mpi4py asks for a buffer in the same way in all of them. So a message
looks up the name of the call when mpi4py unpacks it.
"""

import dataclasses
import functools
import math
import sys
import threading
import weakref
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Self

from . import _core
from ._allocation import allocate, empty_result
from ._arguments import shown
from ._call_site import callee_name, callee_owner, position
from ._core import View
from ._errors import InvalidValueError, OverlapError

if TYPE_CHECKING:
    from mpi4py import MPI

    from ._mpi_items import Layout, TypedItems

# For each call that divides a buffer among the ranks, whether it writes the ones that it divides.
_DIVIDING = {
    name + form: writes
    for name, writes in {
        "Scatter": [False],
        "Gather": [True],
        "Allgather": [True],
        "Neighbor_allgather": [True],
        "Alltoall": [False, True],
        "Neighbor_alltoall": [False, True],
    }.items()
    for form in ("", "v")
}
_REDUCING = {"Allreduce", "Scan", "Exscan"} | {
    "Reduce" + form for form in ("", "_scatter", "_scatter_block", "_local")
}
_FILE_ACCESS = {
    verb + form
    for verb in ("Read", "Write")
    for form in ("", "_all", "_at", "_at_all", "_shared", "_ordered")
}
# Hosts mishandle strides in these in many ways. They are over when mpi4py releases the buffer, so
# they can be given a copy. Their other forms can't.
_STAGING = {"Bcast", *_DIVIDING, *_REDUCING, *_FILE_ACCESS}
_BLOCKING_FORMS = {
    form: name
    for name in _STAGING
    for form in (name, f"I{name.lower()}", f"{name}_init", f"{name}_begin", f"{name}_end")
}
_ACCUMULATING = {"Accumulate", "Raccumulate", "Get_accumulate", "Rget_accumulate", "Fetch_and_op"}
_ONE_SIDED = {"Put", "Rput", "Get", "Rget", "Compare_and_swap", *_ACCUMULATING}
_POINT_TO_POINT = {
    form
    for name in ("Send", "Bsend", "Ssend", "Rsend", "Recv", "Sendrecv", "Sendrecv_replace")
    for form in (name, f"I{name.lower()}", f"{name}_init")
} | {"Psend_init", "Precv_init"}
_CALLS = {*_BLOCKING_FORMS, *_ONE_SIDED, *_POINT_TO_POINT}
_ONE_WAY = _POINT_TO_POINT - {"Sendrecv", "Isendrecv"}
# The lease of an idle persistent request looks like that of the other side.
_UNCOMPARED = _ONE_WAY | {f"{name}_init" for name in _STAGING}


# A message keeps a dense copy of up to this size, to spare the next call the set-up.
_KEPT_COPY_BYTES = 1 << 16


class _CallBuffer(NamedTuple):
    """What a call is given."""

    typed: "TypedItems"
    # The message's view, or a dense copy.
    memory: View
    address: int


def _refuse_buffer(_writes: bool) -> NoReturn:
    raise BufferError(
        "this buffer means nothing without its datatype; pass the whole result of stridepack.mpi "
        "to mpi4py"
    )


_BARE_BUFFER = _core.MessageBuffer(_refuse_buffer)


class Message(tuple[_core.MessageBuffer, None, "MPI.Datatype"]):
    """What mpi4py takes as a buffer specification. Its parts are of no use alone."""

    _view: View
    _layout: "Layout"
    _plain: "TypedItems"
    # What the program says that the call is.
    _call: str | None
    # The layout at the target of a one-sided call, if the call is given it.
    _target: "TypedItems | None" = None
    _receivable = False
    # What earlier calls were given, by their names and whether they write.
    _buffers: dict[tuple[str | None, bool], _CallBuffer]

    @classmethod
    def _of(cls, view: View, layout: "Layout", plain: "TypedItems", call: str | None) -> Self:
        message = cls((_BARE_BUFFER, None, plain.committed.datatype))
        message._view, message._layout, message._plain, message._call = view, layout, plain, call
        message._buffers = {}
        return message

    @property
    def datatype(self) -> "MPI.Datatype":
        """That of a send or a receive."""
        return self[2]

    def check(self, status: "MPI.Status") -> None:
        """Raises unless the receive that set `status` filled the whole view.

        MPI accepts a message that is too short, as one of float32 is for a view of float64.
        """
        from mpi4py import MPI

        count = self._plain.items
        if status.Get_count(self.datatype) != count:
            received = status.Get_elements(MPI.BYTE)
            raise InvalidValueError(
                f"a message of {received} bytes came for a view of {count * self.datatype.size}; "
                "the sender's dtype or shape is another"
            )

    def at(self, rank: int, displacement: int = 0) -> tuple[Self, int, tuple[int, int, Any]]:
        """The origin, the rank and the target of a one-sided call.

        In the window of `rank`, the elements lie side by side from `displacement` on.
        """
        origin = self._of(self._view, self._layout, self._plain, self._call)
        origin._target = self._layout.without_gaps().elements()
        return origin, rank, (displacement, origin._target.items, origin._target.datatype)

    def __iter__(self) -> Iterator[Any]:
        caller = sys._getframe().f_back
        call, datatype = callee_name(caller, _CALLS) or self._call, self[2]
        if call not in _ONE_WAY:
            # The lease may change it, since only that learns whether the call reads or writes.
            datatype = type(datatype)(datatype)
        lease = _Lease(self, call, position(caller), datatype)
        return iter((_core.MessageBuffer(lease), None, datatype))

    def _require_suits(self, call: str | None) -> None:
        layout, has_target = self._layout, self._target is not None
        like_any_array = layout.dense and len(layout.shape) <= 1
        if call is None and not (layout.has_arithmetic and (like_any_array or has_target)):
            raise InvalidValueError(
                "this view's datatype depends on the call, which its code doesn't show; write it "
                'as in comm.Send(...), or name it, as in stridepack.mpi(view, call="Send")'
            )
        if call in _ACCUMULATING and not layout.has_arithmetic:
            raise InvalidValueError(f"MPI has no arithmetic for {layout.dtype or self._view.dtype}")
        if call in _ONE_SIDED and not layout.dense and not has_target:
            raise InvalidValueError(
                f"{call} would use the view's strides in the window too; "
                "pass *stridepack.mpi(view).at(rank, displacement)"
            )


@dataclasses.dataclass(slots=True, weakref_slot=True)
class _Lease:
    """One call's use of a message, which lasts for as long as mpi4py or a request holds it."""

    message: Message
    call: str | None
    unpacked_at: tuple[int, int] | None
    datatype: "MPI.Datatype"
    # It keeps the datatype and any copy of the view.
    buffer: _CallBuffer | None = None

    def __call__(self, writes: bool) -> tuple[int, int, tuple[View, View] | None]:
        # `Win.Create` asks for memory just as `Recv` does, but has unpacked no message.
        caller = sys._getframe().f_back
        if position(caller) != self.unpacked_at:
            _refuse_buffer(writes)
        message = self.message
        overlaps = self.call not in _UNCOMPARED and self._meets_other_side(writes)
        buffer = None if overlaps else message._buffers.get((self.call, writes))
        if buffer is None:
            buffer = self._new_buffer(writes, caller, overlaps)
        _core.use(message._view, writes)
        if buffer.typed is not message._plain:
            buffer.typed.assign_to(self.datatype)
        self.buffer = buffer
        staged = None if buffer.memory is message._view else (buffer.memory, message._view)
        return buffer.address, buffer.typed.nominal_bytes, staged

    def _new_buffer(self, writes: bool, caller: FrameType | None, overlaps: bool) -> _CallBuffer:
        message, view, call = self.message, self.message._view, self.call or ""
        message._require_suits(self.call)
        if writes and not message._receivable:
            _core.require_receivable(view)
            message._receivable = True

        memory, layout, typed = view, message._layout, message._plain
        if (call in _STAGING and not layout.dense) or overlaps:
            if call not in _STAGING and call != "Sendrecv":
                raise OverlapError(f"what {call or 'the call'} sends overlaps what it receives")
            memory, layout = _staged(view), layout.without_gaps()
            typed = layout.plain()
        if call in _BLOCKING_FORMS:
            typed = _items_for(call, caller, layout, writes)
        buffer = _CallBuffer(typed, memory, _core.address(memory) + typed.offset_bytes)
        small = memory is view or typed.nominal_bytes <= _KEPT_COPY_BYTES
        if small and not overlaps and not _depends_on_communicator(call):
            message._buffers[self.call, writes] = buffer
        return buffer

    def _meets_other_side(self, writes: bool) -> bool:
        """mpi4py asks for the buffers of one call in a row."""
        earlier = _latest.leases[not writes]
        _latest.leases[writes] = weakref.ref(self)
        other = earlier() if earlier else None
        if other is None or other.buffer is None or other.unpacked_at != self.unpacked_at:
            return False
        return _core.may_share(self.message._view, other.buffer.memory)


class _Latest(threading.local):
    """This thread's last lease to read, and its last to write."""

    def __init__(self) -> None:
        self.leases: list[weakref.ref[_Lease] | None] = [None, None]


_latest = _Latest()


def _depends_on_communicator(call: str) -> bool:
    """Between two groups, MPICH's family picks the algorithm by the count: ranks need one unit."""
    if _BLOCKING_FORMS.get(call) not in ("Gather", "Scatter"):
        return False
    from mpi4py import MPI

    return MPI.get_vendor()[0] != "Open MPI"


def _items_for(call: str, caller: FrameType | None, layout: "Layout", writes: bool) -> "TypedItems":
    from mpi4py import MPI

    name = _BLOCKING_FORMS[call]
    divided = writes in _DIVIDING.get(name, ())
    comm = callee_owner(caller) if caller and _depends_on_communicator(call) else None
    remote_size = comm.remote_size if isinstance(comm, MPI.Intercomm) else 0
    # MPICH cuts the messages of Allgatherv by the extent, which may be another on each rank. In
    # 4.0, its file access can't read the strided datatypes that mpi4py 4 makes.
    needs_dense = name in _REDUCING or name in _FILE_ACCESS or (divided and name == "Allgatherv")
    if (needs_dense or remote_size) and not layout.dense:
        raise InvalidValueError(f"{call} needs a view in C order without gaps; {name} takes any")
    if name in _FILE_ACCESS:
        return layout.for_files().plain()
    if not divided:
        return layout.plain()
    rows = layout.rows()
    if not rows.divisible:
        raise InvalidValueError(
            f"{call} can't divide a first axis of length {layout.shape[0]} and a stride of "
            f"{layout.strides[0]} bytes among the ranks"
        )
    # Rows that the ranks don't divide are left for mpi4py to refuse.
    return layout.plain() if remote_size and rows.items % remote_size == 0 else rows


def _staged(view: View) -> View:
    """Room for the stored bits in C order."""
    if view._record is None:
        return allocate(view.shape, view._format)[1]
    return View(empty_result(view, None, "numpy"))


def _as_bytes(view: View) -> View:
    try:
        return view.reinterpret("uint8")
    except InvalidValueError as error:
        raise InvalidValueError(
            f"MPI moves whole bytes, which the rows of this {view.dtype} view are not: {error}"
        ) from None


@functools.cache
def _items() -> ModuleType:
    """It brings mpi4py. An import statement would take a fifth of each `mpi` call."""
    from . import _mpi_items

    return _mpi_items


def mpi(array: object, *, call: str | None = None) -> Message:
    """The elements of `array` in C order, as a buffer that mpi4py sends or receives.

    `call` names the method that gets it, such as "Isend", where the calling code doesn't.
    """
    if call is not None and call not in _CALLS:
        raise InvalidValueError(f"{shown(call)} is no method of mpi4py that takes a view")
    view = View(array)
    dtype, bits, shape, strides = _core.message_layout(view)
    width, record = bits // 8, view._record
    if bits % 8:
        # Packed elements go in the smallest groups that fill whole bytes.
        view, width = _as_bytes(view), math.lcm(bits, 8) // 8
        _, _, shape, strides = _core.message_layout(view)
        shape, strides = (*shape[:-1], shape[-1] // width), (*strides[:-1], width)
    if record is not None:
        dtype, width = "", record.dtype.itemsize
    spans = ((0, width),) if record is None else record.spans
    layout, plain = _items().plain_layout(dtype, spans, width, shape, strides)
    return Message._of(view, layout, plain, call)
