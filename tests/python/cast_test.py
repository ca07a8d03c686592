"""Casts, against ml_dtypes and NumPy."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import stridepack

from support import Array, assert_same

WITHOUT_NAN = ["float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn"]
WITHOUT_INFINITY = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu"]
NARROW = [*WITHOUT_NAN, *WITHOUT_INFINITY, "float8_e5m2", "float16", "bfloat16"]
INTEGERS = ["int4", "uint4", "int8", "uint8", "int16", "uint16"]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def every_value(name: str) -> Array:
    dtype = np.dtype(name)
    bits = (ml_dtypes.iinfo if name in INTEGERS else ml_dtypes.finfo)(dtype).bits
    return np.arange(2**bits).astype(f"u{dtype.itemsize}").view(dtype)


def assert_cast(values: Array, name: str) -> None:
    """The values must be exact in float32, from which ml_dtypes rounds only once."""
    if name in WITHOUT_NAN:
        values = values[~np.isnan(values.astype("f4"))]
    wide = values.astype("f4")
    cases = {"saturate": wide} if name in WITHOUT_NAN else {"saturate": wide, "nan": wide}
    if name in WITHOUT_INFINITY:
        info = ml_dtypes.finfo(name)
        cases["saturate"] = np.clip(wide, np.float32(info.min), np.float32(info.max))
    for overflow, inputs in cases.items():
        actual = stridepack.contiguous(values, name, overflow=overflow)
        expected = inputs.astype(name)
        nan = np.isnan(expected)
        assert_same(np.isnan(actual), nan)
        assert_same(actual[~nan], expected[~nan])


def test_every_copy_can_refuse_overflow() -> None:
    source, out = np.array([np.inf, np.nan, 65519, 65520], "f4"), np.zeros(4, "f2")
    strict = stridepack.Cast("f2", overflow="error")
    for call in [
        lambda: stridepack.copy(out, source, overflow="error"),
        lambda: stridepack.copy(out, source, where=source > 0, overflow="error"),
        lambda: stridepack.contiguous(source, "f2", overflow="error"),
        lambda: stridepack.contiguous(source.astype("c8"), "complex32", overflow="error"),
        lambda: stridepack.gather(out, source, range(4), overflow="error"),
        lambda: stridepack.scatter(out, source, range(4), overflow="error"),
        lambda: stridepack.pack(stridepack.Datatype("float32"), source, count=4, cast=strict),
    ]:
        with pytest.raises(ValueError, match=r"65520.*(index \[3\]|element 3)"):
            call()
    stridepack.copy(out, source, where=source != 65520, overflow="error")
    assert_same(out[:3], source[:3].astype("f2"))


@pytest.mark.parametrize("source", NARROW + INTEGERS)
@pytest.mark.parametrize("target", [*NARROW, "float32", "float64"])
def test_every_narrow_input(source: str, target: str) -> None:
    assert_cast(every_value(source), target)


@pytest.mark.parametrize("target", NARROW)
@pytest.mark.parametrize("source", ["float32", "float64"])
def test_the_ties_and_limits_of_float32(source: str, target: str) -> None:
    exact = every_value(target).astype("f8")
    exact = np.unique(exact[np.isfinite(exact)])
    beyond = 2 * exact[-1] - exact[-2]
    exact = np.concatenate([[-beyond], exact, [beyond]])
    info = np.finfo("f4")
    limits = [0, info.smallest_subnormal, info.smallest_normal, info.max, np.inf, np.nan]
    points = np.concatenate([exact, (exact[1:] + exact[:-1]) / 2, limits]).astype("f4")
    points = np.concatenate([points, -points])
    around = [np.nextafter(points, np.float32(end)) for end in (-np.inf, np.inf)]
    assert_cast(np.concatenate([points, *around]).astype(source), target)


@pytest.mark.parametrize("target", NARROW)
def test_float64_is_rounded_once(target: str) -> None:
    exact = every_value(target).astype("f8")
    exact = np.unique(exact[np.isfinite(exact)])
    ties = (exact[1:] + exact[:-1]) / 2
    for end, expected in [(-np.inf, exact[:-1]), (np.inf, exact[1:])]:
        assert (stridepack.contiguous(np.nextafter(ties, end), target) == expected).all()


def test_e8m0_refuses_only_the_elements_that_are_cast() -> None:
    values = np.tile(np.array([0.5, 0, 4, -1], "f4"), 500)
    out = np.ones(2000, "float8_e8m0fnu")
    stridepack.copy(out, values, where=values > 0, overflow="error")
    assert out.view("u1").tolist() == [126, 127, 129, 127] * 500
    assert_same(stridepack.contiguous(values[::2], out.dtype, overflow="error"), out[::2].copy())
    whole = np.zeros(2000, "i1")
    stridepack.copy(whole, out, where=values != 0.5)
    assert whole.tolist() == [0, 1, 4, 1] * 500
    with pytest.raises(ValueError, match=r"index \[1\]"):
        stridepack.copy(out, values, overflow="error")


def test_tf32_keeps_ten_bits_of_fraction() -> None:
    values = np.random.default_rng(1).uniform(1, 2, 5000).astype("f4")
    values[:2] = [1 + 2**-11, 1 + 3 * 2**-11]
    expected = values.astype("f2").astype("f4") * np.float32(2**100)
    values *= np.float32(2**100)
    assert_same(stridepack.contiguous(values, "tfloat32"), expected)
    out = np.empty(values.shape, ">f4")
    stridepack.copy(stridepack.View(out).reinterpret("tfloat32"), values)
    assert (out == expected).all()


def test_integers_are_cast_where_they_fit() -> None:
    for source, target in itertools.product(INTEGERS, [*INTEGERS, "int64", "uint32"]):
        values, info = every_value(source), ml_dtypes.iinfo(target)
        fits = (values.astype("i8") >= info.min) & (values.astype("i8") <= info.max)
        expected = values[fits].astype("i8").astype(target)
        assert_same(stridepack.contiguous(values[fits], target), expected)
        if not fits.all():
            with pytest.raises(stridepack.InvalidValueError):
                stridepack.contiguous(values, target)


def test_a_value_that_does_not_fit_is_named() -> None:
    with pytest.raises(ValueError, match=r"300"):
        stridepack.contiguous(np.array([[1, 2], [300, 4]]), "int8")
    with pytest.raises(ValueError, match="float4_e2m1fn"):
        stridepack.contiguous(np.array([np.nan]), ml_dtypes.float4_e2m1fn)
    out = np.zeros(2, "i1")
    stridepack.copy(out, np.array([7, 300]), where=np.array([True, False]))
    assert out.tolist() == [7, 0]


def test_dtypes_have_the_names_that_numpy_gives_them() -> None:
    names = [("i8", "int64"), (float, "f8"), (">f4", ">f4"), (" double\n", "f8")]
    names += [("f16", "float16"), ("f32", "float32"), ("F8_E4M3", "float8_e4m3fn")]
    names += [("I8", "int8"), ("U8", "uint8"), ("u8", "uint64"), ("F4", "float4_e2m1fn")]
    for given, expected in [*names, ("BF16", "bfloat16"), ("torch.bfloat16", "bfloat16")]:
        assert stridepack.contiguous(np.arange(3, dtype="u1"), given).dtype == np.dtype(expected)
    for unknown in ["float7", "float8_e4m3", "bit", "U3", 3, "\udcff"]:
        with pytest.raises(stridepack.InvalidTypeError):
            stridepack.contiguous(np.zeros(3), unknown)
    with pytest.raises(stridepack.InvalidTypeError, match="NumPy reads 'c32' as complex256"):
        stridepack.contiguous(np.zeros(3), "c32")
    long_doubles = np.arange(3, dtype="f16")
    assert (stridepack.contiguous(long_doubles, "f16") == long_doubles).all()
