"""Shards, streams, mappings, lists of rows and pickles, against safetensors and NumPy."""

import gzip
import io
import json
import os
import pickle
import socket
import threading
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import stridepack

from support import (
    DTYPES,
    SCALE,
    Array,
    Rng,
    assert_same,
    ctrl_c,
    npy_bytes,
    random_index,
    random_shape,
    random_view,
)

TENSORS = {
    "w": np.arange(12, dtype="f4").reshape(3, 4),
    "none": np.zeros(0),
    "i": np.array(7, "i1"),
}


def assert_tensors(loaded: dict[str, Array], expected: dict[str, Array] = TENSORS) -> None:
    assert loaded.keys() == expected.keys()
    for name, array in expected.items():
        assert_same(loaded[name], array)
        assert loaded[name].flags.writeable


def is_mapped(array: Array, path: Path) -> bool:
    lines = Path("/proc/self/maps").read_text().splitlines()
    spans = [line.split()[0].split("-") for line in lines if line.endswith(str(path))]
    return any(int(low, 16) <= array.ctypes.data < int(high, 16) for low, high in spans)


@pytest.mark.parametrize("mmap", [False, True])
def test_a_sharded_checkpoint_loads(rng: Rng, tmp_path: Path, mmap: bool) -> None:
    tensors = {f"layer.{i}": rng.random((i, 30_000)) for i in range(12)}
    index = {name: f"part-{i % 3}.safetensors" for i, name in enumerate(tensors)}
    for shard in set(index.values()):
        held = {name: tensors[name] for name in index if index[name] == shard}
        safetensors.numpy.save_file(held, tmp_path / shard, {"format": "pt"})
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": index}))
    assert_tensors(stridepack.load(tmp_path, mmap=mmap, threads=3), tensors)
    assert stridepack.open(tmp_path / "model.safetensors.index.json").metadata == {"format": "pt"}
    (tmp_path / "part-1.safetensors").unlink()
    with pytest.raises(FileNotFoundError, match=r"part-1\.safetensors. is missing"):
        stridepack.load(tmp_path)


def test_loads_takes_any_buffer_and_copies_it() -> None:
    data = safetensors.numpy.save(TENSORS)
    spaced = np.repeat(np.frombuffer(data, "u1"), 2)[::2]
    for buffer in (data, memoryview(b"x" + data)[1:], spaced, mutable := bytearray(data)):
        loaded = stridepack.loads(buffer, format="safetensors")
        assert_tensors(loaded)
    mutable.clear()
    assert_tensors(loaded)
    assert_same(stridepack.loads(npy_bytes(TENSORS["w"].T)), TENSORS["w"].T)
    for error, words, call in [
        (stridepack.FormatError, "not npy", lambda: stridepack.loads(data, format="npy")),
        (stridepack.FormatError, "truncated", lambda: stridepack.loads(data[:-1])),
        (stridepack.FormatError, "empty", lambda: stridepack.loads(b"")),
        (ValueError, "format is 'pt'", lambda: stridepack.loads(data, format="pt")),
        (TypeError, "str", lambda: stridepack.loads("m.safetensors")),
        (TypeError, "stridepack.loads", lambda: stridepack.load(bytearray(data))),
        (TypeError, "'rb'", lambda: stridepack.load(io.StringIO("x"))),
    ]:
        with pytest.raises(error, match=words):
            call()


@pytest.mark.parametrize("kind", ["file", "gzip", "pipe", "socket"])
def test_files_follow_each_other_on_a_stream(rng: Rng, kind: str) -> None:
    large, records = rng.random((700, 500)), np.array([(1, "ab")], "u1,U2")
    swapped = np.arange(6, dtype=">i2").reshape(2, 3).T
    np.savez_compressed(archive := io.BytesIO(), **TENSORS)
    data = safetensors.numpy.save(TENSORS) * 2 + b"".join(map(npy_bytes, (large, records, swapped)))
    data += archive.getvalue()
    ours, theirs = socket.socketpair()
    reader, writer = os.pipe()

    def send() -> None:
        with theirs, os.fdopen(writer, "wb") as pipe:
            {"pipe": pipe.write, "socket": theirs.sendall}.get(kind, len)(data)

    threading.Thread(target=send, daemon=True).start()
    with ours, os.fdopen(reader, "rb"):
        stream: Any = {"file": io.BytesIO(data), "pipe": f"/dev/fd/{reader}", "socket": ours}.get(
            kind
        )
        stream = stream or gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(data, 0)))
        assert_tensors(stridepack.load(stream))
        assert_same(stridepack.open(stream)["w"][1:].read(), TENSORS["w"][1:])
        assert_same(stridepack.load(stream), large)
        assert_same(stridepack.load(stream), records)
        assert_same(stridepack.load(stream), swapped.astype("i2"))
        assert_tensors(stridepack.load(stream))
        with pytest.raises(EOFError):
            stridepack.load(stream)


def test_a_wait_for_a_stream_can_be_stopped(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "pipe")
    with ctrl_c():
        stridepack.load(tmp_path / "pipe")
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(npy_bytes(np.zeros(3))[:-1])
        with ctrl_c():
            stridepack.load(ours)
        ours.settimeout(0.01)
        with pytest.raises(TimeoutError):
            stridepack.load(ours)


@pytest.mark.parametrize("padding", range(4))
def test_a_mapping_is_private_at_any_alignment(tmp_path: Path, padding: int) -> None:
    data = safetensors.numpy.save(TENSORS)
    end = 8 + int.from_bytes(data[:8], "little")
    data = (end - 8 + padding).to_bytes(8, "little") + data[8:end] + b" " * padding + data[end:]
    (path := tmp_path / "m.safetensors").write_bytes(data)
    loaded = stridepack.load(path, mmap=True)
    assert_tensors(loaded)
    assert is_mapped(loaded["w"], path)
    assert loaded["w"].flags.aligned == (padding == 0)
    assert stridepack.load(io.BytesIO(data))["w"].flags.aligned
    loaded["w"] += 1
    assert_tensors(stridepack.load(path, mmap=True))
    assert path.read_bytes() == data
    stridepack.save(path, {})
    assert_same(loaded.pop("w"), TENSORS["w"] + 1)


@pytest.mark.parametrize("dtype", ["f4", ">i2", "u1,f8", "M8[s]", "S3"])
def test_fortran_order_is_kept_on_request(rng: Rng, tmp_path: Path, dtype: str) -> None:
    array = np.asfortranarray(random_view(rng, (2, 3, 4), dtype))
    np.save(path := tmp_path / "x.npy", array)
    expected = array.astype("i2") if dtype == ">i2" else array
    for loaded, order in [
        (stridepack.load(path), "C"),
        (stridepack.load(io.BytesIO(path.read_bytes())), "C"),
        (stridepack.load(path, keep_order=True), "F"),
        (stridepack.loads(path.read_bytes(), keep_order=True), "F"),
        (stridepack.load(path, mmap=True), "F"),
    ]:
        assert_same(loaded, expected)
        assert loaded.flags[order]
    assert is_mapped(loaded, path) == (dtype != ">i2")


@pytest.mark.parametrize("suffix", ["safetensors", "npy"])
def test_narrow_elements_load_alike_when_mapped(tmp_path: Path, suffix: str) -> None:
    array = np.arange(-3, 3).reshape(3, 2).astype(ml_dtypes.float4_e2m1fn)
    stridepack.save(path := tmp_path / f"x.{suffix}", array if suffix == "npy" else {"x": array})
    loaded = stridepack.load(path, mmap=True)
    assert_same(loaded if suffix == "npy" else loaded["x"], array)


def random_lists(rng: Rng, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """An index of every kind of item, which NumPy may refuse."""
    items: list[Any] = []
    count, axis = rng.integers(4), 0
    while axis < len(shape):
        length = shape[axis]
        lists = rng.integers(-length, length + (rng.random() < 0.05), (2, count))
        kinds = [lists[0].tolist(), lists.astype("i1"), lists[:, :1], lists[0, :1].sum(), True]
        kinds += [slice(None), slice(None, None, -2), slice(1, None), None, ..., -1]
        kinds += [rng.random(shape[axis : axis + rank]) < 0.5 for rank in (1, 2)]
        items.append(item := kinds[rng.integers(len(kinds))])
        is_mask = isinstance(item, np.ndarray) and item.dtype == bool
        axis += item.ndim if is_mask else item is not None and item is not True
    return tuple(items[: rng.integers(1, len(items) + 2)])


def test_lists_and_masks_mean_what_they_do_in_numpy(rng: Rng) -> None:
    for _ in range(1500 * SCALE):
        shape = tuple(rng.integers(1, 6, rng.integers(1, 5)))
        dtype = str(rng.choice(["u1", "f8", "S3", "i2,f8"]))
        array = np.array(random_view(rng, shape, dtype), order=rng.choice(["C", "F"]))
        stored = stridepack.open(io.BytesIO(npy_bytes(array)))["array"]
        index = random_lists(rng, shape)
        try:
            array = np.asarray(array[index], array.dtype)
        except IndexError:
            with pytest.raises(stridepack.BoundsError):
                stored[index]
            continue
        basic = random_index(rng, array.shape)
        assert_same(stored[index].read(), array)
        assert_same(stored[index][basic].T.reshape(-1).read(), array[basic].T.reshape(-1))


def test_what_is_no_index_or_shape_is_refused() -> None:
    stored = stridepack.open(io.BytesIO(npy_bytes(np.zeros((2, 3), "S2"))))["array"]
    assert stored.reshape(3, -1).shape == stored.reshape((3, 2)).shape == (3, 2)
    for index in ([0.5], "a", [[0], [0, 1]], 1.0, [None]):
        with pytest.raises(stridepack.InvalidTypeError, match="an index is"):
            stored[index]
    for index in ([True], [2], np.array([2**64 - 1]), ([0, 1], [0, 1, 2]), ([0], [0], [0])):
        with pytest.raises(stridepack.BoundsError):
            stored[index]
    with pytest.raises(ValueError, match=r"6 elements of the shape \[2, 3\]"):
        stored.reshape(4)


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_any_view_is_pickled(rng: Rng, protocol: int) -> None:
    for _ in range(100 * SCALE):
        dtype = [*DTYPES, ml_dtypes.int4][rng.integers(len(DTYPES) + 1)]
        array = random_view(rng, random_shape(rng), dtype, repeats=True)
        array.flags.writeable = bool(rng.integers(2))
        view = stridepack.View(array)
        again = pickle.loads(pickle.dumps(view, protocol))
        assert (type(again), again.read_only) == (stridepack.View, view.read_only)
        assert (again.dtype, again.shape) == (view.dtype, view.shape)
        assert again.tobytes() == view.tobytes()
    bits = stridepack.View(b"\x21\x43\x65", "uint4", (2, 3))[:, 1:]
    assert pickle.loads(pickle.dumps(bits, protocol)).reinterpret("u1").tobytes() == b"\x32\x65"


def test_a_pickle_shares_memory_out_of_band_but_never_gaps() -> None:
    array = np.zeros((300, 200), "bfloat16")
    for part, shared in [(array, True), (array.T, True), (array[:, ::2], False)]:
        buffers: list[pickle.PickleBuffer] = []
        data = pickle.dumps(stridepack.View(part), 5, buffer_callback=buffers.append)
        assert len(data) < 300
        stridepack.copy(pickle.loads(data, buffers=buffers), np.ones_like(part))
        assert array.all() == shared
        array[...] = 0
    people = np.array([(1, b"secret", 2)], "u1,S6,u1")
    assert b"secret" not in pickle.dumps(stridepack.View(people[["f0", "f2"]]))


def test_many_tensors_of_every_size_are_loaded(rng: Rng, tmp_path: Path) -> None:
    sizes = [17 << 20, *(2 ** rng.uniform(-1, 19, 300)).astype(int)]
    tensors = {f"{rng.random()}": np.frombuffer(rng.bytes(size), "u1") for size in sizes}
    tensors |= {f"{i}": np.full(i, i, "f4") for i in range(50)}
    safetensors.numpy.save_file(tensors, path := tmp_path / "m.safetensors")
    assert_tensors(stridepack.load(path, threads=3), tensors)


def test_lists_and_reshapes_are_saved(rng: Rng, tmp_path: Path) -> None:
    array, rows = rng.random((1500, 900), "f4"), rng.integers(-1500, 1500, 2000)
    np.savez_compressed(tmp_path / "x.npz", array=array.round(1))
    np.save(tmp_path / "x.npy", array.round(1))
    for name in ("x.npy", "x.npz"):
        stored = stridepack.open(tmp_path / name)["array"]
        stridepack.save(tmp_path / "y.npy", stored[rows, 1:].T.reshape(-1, 100), dtype="f8")
        expected = array.round(1)[rows, 1:].T.reshape(-1, 100).astype("f8")
        assert_same(np.load(tmp_path / "y.npy"), expected)
