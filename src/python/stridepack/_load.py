"""Reading all the tensors of a file."""

from typing import Any

import numpy as np

from . import _core
from ._allocation import Framework, empty_result, require_framework, result_dtype
from ._arguments import require_choice
from ._errors import FormatError
from ._input_streams import Source, opened
from ._output import FILE_FORMATS, FileFormat
from ._tensor_file import records_of


def _reversed_axes(array: Any, framework: Framework) -> Any:
    return array.T if framework == "numpy" else array.permute(*reversed(range(array.ndim)))


def _array_over(memory: Any, tensor: _core.StoredTensor, framework: Framework) -> Any:
    """Over the tensor's bytes in C order, or None if such an array stores its values otherwise."""
    if framework == "torch":
        from ._torch import tensor_over

        return tensor_over(memory, tensor)
    if tensor._format.storage_bits < 8:
        return None
    dtype = result_dtype(tensor, None) if tensor._record is None else tensor._record.dtype
    return np.ndarray(tensor.shape, dtype, memory)


def _arrays(
    file: _core.TensorFile, framework: Framework, share: bool, keep_order: bool, threads: int | None
) -> list[Any]:
    records, fortran = records_of(file), set(file.fortran_names)
    if framework == "numpy" and not (share or records or (keep_order and fortran)):
        return file.read_for_numpy(threads)
    names = file.names
    arrays, unread, outputs = [], [], []
    for name, memory in zip(names, file.map() if share else [None] * len(names), strict=True):
        tensor = _core.StoredTensor(file, name, records.get(name))
        turned = keep_order and name in fortran
        if turned:
            tensor = tensor.T
        array = None
        if memory is not None and (turned or name not in fortran):
            array = _array_over(_core.bytes_under(memory), tensor, framework)
        if array is None:
            array = empty_result(tensor, None, framework)
            unread.append(tensor)
            outputs.append(array)
        arrays.append(_reversed_axes(array, framework) if turned else array)
    _core.read_each(unread, outputs, "saturate", threads)
    return arrays


def _as_saved(file: _core.TensorFile, arrays: list[Any]) -> Any:
    return arrays[0] if file.format == "npy" else dict(zip(file.names, arrays, strict=True))


def load(
    path: Source,
    framework: Framework = "numpy",
    *,
    mmap: bool = False,
    keep_order: bool = False,
    threads: int | None = None,
) -> Any:
    """What `save` was given: the array of a .npy file, or else a dict of arrays.

    It takes whatever `open` does. Arrays are in C order, unless `keep_order` leaves those that were
    saved in Fortran order so. With `mmap`, they keep their order and share the system's cache of
    the file, which their writes never reach. The process is then killed if it uses them after the
    file was truncated.
    """
    require_framework(framework)
    file, received = opened(path)
    return _as_saved(file, _arrays(file, framework, mmap or received, mmap or keep_order, threads))


def loads(
    data: object,
    framework: Framework = "numpy",
    *,
    format: FileFormat | None = None,
    keep_order: bool = False,
    threads: int | None = None,
) -> Any:
    """As `load`, from a file's contents in any buffer. The arrays are copies.

    The format is told from the contents, and must be `format` if that is given.
    """
    require_framework(framework)
    if format is not None:
        require_choice("format", format, FILE_FORMATS)
    view = _core.View(data)
    memory = _core.bytes_under(view)
    file = _core.TensorFile.from_bytes(
        _core.View(_core.tobytes(view) if memory is None else memory)
    )
    if format not in (None, file.format):
        raise FormatError(f"the buffer holds {file.format}, not {format}")
    return _as_saved(file, _arrays(file, framework, False, keep_order, threads))
