"""Datatypes, packing and unpacking."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

import stridepack
from stridepack import Datatype, Packer, Unpacker

from support import Rng, assert_same

COLUMNS = Datatype.parse("vector(4, 2, 6, float32)")


def matrix() -> np.ndarray:
    return np.arange(24, dtype="f4").reshape(4, 6)


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def test_a_datatype_tells_its_bounds_and_its_text() -> None:
    text = "resized(-4, 40, hvector(2, 1, -16, float64))"
    datatype = Datatype.parse(text.upper())
    assert (datatype.size, datatype.elements, datatype.alignment) == (16, 2, 8)
    assert (datatype.lb, datatype.ub, datatype.extent) == (-4, 36, 40)
    assert (datatype.true_lb, datatype.true_ub, datatype.true_extent) == (-16, 8, 24)
    assert datatype.signature(3) == Datatype.parse("float64").signature(6) != datatype.signature()
    assert str(datatype) == text
    assert {eval(repr(datatype)), pickle.loads(pickle.dumps(datatype))} == {datatype}
    assert datatype != COLUMNS
    with pytest.raises(ValueError, match="line 1, column 1: unknown name 'doubel'"):
        Datatype.parse("doubel")
    with pytest.raises(OverflowError):
        Datatype.parse(f"contiguous({2**62}, float64)")


def test_a_datatype_shows_its_picture_in_a_notebook() -> None:
    datatype = Datatype.parse("MPI.DOUBLE.Create_vector(3, 1, -1)  # <b>&")
    assert datatype._repr_svg_() == datatype.svg() != datatype.svg(count=2)
    numbers = ElementTree.fromstring(datatype.svg()).findall("{*}g/{*}text")
    assert [number.text for number in numbers] == ["2", "1", "0"]
    levels = [
        f"t = struct([1, 1, 1], [0, t.extent + 1, t.extent + {i}], [t, int16, t]);"
        for i in range(4, 44)
    ]
    assert Datatype.parse("t = int8;" + "".join(levels))._repr_svg_() is None


def test_pack_and_unpack() -> None:
    expected = matrix()[:, :2].tobytes()
    assert stridepack.pack(COLUMNS, matrix()) == expected
    packed = bytearray(40)
    assert stridepack.pack(COLUMNS, matrix(), packed) == stridepack.packed_size(COLUMNS) == 32
    assert packed == expected + bytes(8)
    out = np.zeros((4, 6), "f4")
    assert stridepack.unpack(COLUMNS, packed, out, origin_bytes=12) == 32
    assert_same(out, np.pad(matrix()[:, :2], [(0, 0), (3, 1)]))
    assert stridepack.pack(COLUMNS, b"", count=0) == b""


def test_negative_displacements_count_from_the_origin() -> None:
    backwards = Datatype.parse("resized(0, -1, char)")
    assert stridepack.pack(backwards, b"abcd", count=3, origin_bytes=3) == b"dcb"
    with pytest.raises(stridepack.BoundsError):
        stridepack.pack(backwards, b"abcd", count=3)
    with pytest.raises(stridepack.BoundsError):
        stridepack.pack(backwards, memoryview(b"abcd")[2:], count=3, origin_bytes=1)


def test_encodings() -> None:
    for encoding in ("external32", "swapped"):
        packed = np.empty((4, 2), ">f4")
        stridepack.pack(COLUMNS, matrix(), packed, encoding=encoding)
        assert (packed == matrix()[:, :2]).all()
    assert stridepack.packed_size(Datatype.parse("long"), count=3, encoding="external32") == 12


def test_casts() -> None:
    packed = stridepack.pack(COLUMNS, matrix() / 7, cast="bf16")
    expected = (matrix() / 7)[:, :2].astype("bfloat16")
    assert packed == expected.tobytes()
    assert stridepack.packed_size(COLUMNS, cast=np.float64) == 64
    out = np.zeros((4, 6), "f4")
    assert stridepack.unpack(COLUMNS, expected, out, cast=expected.dtype) == 16
    assert_same(out[:, :2], expected.astype("f4"))

    large, fp8 = matrix() * 100, "float8_e4m3fn"
    cast = stridepack.Cast(fp8, overflow="nan")
    assert stridepack.pack(COLUMNS, large, cast=cast) == large[:, :2].astype(fp8).tobytes()
    small, cast = matrix().astype(fp8), stridepack.Cast("f2", memory=fp8)
    packed = stridepack.pack(Datatype.parse("byte"), small, count=24, cast=cast)
    assert packed == small.astype("f2").tobytes()
    with pytest.raises(ValueError, match="encoding"):
        stridepack.pack(COLUMNS, matrix(), cast=">f2")


@pytest.mark.parametrize(
    ("name", "function"),
    [
        *[("sum", np.add), ("product", np.multiply), ("min", np.minimum), ("max", np.maximum)],
        *[(name, getattr(np, name)) for name in ("logical_and", "logical_or", "logical_xor")],
        *[(name, getattr(np, name)) for name in ("bitwise_and", "bitwise_or", "bitwise_xor")],
    ],
)
def test_reductions(rng: Rng, name: str, function: np.ufunc) -> None:
    old, new = rng.integers(-3, 4, (2, 50), "i4")
    expected = function(old, new).astype("i4")
    stridepack.unpack(Datatype.parse("int32"), new, old, count=50, reduction=name)
    assert_same(old, expected)


def test_reductions_of_pairs() -> None:
    for name, expected in [("minloc", [1, 7]), ("maxloc", [5, 0])]:
        pair, other = np.array([[5, 0], [1, 7]], "i4")
        stridepack.unpack(Datatype.parse("contiguous(2, int32)"), other, pair, reduction=name)
        assert pair.tolist() == expected


def test_fragments_in_any_order_with_a_checksum(rng: Rng) -> None:
    packer = Packer(COLUMNS, matrix(), checksum="crc32c")
    fragments = []
    while not packer.done:
        fragments.append((packer.position, packer.pack(5)))
    assert (packer.size, packer.pack(5), packer.counts()) == (32, b"", (1, 8, True, True))

    out = np.zeros((4, 6), "f4")
    unpacker = Unpacker(COLUMNS, out, checksum="crc32c")
    for which in rng.permutation(len(fragments)):
        position, fragment = fragments[which]
        unpacker.seek(position)
        assert unpacker.unpack(fragment) == len(fragment)
    assert_same(out[:, :2], matrix()[:, :2])
    assert unpacker.checksum() == packer.checksum() == crc32c(matrix()[:, :2].tobytes())
    packer.restart()
    assert (packer.pack(bytearray(6)), packer.counts()) == (6, (0, 1, False, False))


def test_memory_is_contiguous_in_c_order_and_holds_its_values() -> None:
    element = Datatype.parse("float32")
    for memory in (
        matrix().T,
        matrix()[::-1],
        matrix()[:, ::2],
        np.broadcast_to(matrix()[0], (2, 6)),
    ):
        with pytest.raises(ValueError, match="contiguous"):
            stridepack.pack(element, memory)
        with pytest.raises(ValueError, match="contiguous"):
            stridepack.unpack(element, memory, matrix())
    with pytest.raises(ValueError, match="byte order"):
        stridepack.pack(element, matrix().astype(">f4"))


def test_refusals() -> None:
    memory = matrix()
    for error, words, call in [
        (TypeError, "Datatype.parse", lambda: stridepack.pack("float32", memory)),
        (TypeError, "'treads'", lambda: stridepack.pack(COLUMNS, memory, treads=2)),
        (ValueError, "threads", lambda: stridepack.pack(COLUMNS, memory, threads=0)),
        (ValueError, "external32", lambda: stridepack.pack(COLUMNS, memory, encoding="xdr")),
        (ValueError, "Packer", lambda: stridepack.pack(COLUMNS, memory, checksum="crc32c")),
        (ValueError, "has 31 bytes", lambda: stridepack.unpack(COLUMNS, bytes(31), memory)),
        (ValueError, "read-only", lambda: stridepack.unpack(COLUMNS, bytes(32), bytes(96))),
        (ValueError, "read-only", lambda: stridepack.pack(COLUMNS, memory, bytes(32))),
        (stridepack.OverlapError, None, lambda: stridepack.pack(COLUMNS, memory, memory[1:])),
        (TypeError, "count must be", lambda: stridepack.pack(COLUMNS, memory, count=2 / 2)),
        (
            OverflowError,
            "origin_bytes",
            lambda: stridepack.pack(COLUMNS, memory, origin_bytes=2**70),
        ),
        (TypeError, "position must be", lambda: Packer(COLUMNS, memory).seek(1.5)),
        (ValueError, "'sum'", lambda: Unpacker(COLUMNS, memory, reduction=np.add)),
        (TypeError, "None", lambda: Packer(COLUMNS, memory, cast=stridepack.Cast(None))),
        (TypeError, "number 5", lambda: Unpacker(COLUMNS, memory).unpack(5)),
        (TypeError, "number 5", lambda: stridepack.pack(Datatype("int32"), 5)),
        (ValueError, "negative", lambda: Packer(COLUMNS, memory).pack(-1)),
        (IndexError, None, lambda: Packer(COLUMNS, memory).seek(33)),
    ]:
        with pytest.raises(error, match=words) as caught:
            call()
        assert type(pickle.loads(pickle.dumps(caught.value))) is type(caught.value)
        assert isinstance(caught.value, stridepack.Error)
        assert_same(memory, matrix())


def test_a_convertor_keeps_its_memory() -> None:
    memory = bytearray(matrix())
    packer = Packer(COLUMNS, memory)
    with pytest.raises(BufferError):
        memory.clear()
    del memory
    assert packer.pack(32) == matrix()[:, :2].tobytes()
