"""Typed arrays under a cast, a reduction or an encoding."""

from collections.abc import Callable

import numpy as np
import pytest

import stridepack
from stridepack import Cast, Datatype, Packer, Unpacker, pack, unpack

from support import SCALE, Rng

FLOAT = Datatype("float32")
PAIR = Datatype("struct([1, 1], [0, 8], [float64, int32])")


def accepts(call: Callable[..., object], *arguments: object, **keywords: object) -> bool:
    try:
        call(*arguments, **keywords)
    except stridepack.InvalidValueError as error:
        if "view the array as uint8" not in str(error):
            raise
        return False
    return True


@pytest.mark.parametrize(
    "option", [{"cast": "f2"}, {"encoding": "external32"}, {"reduction": "sum"}]
)
def test_either_side_must_agree_or_be_bytes(option: dict[str, str]) -> None:
    memory = np.ones(4)
    with pytest.raises(ValueError, match=r"has float32 at byte 0 .* holds float64"):
        unpack(FLOAT, bytes(16), memory, count=4, **option)
    assert (memory == 1).all()
    right = {"cast": "f2", "encoding": ">f4", "reduction": "f4"}[min(option)]
    for dtype in ("f2", ">f2", "f4", ">f4", "i4", "f8", "i1", "u1", "V4", "S3", "bfloat16"):
        array, free = np.zeros(16, dtype), dtype in ("u1", "V4", "S3")
        fits = free or dtype == right
        assert accepts(unpack, FLOAT, array, bytearray(16), count=4, **option) == fits
        if "reduction" not in option:
            assert accepts(pack, FLOAT, bytes(16), array, count=4, **option) == fits
        if array.dtype.isnative:
            assert accepts(Unpacker, FLOAT, array, count=4, **option) == (free or dtype == "f4")
            assert pack(FLOAT, array, count=4) == bytes(16)


@pytest.mark.parametrize(
    ("layout", "memory", "stream"),
    [
        ("float32", "c8", ">c8"),
        ("complex128", "f8", ">f8"),
        ("long", "M8[s]", ">i4"),
        ("wchar", "U2", ">u2"),
        ("long_double", "g", "u1"),
        ("bool", "?", "?"),
        ("byte", "f8", "i2"),
    ],
)
def test_other_names_for_the_same_scalars(layout: str, memory: str, stream: str) -> None:
    arrays = np.zeros(4, memory), np.zeros(64, stream)
    assert accepts(pack, Datatype(layout), *arrays, count=2, encoding="external32")


def test_the_memory_of_a_cast_is_compared() -> None:
    codes, byte = np.ones(2, "float8_e4m3fn"), Datatype("byte")
    assert accepts(pack, byte, codes, cast=Cast("f4", memory="float8_e4m3fn"))
    assert not accepts(pack, byte, codes, cast=Cast("f4", memory="float8_e5m2"))
    assert not accepts(pack, FLOAT, np.ones(2, "f4"), origin_bytes=2, cast="f2")


def test_fragments_are_compared_where_they_lie_in_the_stream() -> None:
    memory = np.array([(1.5, 7)] * 3, np.dtype("f8,i4", align=True))
    packer = Packer(PAIR, memory, count=3, encoding="swapped")
    value, index, rest = np.zeros(1, ">f8"), np.zeros(1, ">i4"), np.zeros(2, ">f8,>i4")
    for wrong, right in [
        (rest[::-1].astype("f8,i4"), value),
        (rest, index),
        (np.zeros(2, ">f8"), rest),
    ]:
        assert not accepts(packer.pack, wrong)
        packer.pack(right)
    assert (value, index, rest.tolist()) == (1.5, 7, memory[1:].tolist())


def random_layout(rng: Rng, depth: int) -> tuple[str, list[tuple[int, str]]]:
    """Its notation, and the offset and name of each element."""
    if depth == 0:
        name = str(rng.choice(["float32", "float32", "int16"]))
        return name, [(0, name)]
    places = [int(step) for step in rng.choice([0, 2, 4, 4, 12, 12, 16, 16, 32, -16], 2)]
    parts = [random_layout(rng, depth - 1) for _ in places]
    kind = rng.integers(3)
    if kind == 0:
        text = f"struct([1, 1], {places}, [{parts[0][0]}, {parts[1][0]}])"
    else:
        count = int(rng.integers(6))
        places = [i * places[0] for i in range(count)] if kind == 1 else places
        form = (
            f"hvector({count}, 1, {places[1] if count > 1 else 0}"
            if kind == 1
            else f"hindexed_block(1, {places}"
        )
        text, parts = f"{form}, {parts[0][0]})", parts[:1] * len(places)
    shifted = zip(places, parts, strict=True)
    return text, [(place + at, name) for place, part in shifted for at, name in part[1]]


def test_random_layouts_over_structures(rng: Rng) -> None:
    inner = np.dtype([("x", "f4"), ("n", "i2")], align=True)
    memory = np.zeros(100, [("a", "f4", 2), ("b", inner, 1)])
    fields = {0: "float32", 4: "float32", 8: "float32", 12: "int16"}
    verdicts = []
    for _ in range(500 * SCALE):
        text, elements = random_layout(rng, int(rng.integers(3)))
        count, extent = int(rng.integers(1, 4)), int(rng.choice([4, 8, 16]))
        layout = Datatype(f"resized(0, {extent}, {text})")
        expected = all(
            fields.get((i * extent + at) % 16) == name
            for i in range(count)
            for at, name in elements
        )
        verdicts.append(
            accepts(pack, layout, memory, count=count, origin_bytes=640, encoding="swapped")
        )
        assert verdicts[-1] == expected, (layout, count)

        names = [name for _, name in elements] * count
        offsets = np.cumsum([0] + [np.dtype(name).itemsize for name in names])
        expected = all(
            fields.get(at % 16) == name for at, name in zip(offsets, names, strict=False)
        )
        packed, options = (
            memory.view(memory.dtype.newbyteorder()),
            {"count": count, "origin_bytes": 640},
        )
        assert accepts(pack, layout, bytes(1600), packed, encoding="swapped", **options) == expected
    assert set(verdicts) == {True, False}
