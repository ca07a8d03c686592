"""Calls that come again, and so find their plan kept, against NumPy."""

import inspect
import pickle
import sys
from collections.abc import Callable

import numpy as np
import pytest

import stridepack

from support import DTYPES, SCALE, Array, Rng, assert_same, random_shape, random_view, twin

# More than it takes for a copy to be planned again.
ROUNDS = 11
PADDED = np.dtype([("a", "u1"), ("b", "f4"), ("c", "i2")], align=True)


def moved(view: Array, memory: Array, by: int) -> Array:
    """The same layout over `memory`, further on by some bytes."""
    offset = view.__array_interface__["data"][0] - view.base.ctypes.data
    return np.ndarray(view.shape, view.dtype, memory, offset + by, view.strides)


@pytest.mark.parametrize("dtype", [*DTYPES, PADDED], ids=str)
def test_one_pair_of_layouts_at_any_distance(rng: Rng, dtype: np.dtype) -> None:
    for _ in range(25 * SCALE):
        shape = random_shape(rng)
        src, dst = random_view(rng, shape, dtype, repeats=True), random_view(rng, shape, dtype)
        room = max(src.base.size, dst.base.size)
        distances = rng.integers(0, [4, 40, 2 * room], (2, 3))
        for _ in range(ROUNDS):
            memory = rng.integers(0, 256, 3 * room + 40, np.uint8)
            old, expected = memory.copy(), memory.copy()
            read, written = map(int, distances[:, rng.integers(3)])
            for field in dtype.names or [...]:
                moved(dst, expected, written)[field] = moved(src, old, read)[field]
            stridepack.copy(moved(dst, memory, written), moved(src, memory, read))
            assert_same(memory, expected)


def test_casts_under_masks_and_from_one_value(rng: Rng) -> None:
    dtypes = ["u1", "i2", ">i4", "f4", "f8", "c16"]
    for _ in range(60 * SCALE):
        shape = (int(rng.integers(1, 40)), int(rng.integers(1, 400)))
        first, second = sorted(rng.integers(len(dtypes), size=2))
        src = rng.integers(0, 99, [rng.choice([1, n]) for n in shape]).astype(dtypes[first])
        mask = np.empty([rng.choice([1, n, n]) for n in shape], bool)
        memory = np.zeros((shape[0], shape[1] + rng.integers(2)), dtypes[second])
        expected = memory.copy()
        for where in [mask] * ROUNDS + [None]:
            src[...] = rng.integers(0, 99, src.shape)
            mask[...] = rng.random(mask.shape) < rng.random()
            np.copyto(expected[:, : shape[1]], src, where=True if where is None else where)
            stridepack.copy(memory[:, : shape[1]], np.broadcast_to(src, shape), where=where)
            assert_same(memory, expected)


def test_a_value_that_the_mask_leaves_out_need_not_fit() -> None:
    src, dst = np.arange(500), np.zeros(500, "u1")
    stridepack.copy(dst, src, where=src < 256)
    assert dst.tolist() == [*range(256), *[0] * 244]
    with pytest.raises(ValueError, match=r"256 at index \[256\]"):
        stridepack.copy(dst, src, where=src < 257)


@pytest.mark.parametrize("index_type", ["i4", "i8"])
@pytest.mark.parametrize("dtype", ["u1", "f4", "S12", "c16", "S40", "S300", PADDED], ids=str)
def test_indices_that_change_between_calls(rng: Rng, dtype: np.dtype, index_type: str) -> None:
    for shape, axis, count in [((700,), 0, 300), ((90, 9), 1, 3), ((3, 50, 2), -2, 20)]:
        length, before = shape[axis], (slice(None),) * (axis % len(shape))
        indices = np.empty(count, index_type)
        whole = random_view(rng, shape, dtype).copy()
        for _ in range(3):
            indices[:] = rng.permutation(length)[:count] - length * rng.integers(2, size=count)
            part = np.zeros_like(whole.take(indices, axis))
            stridepack.gather(part, whole, indices, axis)
            assert repr(part.tolist()) == repr(whole.take(indices, axis).tolist())
            expected = whole.copy()
            expected[*before, indices[::-1]] = part
            stridepack.scatter(whole, part, indices[::-1].copy(), axis)
            assert repr(whole.tolist()) == repr(expected.tolist())


@pytest.mark.parametrize("length", [3000, 3_000_000])
def test_a_repeated_index_is_found_in_any_list(rng: Rng, length: int) -> None:
    dst, ones = np.zeros(length, "u1"), np.ones(2000, "u1")
    for arrange in (np.sort, np.array) * 5:
        indices = arrange(rng.choice(length, ones.size, replace=False))
        stridepack.scatter(dst, ones, indices)
        assert dst[indices].all()
        dst[indices] = 0
        place = rng.integers(1, ones.size)
        indices[place] = indices[place - 1] - length * rng.integers(2)
        with pytest.raises(stridepack.OverlapError, match=f"index {indices[place - 1]} "):
            stridepack.scatter(dst, ones, indices)
    assert not dst.any()


def test_every_check_is_made_again() -> None:
    dst, src, indices = np.zeros(4, "f2"), np.zeros(4), np.arange(4)
    calls: list[Callable[..., None]] = [
        lambda **options: stridepack.copy(dst, src, **options),
        lambda **options: stridepack.gather(dst, src, indices, **options),
        lambda **options: stridepack.scatter(dst, src, indices, **options),
    ]
    for call in calls:
        src[2] = 1e9
        call()
        with pytest.raises(ValueError, match=r"index \[2\]"):
            call(overflow="error")
        dst[:] = 0
        with pytest.raises(ValueError, match="threads"):
            call(threads=0)
        dst.flags.writeable = False
        with pytest.raises(ValueError, match="read-only"):
            call()
        dst.flags.writeable = True
    for indices[3] in (4, -5, 2**63 - 1, -(2**63)):
        for call in calls[1:]:
            with pytest.raises(IndexError, match=str(indices[3])):
                call()
    assert not dst.any()


def test_an_array_that_numpy_warns_of_writing_is_read_only() -> None:
    dst = np.broadcast_arrays(np.zeros(3), np.zeros((1, 3)))[0]
    with pytest.raises(ValueError, match="read-only"):
        stridepack.copy(dst, np.ones((1, 3)))


def test_indices_and_masks_may_lie_in_the_destination(rng: Rng) -> None:
    order = rng.permutation(3000)
    inverse = order.copy()
    stridepack.scatter(inverse, np.arange(3000), inverse)
    assert_same(inverse, np.argsort(order))
    flags = np.arange(3000) % 3 == 0
    expected = flags.copy()
    np.copyto(expected[1:], True, where=flags[:-1])
    stridepack.copy(flags[1:], np.ones(2999, bool), where=flags[:-1])
    assert_same(flags, expected)


def test_a_value_error_in_place_names_the_old_value() -> None:
    values = np.array([1, 2, 300, 4], "i2")
    with pytest.raises(ValueError, match=r"300 at index \[2\]"):
        stridepack.copy(values.view("u1")[3:7], values)


def test_large_copies_in_one_pass_on_any_threads(rng: Rng) -> None:
    table = rng.integers(0, 2**30, (1100, 4100), "i4")
    memory = np.empty(table.size, "i4")
    window = memory[: 1000 * 4200].reshape(1000, 4200)[:, 1:4101]
    indices = rng.permutation(table.size)[:1_100_000]
    for threads in (1, 3):
        for src in (table[0, 0], table[0], table[:1000, :1], table[:1000], np.int32(0)):
            memory[:] = -1
            expected = twin(window)
            expected[...] = src
            stridepack.copy(window, np.broadcast_to(src, window.shape), threads=threads)
            assert np.array_equal(memory, expected.base)
        taken = memory[: indices.size]
        stridepack.gather(taken, table.ravel(), indices, threads=threads)
        assert np.array_equal(taken, table.ravel()[indices])
        columns = memory[:1_100_000].reshape(1100, 1000)
        stridepack.gather(columns, table, indices[:1000] % 4100, 1, threads=threads)
        assert np.array_equal(columns, table[:, indices[:1000] % 4100])
        every_other = np.broadcast_to(table.ravel()[::2], (2, table.size // 2))
        assert np.array_equal(
            stridepack.contiguous(every_other, "f8", threads=threads), every_other
        )


def test_the_functions_behave_as_python_s_own() -> None:
    signature = "(dst, src, indices, axis=0, *, overflow='saturate', threads=None)"
    assert str(inspect.signature(stridepack.gather)) == signature
    assert stridepack.copy.__doc__.startswith("Copies `src` into `dst`")
    assert pickle.loads(pickle.dumps(stridepack.contiguous)) is stridepack.contiguous
    dst, src = np.zeros(2), np.arange(2.0)
    counts = sys.getrefcount(dst), sys.getrefcount(src)
    stridepack.gather(axis=0, indices=[1, 0], src=src, dst=dst)
    assert dst.tolist() == [1, 0]
    stridepack.copy(dst, **{"".join("src"): src})
    assert dst.tolist() == [0, 1]
    for arguments, keywords in [
        ((), {}),
        ((src, None), {}),
        ((src,), {"src": src}),
        ((src,), {"axis": 0}),
    ]:
        with pytest.raises(TypeError, match="argument"):
            stridepack.copy(dst, *arguments, **keywords)
    del arguments, keywords
    assert (sys.getrefcount(dst), sys.getrefcount(src)) == counts
