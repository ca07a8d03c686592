"""What serves as a tensor, and the View class."""

import array
import ctypes
import gc
import io
import weakref
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import stridepack
from stridepack import View

from support import SCALE, Array, Rng, assert_same, random_index, random_shape, random_view


class Producer:
    """Another library's array."""

    def __init__(self, source: Array | View, device: int = 1) -> None:
        self.source, self.device = source, device

    def __dlpack__(self, **options: object) -> object:
        return self.source.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device, 0


class OldProducer(Producer):
    def __dlpack__(self, stream: object = None) -> object:
        return self.source.__dlpack__()


@pytest.mark.parametrize("wrap", [Producer, memoryview, View])
def test_dlpack_and_buffers_are_read_and_written_in_place(wrap: type) -> None:
    src, dst = np.arange(24.0).reshape(4, 6)[::-1, ::2], np.zeros((3, 4), "f4")
    stridepack.copy(wrap(dst.T), wrap(src))
    assert (src == dst.T).all()
    assert_same(np.asarray(stridepack.contiguous(wrap(src))), src)


def test_dlpack_without_a_version_is_only_read() -> None:
    source = np.arange(6.0).reshape(2, 3)[::-1].T
    assert_same(stridepack.contiguous(OldProducer(source)), source)
    assert not np.from_dlpack(OldProducer(source)).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        stridepack.copy(OldProducer(source), np.zeros((3, 2)))


def test_the_standard_library_s_buffers_have_their_element_types() -> None:
    numbers = array.array("h", [0] * 3)
    stridepack.copy(numbers, b"\x01\x02\xff")
    assert numbers.tolist() == [1, 2, 255]
    big_endian = (ctypes.c_int32.__ctype_be__ * 3)()
    stridepack.copy(big_endian, numbers)
    assert list(big_endian) == [1, 2, 255]


def test_scalars_memmaps_and_fields(tmp_path: Path) -> None:
    out = np.zeros((), "f4")
    for scalar in (np.float64(1.5), ml_dtypes.bfloat16(2.5), 3.5, 4):
        stridepack.copy(out, scalar)
        assert out == scalar
    records = np.memmap(tmp_path / "records", [("tag", "u1"), ("x", ">f8", 2)], "w+", shape=3)
    stridepack.copy(records["x"], np.arange(6.0).reshape(2, 3).T)
    assert records["x"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert type(stridepack.contiguous(records)) is np.ndarray
    assert stridepack.contiguous(records["x"]).dtype == np.dtype("f8")


def test_another_library_gets_its_own_kind_of_array_back() -> None:
    class Foreign(Producer):
        def __array_namespace__(self) -> object:
            return SimpleNamespace(from_dlpack=lambda view: Foreign(np.from_dlpack(view)))

    result = stridepack.contiguous(Foreign(np.eye(2, 3).T), "f4")
    assert isinstance(result, Foreign)
    assert_same(result.source, np.eye(3, 2, dtype="f4"))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ([1.0], "list"),
        ("text", "str"),
        (np.array([None]), "objects"),
        (np.zeros(1, "i4,O"), "objects"),
        (np.array(["text"], np.dtypes.StringDType()), "objects"),
        (np.ma.array([1.0], mask=True), "mask"),
        (Producer(np.zeros(1), device=2), "CUDA"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_tensor_is_refused_by_name(source: object, words: str) -> None:
    with pytest.raises(stridepack.InvalidTypeError, match=words):
        stridepack.contiguous(source)


def test_what_can_not_be_written_is_refused() -> None:
    frozen = np.zeros(1, "u1")
    frozen.flags.writeable = False
    for dst in (b"\0", Producer(frozen), np.uint8(0), 0):
        with pytest.raises(ValueError, match="read-only"):
            stridepack.copy(dst, np.ones(View(dst).shape, "u1"))


@pytest.mark.parametrize("dtype", ["f4", "S3"])
def test_indexing_agrees_with_numpy(rng: Rng, dtype: str) -> None:
    for _ in range(300 * SCALE):
        expected = random_view(rng, random_shape(rng), dtype, repeats=True)
        view = View(expected)
        for _ in range(2):
            index = random_index(rng, expected.shape)
            expected, view = expected[index], view[index]
            order = rng.permutation(expected.ndim)
            expected, view = expected.transpose(order).T, view.permute(order).T
        assert_same(np.asarray(view), expected)
        assert view.broadcast((2, *view.shape)).tobytes() == 2 * expected.tobytes()
        assert view.broadcast(2, *view.shape).tobytes() == 2 * expected.tobytes()
        assert_same(np.asarray(view.permute(*order)), np.transpose(expected, order))


def test_transpose_points_to_permute() -> None:
    expected = np.arange(24).reshape(2, 3, 4)
    view: Any = View(expected)
    for tensor in (view, stridepack.open(io.BytesIO(stridepack.dumps(expected)))["array"]):
        assert tensor.permute(0, 2, 1).shape == (2, 4, 3)
        with pytest.raises(AttributeError, match=r"permute.*\.T"):
            tensor.transpose(0, 2, 1)
        for axes in [(None,), (0, [2, 1]), (0, 2, 1.0)]:
            with pytest.raises(stridepack.InvalidTypeError, match="an axis"):
                tensor.permute(*axes)
    assert_same(np.moveaxis(view, 0, 2), np.moveaxis(expected, 0, 2))
    assert_same(np.transpose(view), expected.T)


def test_bad_indices() -> None:
    view = View(np.zeros((2, 3)))
    for index in (2, (0, -4), (0, 0, 0), (..., ...), 2**70):
        with pytest.raises(IndexError):
            view[index]
    for index in (True, np.True_, np.array(True), [0], np.array([0]), 1.0):
        with pytest.raises(stridepack.InvalidTypeError):
            view[index]
    assert [row.shape for row in view] == [(3,), (3,)]
    with pytest.raises(stridepack.InvalidTypeError):
        list(view[0, 0])
    assert view[-(2**70) : 2**70 : 2**70].shape == (1, 3)


def test_messages_about_records_count_only_the_axes_of_the_array() -> None:
    records = np.zeros((2, 3), "S7")
    for error, words, call in [
        (ValueError, r"\[2, 3\], but .* \[3, 2\]", lambda: stridepack.copy(records.T, records)),
        (ValueError, r"\[0\] does not name each of 2", lambda: View(records).permute([0])),
        (IndexError, "axis 2 .* rank 2", lambda: stridepack.gather(records, records, [0], 2)),
        (IndexError, r"3 for the shape \[2, 3\]", lambda: View(records)[0, 0, 0]),
        (IndexError, "axis 1, which has length 3", lambda: View(records)[0, 3]),
        (TypeError, "S7", lambda: stridepack.copy(records, records, where=records)),
    ]:
        with pytest.raises(error, match=words):
            call()


@pytest.mark.parametrize(("name", "bits"), [("bit", 1), ("int4", 4), ("float4_e2m1fn", 4)])
def test_packed_elements_are_addressed_one_by_one(rng: Rng, name: str, bits: int) -> None:
    dtype = np.dtype(bool if bits == 1 else name)

    def unpacked(memory: Array) -> Array:
        groups = np.unpackbits(memory, bitorder="little").reshape(-1, bits)
        return np.packbits(groups, axis=1, bitorder="little").ravel().view(dtype)

    for _ in range(200 * SCALE):
        shape, offset = random_shape(rng, 300), int(rng.integers(9))
        index = random_index(rng, shape)
        memory = rng.integers(0, 256, 160, np.uint8)
        view = View(memory, name, shape, offset=offset)[index]
        everything = unpacked(memory)
        expected = everything[offset : offset + np.prod(shape, dtype=int)].reshape(shape)[index]
        assert_same(np.asarray(stridepack.contiguous(view, dtype)), expected)

        expected[...] = rng.integers(0, 2**bits, expected.shape, np.uint8).view(dtype)
        stridepack.copy(view, expected)
        assert_same(unpacked(memory), everything)


def test_packing_bits_and_nibbles() -> None:
    flags = np.arange(11) % 3 == 0
    packed = stridepack.contiguous(View(flags), "bit")
    assert packed.tobytes() == np.packbits(flags, bitorder="little").tobytes()
    assert_same(np.asarray(packed), flags)
    out = np.zeros(11, int)
    stridepack.copy(out, np.ones(11, int), where=packed)
    assert (out == flags).all()
    assert View(np.array([1, -2, 3], ml_dtypes.int4)).tobytes() == b"\xe1\x03"
    assert np.asarray(View(b"\xe1\x03").reinterpret("uint4")).tolist() == [1, 14, 3, 0]
    assert View(b"abcd", "int4", offset=1).shape == (7,)
    assert View(b"abcd", "u1", [2], strides=[-2], offset=3).tobytes() == b"db"


def test_reinterpreting_at_one_width_keeps_the_elements_apart() -> None:
    nibbles = np.array([1, -2, 7], ml_dtypes.int4)
    for name in ("int4", "uint4", "float4_e2m1fn", "uint8"):
        assert_same(np.asarray(View(nibbles).reinterpret(name)), nibbles.view(name))
    big_endian = View(np.array([1.5], ">f4"))
    assert np.asarray(big_endian.reinterpret("tf32").reinterpret("float32")).tolist() == [1.5]
    dates = np.arange(6).astype("M8[s]").reshape(2, 3).T
    assert_same(np.asarray(View(dates).reinterpret("int64")), dates.view("int64"))
    with pytest.raises(stridepack.InvalidTypeError, match="width"):
        View(dates).reinterpret("int32")


def test_a_view_must_lie_in_contiguous_memory() -> None:
    for options in ({"shape": [9]}, {"shape": [2], "strides": [-1]}, {"shape": [1], "offset": 8}):
        with pytest.raises(stridepack.BoundsError):
            View(bytes(4), "int4", **options)
    for memory in (np.zeros((2, 3)).T, View(bytes(2), "int4", 3), View(bytes(2), "int4")[1:3]):
        with pytest.raises(ValueError, match="contiguous"):
            View(memory, "bit")
    with pytest.raises(OverflowError):
        View(bytes(4), "int4", 2**70)
    with pytest.raises(stridepack.InvalidTypeError, match="not the number 16"):
        View(16, "uint8")


def test_dlpack_export_shares_the_memory_and_keeps_it_alive() -> None:
    source = np.arange(6.0)
    alive = weakref.ref(source)
    view = View(source)[::-2]
    shared, unused = np.from_dlpack(view), [view.__dlpack__(), view.__dlpack__(max_version=(1, 0))]
    assert np.shares_memory(shared, source)
    assert not np.shares_memory(np.from_dlpack(view, copy=True), source)
    old = np.from_dlpack(OldProducer(view))
    del source, view
    assert shared.tolist() == old.tolist() == [5, 3, 1]
    del shared, old
    assert alive() is not None
    del unused
    gc.collect()
    assert alive() is None


def test_a_dlpack_copy_is_marked_and_never_written_to() -> None:
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    view = View(np.zeros(3))
    for copy, flags in [(None, 0), (False, 0), (True, 2)]:
        capsule = view.__dlpack__(max_version=(1, 0), copy=copy)
        address = pointer_in(capsule, b"dltensor_versioned")
        assert ctypes.c_uint64.from_address(address + 24).value == flags
    copier = SimpleNamespace(
        __dlpack__=lambda **_: capsule, __dlpack_device__=view.__dlpack_device__
    )
    assert View(copier).read_only


def test_dlpack_export_says_no_more_than_it_can() -> None:
    assert not np.from_dlpack(View(b"abc")).flags.writeable
    assert View(Producer(View(b"\x21", "int4"))).tobytes() == b"\x21"
    for view in (View(b"abc"), View(np.zeros(2, ">f4")), View(bytearray(2), "int4")[1:]):
        with pytest.raises(BufferError):
            view.__dlpack__()


def test_memory_can_not_be_resized_under_a_view() -> None:
    memory, numbers = bytearray(8), np.zeros(8)
    views = [View(memory)[2:], View(numbers)[2:]]
    with pytest.raises(BufferError):
        memory.clear()
    with pytest.raises(ValueError, match="resize"):
        numbers.resize(1000)
    views.clear()
    memory.clear()
