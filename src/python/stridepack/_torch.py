"""PyTorch's tensors. This module is imported only once a caller brings one or asks for one."""

import functools
import platform

import torch

from . import _core
from ._dtypes import FORMATS, TORCH_PAIRS, DtypeLike, format_of
from ._errors import InvalidTypeError, InvalidValueError

_PAIRS = getattr(torch, TORCH_PAIRS, None)
# Elsewhere, some of PyTorch's kernels fault on elements that are not aligned.
_TAKES_ANY_ADDRESS = platform.machine() == "x86_64"


def _allow_write(tensor: torch.Tensor) -> None:
    if tensor.requires_grad and torch.is_grad_enabled():
        raise InvalidValueError(
            "the destination requires grad, and autograd can't follow this write; "
            "make it under torch.no_grad()"
        )
    if not tensor.is_inference():
        torch.autograd.graph.increment_version(tensor)
    elif not torch.is_inference_mode_enabled():
        raise InvalidValueError(
            "the destination is an inference tensor, which is written only in inference mode"
        )


class Guard:
    """Is called before each use of a tensor's memory, which PyTorch lets nobody pin."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor
        self.storage = tensor.untyped_storage()
        self.address = self.storage.data_ptr()
        self.size_bytes = self.storage.nbytes()

    def __call__(self, writes: bool) -> None:
        if (self.storage.data_ptr(), self.storage.nbytes()) != (self.address, self.size_bytes):
            raise InvalidValueError("the tensor's storage has been resized or moved")
        if writes:
            _allow_write(self.tensor)


def _refusal(tensor: torch.Tensor) -> str | None:
    if not tensor.is_cpu:
        return f"a {tensor.device.type} tensor, since it works on the processor's memory"
    if tensor.is_nested:
        return "a nested tensor; pass the parts from unbind()"
    if tensor.layout != torch.strided:
        return f"a {str(tensor.layout).removeprefix('torch.')} tensor; call to_dense()"
    if tensor.is_quantized:
        return "a quantized tensor; call dequantize() or int_repr()"
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return f"a {type(tensor).__name__}, whose values need not be in its storage"
    return None


@functools.cache
def _format(dtype: torch.dtype, negated: bool, conjugated: bool) -> _core.Format:
    name = str(dtype).removeprefix("torch.")
    try:
        stored = "uint8" if name == TORCH_PAIRS else name
        return _core.Format(stored, padded=True, negated=negated, conjugated=conjugated)
    except InvalidTypeError:
        raise InvalidTypeError(f"stridepack has no dtype {name}; view it as integers") from None


def view_of_tensor(tensor: torch.Tensor) -> _core.View:
    if refusal := _refusal(tensor):
        raise InvalidTypeError(f"stridepack does not take {refusal}")
    element, guard = _format(tensor.dtype, tensor.is_neg(), tensor.is_conj()), Guard(tensor)
    if not (guard.address and guard.size_bytes) and tensor.numel():
        raise InvalidValueError("the tensor has no storage for its elements")
    layout = element, tensor.shape, tensor.stride(), tensor.storage_offset()
    view = _core.view_of_storage(guard.storage, guard, guard.address, guard.size_bytes, *layout)
    if tensor.dtype is not _PAIRS:
        return view
    try:
        return view.reinterpret("float4_e2m1fn")
    except InvalidValueError:
        raise InvalidValueError(
            f"the pairs of a {TORCH_PAIRS} tensor must lie side by side along its last axis; "
            "view it as uint8 to move whole pairs, or rearrange a stridepack.View of its base"
        ) from None


def torch_dtype(element: _core.Format) -> torch.dtype:
    """The dtype of a tensor that holds such values."""
    name = element.native_dtype("PyTorch has only this machine's")
    name = {"tfloat32": "float32", "float4_e2m1fn": TORCH_PAIRS}.get(name, name)
    dtype = getattr(torch, name, None)
    # `torch.bit` is another name for uint1, which takes a byte.
    if not isinstance(dtype, torch.dtype) or name == "bit":
        raise InvalidTypeError(f"PyTorch has no dtype {name}; ask for another")
    return dtype


def _torch_shape(shape: tuple[int, ...], element: _core.Format) -> tuple[int, ...]:
    if element.dtype != "float4_e2m1fn":
        return shape
    if not shape or shape[-1] % 2:
        raise InvalidValueError(f"{TORCH_PAIRS} needs an even last axis, unlike shape {shape}")
    return (*shape[:-1], shape[-1] // 2)


def empty(shape: tuple[int, ...], element: _core.Format) -> torch.Tensor:
    tensor = torch.empty(_torch_shape(shape, element), dtype=torch_dtype(element), device="cpu")
    _core.prefer_huge_pages(tensor.data_ptr(), tensor.nbytes)
    return tensor


@functools.lru_cache(maxsize=64, typed=True)
def _exact_dtype(dtype: DtypeLike) -> torch.dtype | None:
    """PyTorch's for what a user means, if a tensor of that has just such elements."""
    element = format_of(dtype)
    return None if element.dtype in ("tfloat32", "float4_e2m1fn") else torch_dtype(element)


def _empty_like(tensor: torch.Tensor, dtype: DtypeLike | None) -> torch.Tensor | None:
    if dtype is None:
        return torch.empty_like(tensor, memory_format=torch.contiguous_format)
    exact = _exact_dtype(dtype)
    return exact and torch.empty_like(tensor, dtype=exact, memory_format=torch.contiguous_format)


def tensor_over(memory: object, stored: _core.StoredTensor) -> torch.Tensor | None:
    """Over the bytes of `stored` in C order, unless PyTorch can't use them as they lie."""
    element = stored._format
    if stored._record is not None or element.padded:
        return None
    shape = _torch_shape(stored.shape, element)
    tensor = torch.frombuffer(memory, dtype=torch_dtype(element)).view(shape)
    return tensor if _TAKES_ANY_ADDRESS or tensor.data_ptr() % tensor.itemsize == 0 else None


# With DLPack's functions for C, the extension takes the usual tensors apart by itself.
if _exchange := getattr(torch.Tensor, "__dlpack_c_exchange_api__", None):
    _formats = {
        dtype: element
        for element in FORMATS.values()
        if not element.swapped and (dtype := getattr(torch, element.dtype, None))
    }
    _core.connect_torch(torch, _exchange, _formats, _allow_write, _empty_like)
