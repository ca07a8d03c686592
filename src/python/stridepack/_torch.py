"""PyTorch's tensors. This module is imported only once a caller brings one or asks for one."""

import functools

import torch

from . import _core
from ._dtypes import TORCH_PAIRS, native_name
from ._errors import InvalidTypeError, InvalidValueError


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
        if not writes:
            return
        if self.tensor.requires_grad and torch.is_grad_enabled():
            raise InvalidValueError(
                "the destination requires grad, and autograd can't follow this write; "
                "make it under torch.no_grad()"
            )
        if not self.tensor.is_inference():
            torch.autograd.graph.increment_version(self.tensor)
        elif not torch.is_inference_mode_enabled():
            raise InvalidValueError(
                "the destination is an inference tensor, which is written only in inference mode"
            )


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
        stored = _core.Format("float4_e2m1fn" if name == TORCH_PAIRS else name)
    except InvalidValueError:
        raise InvalidTypeError(f"stridepack has no dtype {name}; view it as integers") from None
    padded = name != TORCH_PAIRS and stored.storage_bits < 8
    return _core.Format(stored.dtype, padded=padded, negated=negated, conjugated=conjugated)


def view_of(tensor: torch.Tensor) -> tuple[_core.View, Guard]:
    if refusal := _refusal(tensor):
        raise InvalidTypeError(f"stridepack does not take {refusal}")
    element = _format(tensor.dtype, tensor.is_neg(), tensor.is_conj())
    shape, strides, offset = list(tensor.shape), list(tensor.stride()), int(tensor.storage_offset())
    if element.storage_bits == 4:
        if not shape or (strides[-1] != 1 and shape[-1] > 1 and tensor.numel()):
            raise InvalidValueError(
                f"the pairs of a {TORCH_PAIRS} tensor must lie side by side along its last axis; "
                "view it as uint8 to move whole pairs, or rearrange a stridepack.View of its base"
            )
        shape[-1] *= 2
        strides = [2 * stride for stride in strides[:-1]] + [1]
        offset *= 2
    guard = Guard(tensor)
    if tensor.numel() and not (guard.address and guard.size_bytes):
        raise InvalidValueError("the tensor has no storage for its elements")
    view = _core.View.of_memory(
        guard.storage, guard.address, guard.size_bytes, element, shape, strides, offset
    )
    return view, guard


def torch_dtype(element: _core.Format) -> torch.dtype:
    """The dtype of a tensor that holds such values."""
    name = native_name(element, "PyTorch has only this machine's")
    name = {"tfloat32": "float32", "float4_e2m1fn": TORCH_PAIRS}.get(name, name)
    dtype = getattr(torch, name, None)
    # `torch.bit` is another name for uint1, which takes a byte.
    if not isinstance(dtype, torch.dtype) or name == "bit":
        raise InvalidTypeError(f"PyTorch has no dtype {name}; ask for another")
    return dtype


def empty(shape: tuple[int, ...], element: _core.Format) -> torch.Tensor:
    if element.dtype == "float4_e2m1fn":
        if not shape or shape[-1] % 2:
            raise InvalidValueError(f"{TORCH_PAIRS} needs an even last axis, unlike shape {shape}")
        shape = (*shape[:-1], shape[-1] // 2)
    return torch.empty(shape, dtype=torch_dtype(element), device="cpu")
