"""Copies between random views, against NumPy."""

import ml_dtypes
import numpy as np
import pytest

import stridepack

from support import DTYPES, SCALE, Rng, assert_same, random_shape, random_view, twin

each_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)


@each_dtype
def test_copy_writes_what_numpy_writes(rng: Rng, dtype: np.dtype) -> None:
    for _ in range(150 * SCALE):
        shape = random_shape(rng)
        src, dst = random_view(rng, shape, dtype, repeats=True), random_view(rng, shape, dtype)
        expected = twin(dst)
        expected[...] = src
        stridepack.copy(dst, src)
        assert_same(dst.base, expected.base)
        assert_same(stridepack.contiguous(src, dtype), src)


@each_dtype
def test_an_overlapping_destination_gets_the_old_values(rng: Rng, dtype: np.dtype) -> None:
    for _ in range(100 * SCALE):
        shape = random_shape(rng)
        dst = random_view(rng, shape, dtype)
        src = random_view(rng, shape, dtype, repeats=True, memory=dst.base)
        expected = twin(dst)
        expected[...] = src.copy()
        stridepack.copy(dst, src)
        assert_same(dst.base, expected.base)


@each_dtype
def test_a_mask_selects_what_is_written(rng: Rng, dtype: np.dtype) -> None:
    for _ in range(60 * SCALE):
        shape = random_shape(rng)
        src, dst = random_view(rng, shape, dtype, repeats=True), random_view(rng, shape, dtype)
        mask = random_view(rng, shape[rng.integers(len(shape) + 1) :], bool, repeats=True)
        mask.base[...] = rng.random(mask.base.size) < rng.random()
        expected = twin(dst)
        np.copyto(expected, src, where=mask)
        stridepack.copy(dst, src, where=mask)
        assert_same(dst.base, expected.base)


@each_dtype
def test_gather_and_scatter_agree_with_indexing(rng: Rng, dtype: np.dtype) -> None:
    for _ in range(60 * SCALE):
        shape = random_shape(rng) or (5,)
        axis = int(rng.integers(-len(shape), len(shape)))
        length, before = shape[axis], (slice(None),) * (axis % len(shape))
        whole = random_view(rng, shape, dtype)

        indices = rng.integers(-length, length, rng.integers(9)) if length else np.zeros(0, int)
        taken = whole[*before, indices]
        part = random_view(rng, taken.shape, dtype)
        stridepack.gather(part, whole, indices.astype(rng.choice(["i1", "i4", ">i8"])), axis)
        assert_same(part, taken)

        indices = rng.permutation(length)[: rng.integers(length + 1)]
        part = random_view(rng, whole[*before, indices].shape, dtype, repeats=True)
        expected = twin(whole)
        expected[*before, indices] = part
        stridepack.scatter(whole, part, indices.tolist(), axis)
        assert_same(whole.base, expected.base)


def test_a_cast_is_the_same_on_every_layout(rng: Rng) -> None:
    dtypes = ["u1", ">i2", "i8", "f2", ">f4", "f8", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]
    for _ in range(300 * SCALE):
        shape = random_shape(rng)
        first = rng.integers(len(dtypes))
        second = rng.integers(3 if first >= 3 else 0, len(dtypes))
        src, dst = random_view(rng, shape, dtypes[first]), random_view(rng, shape, dtypes[second])
        values = rng.integers(0, 16, shape)
        src[...] = values
        expected = twin(dst)
        expected[...] = values
        stridepack.copy(dst, src)
        assert_same(dst.base, expected.base)


@pytest.mark.parametrize("threads", [None, 1, 3])
def test_large_copies_are_the_same_on_any_threads(rng: Rng, threads: int | None) -> None:
    src = rng.random((1500, 1300), np.float32).T
    assert_same(stridepack.contiguous(src, threads=threads), src)
    assert_same(stridepack.contiguous(src, "f2", threads=threads), src.astype("f2"))


def test_fields_that_a_view_leaves_out_are_not_written_or_copied() -> None:
    dst = np.zeros(6, [("x", "i4"), ("hidden", "i4"), ("z", "i4")])
    src = np.arange(18, dtype="i4").view(dst.dtype)
    stridepack.copy(dst[["x", "z"]], src[["x", "z"]])
    assert dst.tolist() == [(x, 0, z) for x, _, z in src.tolist()]
    assert_same(stridepack.contiguous(src[["x", "z"]]).view(dst.dtype), dst)


def test_records_with_gaps_may_overlap_at_any_distance() -> None:
    record = np.dtype({"names": ["a", "b"], "formats": ["u1", "u1"], "offsets": [0, 2]})
    memory = np.arange(8, dtype="u1")
    stridepack.copy(memory[2:].view(record), memory[:6].view(record))
    assert memory.tolist() == [0, 1, 0, 3, 2, 3, 6, 5]


def test_a_mask_of_bits_may_lie_in_the_records_that_it_selects() -> None:
    record = np.dtype({"names": ["a", "b"], "formats": ["u1", "u1"], "offsets": [0, 2]})
    memory = np.array([1, 0, 0, 0, 0, 0], "u1")
    mask = stridepack.View(memory, "bit", 2)
    stridepack.copy(memory.view(record), np.full(6, 2, "u1").view(record), where=mask)
    assert memory.tolist() == [2, 0, 2, 0, 0, 0]


def test_a_new_array_has_the_native_dtype() -> None:
    assert memoryview(stridepack.contiguous(np.arange(3, dtype=">f4"))).tolist() == [0, 1, 2]


def test_refusals_write_nothing() -> None:
    dst, src = np.zeros((2, 3)), np.ones((2, 3))
    frozen = dst.view()
    frozen.flags.writeable = False
    repeated = np.lib.stride_tricks.as_strided(dst, strides=(8, 8))
    for error, words, call in [
        (ValueError, "broadcast_to", lambda: stridepack.copy(dst, src[0])),
        (ValueError, "read-only", lambda: stridepack.copy(frozen, src)),
        (stridepack.OverlapError, None, lambda: stridepack.copy(repeated, src)),
        (ValueError, "'saturate', 'nan'", lambda: stridepack.copy(dst, src, overflow="wrap")),
        (ValueError, "threads", lambda: stridepack.copy(dst, src, threads=0)),
        (ValueError, "threads", lambda: stridepack.gather(dst, src, [0, 1], threads=-1)),
        (ValueError, "overflow", lambda: stridepack.copy(dst, src, overflow=None)),
        (TypeError, "threads must be an integer", lambda: stridepack.copy(dst, src, threads=4 / 2)),
        (TypeError, "axis must be an integer", lambda: stridepack.gather(dst, src, [0, 1], None)),
        (TypeError, "mask", lambda: stridepack.copy(dst, src, where=src)),
        (ValueError, None, lambda: stridepack.copy(dst, src, where=np.ones(2, bool))),
        (TypeError, "no cast", lambda: stridepack.copy(dst, src.astype("S8"))),
        (IndexError, "2", lambda: stridepack.gather(dst, src, [0, 2])),
        (IndexError, "axis", lambda: stridepack.gather(dst, src, [0, 1], axis=2)),
        (TypeError, "integers", lambda: stridepack.gather(dst, src, [True, False])),
        (ValueError, None, lambda: stridepack.gather(dst, src, [0])),
        (stridepack.OverlapError, None, lambda: stridepack.scatter(dst, src, [1, -1])),
    ]:
        with pytest.raises(error, match=words) as caught:
            call()
        assert isinstance(caught.value, stridepack.Error)
        assert not dst.any()
