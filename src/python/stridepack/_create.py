"""Writing a tensor file in parts."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Self, TypeAlias

from . import _core
from ._allocation import result_format
from ._arguments import Index, Overflow, missing, shown
from ._dtypes import DtypeLike, format_of
from ._errors import InvalidTypeError, InvalidValueError
from ._output import FileFormat, Order, Output, Progress, Target, about_tensor, text
from ._save import source_of, stored_dtype

if TYPE_CHECKING:
    from mpi4py import MPI

Declaration: TypeAlias = tuple[int | Sequence[int], DtypeLike]


class OutputTensor(_core.OutputTensor):
    """A tensor of a file that is being written, or a part of one."""

    @property
    def dtype(self) -> str:
        return self._dtype_name

    def write(
        self, source: object, *, overflow: Overflow = "error", threads: int | None = None
    ) -> None:
        """As `copy(self, source)`, from any tensor or `StoredTensor`."""
        tensor = source_of(source)
        if tensor._record is not None:
            result_format(tensor, None)  # It says why not.
        self._write(tensor, overflow, threads)

    def __setitem__(self, index: Index, source: object) -> None:
        self[index].write(source)

    def __repr__(self) -> str:
        return f"<stridepack.OutputTensor of {self.dtype}, shape {self.shape}>"


class TensorWriter(Mapping[str, OutputTensor]):
    """What `create` gives: the tensors by name, in the order of their data."""

    _open = False

    def __init__(self, output: Output, file: _core.TensorWriter) -> None:
        self._output = output
        self._file = file
        self._part: Callable[[], object] | None = None
        self._open = True
        self._names = dict.fromkeys(self._file.names)

    def commit(self) -> None:
        """Puts the file in its place. After any error it is discarded."""
        try:
            self._file.commit()
        finally:
            self.discard()
        self._output.flush()

    def discard(self) -> None:
        """Waits for no other rank, and does nothing if the file is committed or discarded."""
        if self._open:
            self._open = False
            self._file.end()
            if self._part:
                self._part()

    def __getitem__(self, name: str) -> OutputTensor:
        if name not in self._names:
            raise missing(name)
        return OutputTensor(self._file, name, self._output)

    def __setitem__(self, name: str, source: object) -> None:
        self[name].write(source)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        if kind is None and self._open:
            self.commit()
        self.discard()

    def __del__(self) -> None:
        if self._open:
            warnings.warn(
                "a file from stridepack.create was never committed", RuntimeWarning, stacklevel=1
            )


def _declared(name: object, declaration: object) -> tuple[str, object, str]:
    if not isinstance(declaration, tuple | list) or len(declaration) != 2:
        raise InvalidTypeError(f"a declaration is (shape, dtype), unlike {shown(declaration)}")
    return text(name, "its name"), declaration[0], stored_dtype(format_of(declaration[1]))


def create(
    path: Target,
    tensors: Mapping[str, Declaration] | Declaration,
    metadata: Mapping[str, str] | None = None,
    *,
    format: FileFormat | None = None,
    order: Order = "C",
    durable: bool = True,
    max_shard_bytes: float | None = None,
    progress: Progress | None = None,
    comm: "MPI.Comm | None" = None,
) -> TensorWriter:
    """Begins a file with tensors of the given `(shape, dtype)`, which are then written in parts.

    The file appears at the end of the `with` block, if that raised nothing and each element has
    been written. With `comm`, all ranks make the call and write their own parts, and the file
    appears for all or for none. The other arguments are those of `save`.
    """
    prepared: list[tuple[Output, _core.SavePlan]] = []

    def prepare() -> None:
        output = Output(path, tensors, metadata, format, order, durable, max_shard_bytes, progress)
        if output.format not in ("safetensors", "npy"):
            raise InvalidValueError(f"a .{output.format} file can't be written in parts")
        if isinstance(tensors, Mapping):
            entries = [about_tensor(name, _declared, name, each) for name, each in tensors.items()]
        else:
            entries = [_declared("array", tensors)]
        plan = _core.plan_save(output.core, output.format == "npy", entries, output.metadata)
        prepared.append((output, plan))

    def begin(own: "MPI.Comm | None") -> _core.TensorWriter:
        output, plan = prepared[0]
        return _core.TensorWriter(plan, output.core, own)

    if comm is None:
        prepare()
        return TensorWriter(prepared[0][0], begin(None))
    from ._group import Group

    def begin_together(group: Group[_core.TensorWriter]) -> _core.TensorWriter:
        group.agree(prepare)
        return begin(group.comm)

    group = Group(comm, begin_together)
    writer = TensorWriter(prepared[0][0], group.exchanger)
    writer._part = group.tie_to(writer)
    return writer
