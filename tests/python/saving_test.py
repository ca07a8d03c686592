"""Saving from files, in parts, as shards and to streams, against safetensors and NumPy."""

import gzip
import io
import json
import os
import re
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import safetensors.numpy

import stridepack

from support import (
    DTYPES,
    SCALE,
    Rng,
    assert_same,
    bytes_read,
    npy_bytes,
    random_index,
    random_shape,
    random_view,
    run_python,
)


def test_parts_of_a_file_are_saved_over_it(rng: Rng, path: Path) -> None:
    arrays = {str(i): rng.integers(99, size=random_shape(rng)) for i in range(100 * SCALE)}
    stridepack.save(path, arrays)
    parts, expected = {}, {}
    for name, stored in stridepack.open(path).items():
        index = random_index(rng, stored.shape)
        parts[name], expected[name] = stored[index].T, arrays[name][index].T
        if parts[name].ndim and len(parts[name]) and rng.random() < 0.5:
            rows = rng.integers(len(parts[name]), size=5).tolist()
            parts[name], expected[name] = parts[name][rows], expected[name][rows]
    stridepack.save(path, parts, dtype="int16")
    for name, array in safetensors.numpy.load_file(path).items():
        assert_same(array, np.asarray(expected.pop(name), "i2"))
    assert not expected


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype not in (">i4", "bfloat16")])
def test_either_order_gives_numpys_bytes(rng: Rng, tmp_path: Path, dtype: np.dtype) -> None:
    for _ in range(10 * SCALE):
        view = random_view(rng, random_shape(rng), dtype)
        for order in ("C", "F"):
            expected = npy_bytes(view.copy(order))
            assert stridepack.dumps(view, order=order) == expected
            stridepack.save(tmp_path / "x.npy", view, durable=False)
            stored = stridepack.open(tmp_path / "x.npy")["array"]
            assert stridepack.dumps(stored, order=order) == expected


def test_random_parts_make_a_file_only_if_they_cover_it(rng: Rng, tmp_path: Path) -> None:
    path = tmp_path / "x.npy"
    for _ in range(100 * SCALE):
        shape = random_shape(rng, 200)
        expected = np.full(shape, -1, "i4")
        path.write_bytes(b"old")
        order: Any = rng.choice(["C", "F"])
        out = stridepack.create(path, (shape, "i4"), order=order, durable=False)
        for _ in range(rng.integers(12)):
            index = random_index(rng, shape)
            expected[index] = values = rng.integers(99, size=np.shape(expected[index]))
            out["array"][index].T.write(values.T)
        if (expected >= 0).all():
            out.commit()
            assert_same(np.load(path), expected)
            continue
        with pytest.raises(ValueError, match="never written") as caught:
            out.commit()
        assert expected[tuple(json.loads(re.findall(r"\[.*\]", str(caught.value))[0]))] == -1
        assert path.read_bytes() == b"old"


def test_threads_write_rows(path: Path) -> None:
    whole = np.arange(60_000, dtype="f4").reshape(2000, 30)
    with stridepack.create(path, {"w": (whole.shape, "f8")}) as out, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: out["w"][row].write(whole[row]), range(len(whole))))
    assert_same(safetensors.numpy.load_file(path)["w"], whole.astype("f8"))


def test_only_a_commit_makes_the_file(path: Path) -> None:
    declared = {"w": (2, "f2")}
    with pytest.raises(ZeroDivisionError), stridepack.create(path, declared) as out:
        out["w"].write(np.ones(2))
        raise ZeroDivisionError
    with pytest.raises(ValueError, match="discarded"):
        out["w"].write(np.ones(2))
    with (
        pytest.raises(ValueError, match="write has failed"),
        stridepack.create(path, declared) as out,
    ):
        out["w"].write(np.ones(2))
        with pytest.raises(ValueError, match="does not fit"):
            out["w"].write(np.full(2, 1e9))
    with pytest.warns(RuntimeWarning, match="never committed"):
        stridepack.create(path, declared)
    assert not list(path.parent.iterdir())


def test_a_path_that_can_only_be_a_folder_gets_shards(tmp_path: Path) -> None:
    tensors = {"a": np.arange(4.0), "b": np.arange(3.0)}
    folder = tmp_path / "out"
    single = folder / "model.safetensors"
    stridepack.save(f"{folder}/", tensors)
    assert list(folder.iterdir()) == [single]
    assert_same(safetensors.numpy.load_file(single)["b"], tensors["b"])
    stridepack.save(folder, tensors, max_shard_bytes=3.2e1)
    assert len(list(folder.glob("model-0000?-of-00002.safetensors"))) == 2
    with stridepack.create(folder, {"c": ((4,), "f8")}) as out:
        out["c"].write(tensors["a"])
    assert list(folder.iterdir()) == [single]
    assert_same(safetensors.numpy.load_file(single)["c"], tensors["a"])


def test_bad_arguments(path: Path) -> None:
    good = {"w": np.ones(2)}
    calls: list[tuple[type[Exception], str, Any]] = [
        (TypeError, r"'w'.*\(shape, dtype\)", lambda: stridepack.create(path, good)),
        (TypeError, "length", lambda: stridepack.create(path, {"w": ((1.5,), "f4")})),
        (ValueError, "negative", lambda: stridepack.create(path, {"w": (-1, "f4")})),
        (OSError, "too large|No space", lambda: stridepack.create(path, {"w": (1 << 55, "f4")})),
        (ValueError, "C order", lambda: stridepack.save(path, good, order="F")),
        (ValueError, "order", lambda: stridepack.dumps(np.ones(2), order="X")),
        (ValueError, "format", lambda: stridepack.dumps(good, format="pt")),
        (TypeError, "progress", lambda: stridepack.save(path, good, progress=True)),
        (ValueError, "max_shard_bytes", lambda: stridepack.save(path.parent / "new", good)),
        (TypeError, "integer", lambda: stridepack.save(path.parent, good, max_shard_bytes=1.5)),
        (ValueError, "fnmatch", lambda: stridepack.save(path, good, dtype={"w*": "f32"})),
        (ValueError, "positive", lambda: stridepack.save(path.parent, good, max_shard_bytes=0)),
        (TypeError, "5e9", lambda: stridepack.save(path.parent, good, max_shard_bytes="5GB")),
        (ValueError, "stream", lambda: stridepack.save(io.BytesIO(), good, max_shard_bytes=9)),
        (TypeError, "text mode", lambda: stridepack.save(io.StringIO(), good)),
    ]
    for error, words, call in calls:
        with pytest.raises(error, match=words):
            call()
    with stridepack.create(path, {"w": ((2, 3), "u1")}) as out:
        with pytest.raises(TypeError, match="only bytes"):
            out["w"].write(np.zeros(2, "S3"))
        with pytest.raises(KeyError):
            out["v"]
        out.discard()
    with tempfile.NamedTemporaryFile("w") as file, pytest.raises(TypeError, match="text mode"):
        stridepack.save(file, good)
    assert not list(path.parent.iterdir())


def test_shards_are_as_transformers_writes_them(tmp_path: Path) -> None:
    sizes = {"z": 40, "y": 60, "large": 101, "b": 1, "empty": 0, "a": 99, "last": 1}
    arrays = {name: np.arange(size, dtype="u1") for name, size in sizes.items()}
    stridepack.save(tmp_path, arrays, {"step": "7"}, max_shard_bytes=100)
    shards = [f"model-0000{number}-of-00004.safetensors" for number in (1, 1, 2, 3, 3, 3, 4)]
    assert json.loads((tmp_path / "model.safetensors.index.json").read_text()) == {
        "metadata": {"total_size": 302},
        "weight_map": dict(zip(sizes, shards, strict=True)),
    }
    for name, shard in zip(sizes, shards, strict=True):
        with safetensors.safe_open(tmp_path / shard, "np") as file:
            assert file.metadata() == {"format": "pt", "step": "7"}
            assert_same(file.get_tensor(name), arrays[name])


def test_resharding_an_open_checkpoint_keeps_the_entries_of_its_index(tmp_path: Path) -> None:
    stridepack.save(tmp_path, {"a": np.ones(3), "b": np.ones(3)}, max_shard_bytes=1)
    index = tmp_path / "model.safetensors.index.json"
    entries = '"step": 7, "dtype": "float64", "total_size"'
    index.write_text(index.read_text().replace('"total_size"', entries))
    for size in (100, 1):
        stridepack.save(tmp_path, stridepack.open(tmp_path), dtype="f2", max_shard_bytes=size)
        assert json.loads(index.read_text())["metadata"] == {"step": 7, "total_size": 12}
    stridepack.save(tmp_path, {"a": np.ones(3), "b": np.ones(3)}, max_shard_bytes=1)
    assert json.loads(index.read_text())["metadata"] == {"total_size": 48}


def test_streams_get_the_bytes_of_the_file(path: Path) -> None:
    class Trickle(io.RawIOBase):
        taken = b""

        def write(self, data: bytes) -> int:
            self.taken += bytes(data[:50_001])
            return min(len(data), 50_001)

    class Keeper(list[bytes]):
        write = list.append

    tensors = {"w": np.arange(100_000).reshape(100, -1).T, "b": np.ones(3, "f2")}
    stridepack.save(path, tensors)
    expected = path.read_bytes()
    assert stridepack.dumps(tensors) == expected
    stridepack.save(trickle := Trickle(), tensors)
    stridepack.save(keeper := Keeper(), tensors)
    assert trickle.taken == b"".join(keeper) == expected
    with gzip.open(path, "wb", compresslevel=1) as zipped:
        stridepack.save(zipped, tensors)
    assert gzip.decompress(path.read_bytes()) == expected
    with path.open("wb") as file:
        file.write(b"before")
        stridepack.save(file, tensors)
        assert path.read_bytes() == b"before" + expected

    ours, theirs = socket.socketpair()
    theirs.settimeout(60)
    with ThreadPoolExecutor() as pool, theirs, theirs.makefile("rb") as incoming, ours:
        received = pool.submit(incoming.read, len(expected))
        stridepack.save(ours, tensors)
        assert received.result() == expected
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with os.fdopen(writer, "wb", buffering=0) as pipe:
        with os.fdopen(reader, "rb"), pytest.raises(BlockingIOError):
            stridepack.save(pipe, tensors)
        with pytest.raises(BrokenPipeError):
            stridepack.save(pipe, tensors)


def test_progress_is_told_and_may_stop_the_save(path: Path) -> None:
    seen = []
    stridepack.save(path, {"w": np.ones(5)}, dtype="f2", progress=lambda *both: seen.append(both))
    assert (seen[0], seen[-1]) == ((0, 10), (10, 10))
    old = path.read_bytes()
    with pytest.raises(ZeroDivisionError):
        stridepack.save(path, {"w": np.ones(9)}, progress=lambda done, total: 1 / (total - done))
    assert path.read_bytes() == old


def test_the_name_of_a_target_gives_its_format(tmp_path: Path) -> None:
    arrays = {"w": np.arange(5)}
    with (tmp_path / "k.NPZ").open("wb") as file:
        stridepack.save(file, arrays)
    with np.load(tmp_path / "k.NPZ") as archive:
        assert_same(archive["w"], arrays["w"])
    with pytest.raises(ValueError, match="into a folder"):
        stridepack.save(tmp_path / "f.npz", arrays, max_shard_bytes=100)
    assert not (tmp_path / "f.npz").exists()


def test_what_would_not_come_back_is_refused() -> None:
    class Later:
        async def write(self, data: bytes) -> None: ...

    array = np.ones(2)
    with pytest.raises(TypeError, match="asynchronous"):
        stridepack.save(Later(), array)
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    with ours, theirs, pytest.raises(TypeError, match="SOCK_STREAM"):
        stridepack.save(ours, array)
    with pytest.raises(ValueError, match="NumPy would give"):
        stridepack.dumps({"a": array, "a.npy": array}, format="npz")


def test_a_whole_tensor_is_assigned(path: Path) -> None:
    with stridepack.create(path, {"w": (3, "f4")}) as out:
        with pytest.raises(TypeError, match=r"not list$"):
            out["w"][[1, 2]]  # type: ignore[index]
        out["w"] = np.arange(3)
    assert_same(safetensors.numpy.load_file(path)["w"], np.arange(3, dtype="f4"))


def test_a_transpose_in_order_takes_few_passes(rng: Rng, tmp_path: Path) -> None:
    array = rng.integers(1 << 16, size=(25_000, 1, 1001), dtype="u2")
    np.save(tmp_path / "in.npy", array)
    turned = stridepack.open(tmp_path / "in.npy")["array"].T
    before = bytes_read()
    stridepack.save(tmp_path / "a.npz", {"a": turned}, durable=False)
    stridepack.save(tmp_path / "a.npy", turned.reshape(-1), durable=False)
    data = stridepack.dumps(turned)
    assert bytes_read() - before < 20 * array.nbytes
    with np.load(tmp_path / "a.npz") as archive:
        assert np.array_equal(archive["a"], array.T)
    assert np.array_equal(np.load(tmp_path / "a.npy"), array.T.ravel())
    assert np.array_equal(np.load(io.BytesIO(data)), array.T)


CONVERT_AND_MEASURE = """
import re, sys
from pathlib import Path
import numpy as np, stridepack

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

folder, rows = Path(sys.argv[1]), int(sys.argv[2]) * 16
row = np.arange(4096, dtype="f4")
halves = {str(i): np.broadcast_to(row + i, (rows, 4096)) for i in range(4)}
before = peak()
stridepack.save(folder / "a", halves, max_shard_bytes=1, durable=False)
source = stridepack.open(folder / "a")
stridepack.save(folder / "b", source, dtype="bf16", max_shard_bytes=2**31, threads=8)
stridepack.save(folder / "t.npy", source["1"].T, dtype="bf16", durable=False, threads=8)
with stridepack.create(folder / "w.npy", ((rows, 4 * 4096), "bf16"), durable=False) as out:
    for i, part in enumerate(source.values()):
        out["array"][:, i * 4096 : (i + 1) * 4096].write(part, threads=8)
print(peak() - before)
merged = stridepack.open(folder / "w.npy")["array"][-1].read()
assert (merged == np.concatenate([row + i for i in range(4)]).astype("bfloat16")).all()
"""


@pytest.mark.skipif("ASAN_RUNTIME" in os.environ, reason="it holds freed memory back")
def test_converting_and_merging_take_little_memory() -> None:
    mebibytes = int(os.environ.get("STRIDEPACK_TEST_MIB", "128"))
    with tempfile.TemporaryDirectory() as folder:
        added = int(run_python("-c", CONVERT_AND_MEASURE, folder, mebibytes)) / 1024
    print(f"converting and merging {mebibytes} MiB added {added:.1f} MiB to the peak")
    assert added < 64


@pytest.mark.skipif("STRIDEPACK_TEST_HUB" not in os.environ, reason="it downloads a model")
def test_transformers_loads_a_resharded_model(tmp_path: Path) -> None:
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from huggingface_hub import hf_hub_download

    def logits() -> object:
        model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
        return model(torch.arange(100, 120)[None]).logits

    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).symlink_to(hf_hub_download("distilbert/distilgpt2", name))
    expected = logits()
    for size in (50 << 20, 50 << 20, 200 << 20, 1 << 30):
        stridepack.save(tmp_path, stridepack.open(tmp_path), max_shard_bytes=size)
        assert (tmp_path / "model.safetensors").exists() == (size == 1 << 30)
        assert torch.equal(logits(), expected)
