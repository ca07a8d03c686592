"""The correspondence between NumPy's dtypes and stridepack's formats."""

import functools
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

from ._arguments import shown
from ._core import Format
from ._errors import InvalidTypeError

Dtype: TypeAlias = np.dtype[Any]
# A name such as "bf16", anything that `numpy.dtype` takes, or a `torch.dtype`.
DtypeLike: TypeAlias = object

TORCH_PAIRS = "float4_e2m1fn_x2"

_NUMPY_NAMES = ["bool", "float16", "float32", "float64", "complex64", "complex128"] + [
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
]
_ML_NAMES = [
    *("int4", "uint4", "float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn", "bfloat16", "complex32"),
    *("float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu"),
]
_DTYPES: dict[str, Dtype] = {name: np.dtype(name) for name in _NUMPY_NAMES} | {
    name: np.dtype(getattr(ml_dtypes, name)) for name in _ML_NAMES
}

FORMATS: dict[Dtype, Format] = {
    dtype: Format(name, padded=True) for name, dtype in _DTYPES.items()
} | {
    dtype.newbyteorder(): Format(name, swapped=True)
    for name, dtype in _DTYPES.items()
    if dtype.itemsize > 1
}


def format_of(dtype: DtypeLike) -> Format:
    """The format that a user means. Elements under 8 bits are packed."""
    if dtype is None:
        raise InvalidTypeError("None is not a dtype")
    if isinstance(dtype, str):
        dtype = dtype.strip().encode(errors="backslashreplace").decode()
    if isinstance(dtype, str) or type(dtype).__module__ == "torch":
        name = str(dtype).removeprefix("torch.")
        dtype = "float4_e2m1fn" if name == TORCH_PAIRS else name
    # NumPy goes first, so that "i8" has 8 bytes as its users expect.
    try:
        described = np.dtype(dtype)  # type: ignore[call-overload]
    except (TypeError, ValueError, SyntaxError):
        if not isinstance(dtype, str):
            raise InvalidTypeError(f"{shown(dtype)} is not a dtype") from None
        return Format(dtype)
    if described in FORMATS:
        return Format(FORMATS[described].dtype, swapped=FORMATS[described].swapped)
    if not isinstance(dtype, str):
        raise InvalidTypeError(f"stridepack has no dtype {described}")
    try:
        return Format(dtype)  # Such as "f16" and "U8", which are a long double and text to NumPy.
    except InvalidTypeError:
        raise InvalidTypeError(
            f"NumPy reads {dtype!r} as {described}, and stridepack has no dtype {described}"
        ) from None


def numpy_dtype(element: Format) -> Dtype:
    """The dtype of an array that holds such values."""
    name = "float32" if element.dtype == "tfloat32" else element.dtype
    if name not in _DTYPES:
        raise InvalidTypeError(f"NumPy has no dtype {name}; cast to bool, or use a stridepack.View")
    return _DTYPES[name].newbyteorder() if element.swapped else _DTYPES[name]


@functools.lru_cache(maxsize=64, typed=True)
def exact_dtype(dtype: DtypeLike) -> Dtype | None:
    """NumPy's for what a user means, unless an array of that would round otherwise."""
    element = format_of(dtype)
    return numpy_dtype(element) if element.dtype in _DTYPES else None
