"""Files, against safetensors and NumPy."""

import json
import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy

import stridepack

from support import (
    DTYPES,
    SCALE,
    Rng,
    assert_same,
    random_index,
    random_shape,
    random_view,
    run_python,
)

STORED = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8", "bfloat16"]


@pytest.fixture
def npy(tmp_path: Path) -> Path:
    return tmp_path / "x.npy"


def test_safetensors_reads_any_view_that_is_saved(rng: Rng, path: Path) -> None:
    views = {
        f"layer {i}.é": random_view(rng, random_shape(rng), rng.choice(STORED), repeats=True)
        for i in range(100 * SCALE)
    }
    views["tied"] = views["layer 0.é"]
    views["flags"] = np.eye(3, 4, dtype=bool).T
    stridepack.save(path, views, metadata={"note": 'a "b"\n'})
    with safetensors.safe_open(path, "numpy") as file:
        assert file.metadata() == {"note": 'a "b"\n'}
        assert set(file.keys()) == set(views)
        for name, view in views.items():
            assert_same(file.get_tensor(name), view)

    first = path.read_bytes()
    copies = {name: view.copy() for name, view in reversed(views.items())}
    stridepack.save(path, copies, {"note": 'a "b"\n'})
    assert path.read_bytes() == first


def test_parts_of_what_safetensors_saves_are_read_into_any_view(rng: Rng, path: Path) -> None:
    arrays = {
        str(i): random_view(rng, random_shape(rng), rng.choice(STORED)).copy()
        for i in range(100 * SCALE)
    }
    safetensors.numpy.save_file(arrays, path, {"key": "value"})
    loaded = stridepack.load(path)
    with stridepack.open(path) as file:
        assert (file.format, file.metadata) == ("safetensors", {"key": "value"})
        assert list(file) == list(loaded) == sorted(arrays)
        for name, expected in arrays.items():
            assert_same(loaded[name], expected)
            index = random_index(rng, expected.shape)
            part = file[name][index].T
            out = random_view(rng, part.shape, part.dtype)
            part.read_into(out)
            assert_same(out, expected[index].T)
            assert_same(part.read(), expected[index].T)
    with pytest.raises(ValueError, match="closed"):
        file["0"]
    assert "0" in file
    assert_same(np.asarray(part), out)


@pytest.mark.parametrize("dtype", [*DTYPES, np.dtype("U2"), np.dtype("g")], ids=str)
def test_numpy_reads_what_is_saved_and_the_reverse(rng: Rng, npy: Path, dtype: np.dtype) -> None:
    for _ in range(8 * SCALE):
        view = random_view(rng, random_shape(rng), dtype, repeats=True)
        expected = view.astype(dtype.newbyteorder("="))
        stridepack.save(npy, view)
        assert_same(np.load(npy).astype(expected.dtype), expected)
        assert_same(stridepack.load(npy), expected)
        if dtype != ml_dtypes.bfloat16:
            np.save(npy, view.copy(rng.choice(["C", "F"])))
            assert_same(stridepack.load(npy), expected)
            index = random_index(rng, view.shape)
            assert_same(stridepack.open(npy)["array"][index].read(), expected[index])


def test_nested_subarrays_and_names_from_arrays_are_saved(npy: Path) -> None:
    title, name = np.array(["title", "name"])
    records = np.ones(2, [((title, name), ("f4", (2,)), (3,)), (np.str_("n"), "i2")])
    stridepack.save(npy, records)
    for loaded in (np.load(npy), stridepack.load(npy)):
        assert_same(loaded, records)


@pytest.mark.parametrize("title", [7, -1.5, 1e20, np.float64(0.1), b"'\0\xff", np.bytes_(b"t")])
def test_titles_that_are_no_strings(npy: Path, title: object) -> None:
    records = np.ones(2, [((title, "name"), "f4"), ("n", "i2")])
    stridepack.save(npy, records)
    assert_same(np.load(npy), records)
    np.save(npy, np.load(npy))
    assert_same(stridepack.load(npy), records)


def test_structures_keep_their_fields_and_hide_their_gaps(npy: Path) -> None:
    inner = [("w", ml_dtypes.bfloat16, 2), ("n", ">i2")]
    records = np.zeros(3, [("é", "u1"), ("secret", "S6"), (("title", "inner"), inner)])
    records["é"], records["secret"], records["inner"]["w"] = [1, 2, 3], b"hidden", 1.5
    shown = records[["é", "inner"]]
    stridepack.save(npy, shown)
    assert b"hidden" not in npy.read_bytes()
    for loaded in (np.load(npy), stridepack.load(npy)):
        assert loaded.dtype == shown.dtype
        assert (loaded == shown).all()
    records["é"] = 0
    stridepack.open(npy)["array"].read_into(shown)
    assert (records["é"].tolist(), records["secret"][0]) == ([1, 2, 3], b"hidden")


@pytest.mark.parametrize("name", ["float4_e2m1fn", "float8_e4m3fn", "float8_e5m2", "bfloat16"])
def test_casts_on_the_way_out_and_in(path: Path, npy: Path, name: str) -> None:
    values = np.linspace(-5, 5, 24, dtype="f4").reshape(4, 6).T
    stridepack.save(path, {"w": values, "ids": np.arange(3)}, dtype={"w": name})
    stridepack.save(npy, values, dtype=name)
    for loaded in (stridepack.load(path)["w"], stridepack.load(npy), np.load(npy)):
        assert_same(loaded, values.astype(name))
    file = stridepack.open(path)
    assert file["ids"].dtype == np.int64
    assert_same(file["w"][1:, 1::2].read("f8"), values.astype(name).astype("f8")[1:, 1::2])


def test_one_float_dtype_for_a_checkpoint_spares_its_integers(path: Path, npy: Path) -> None:
    tensors = {"w": np.linspace(0, 1, 7), "positions": np.arange(512), "mask": np.eye(2) > 0}
    stridepack.save(path, tensors, dtype="bfloat16")
    loaded = safetensors.numpy.load_file(path)
    for name, expected in (tensors | {"w": tensors["w"].astype("bfloat16")}).items():
        assert_same(loaded[name], expected)
    stridepack.save(path, tensors, dtype={"positions": "f4"})
    stridepack.save(npy, tensors["positions"], dtype="f4")
    for named in (stridepack.load(path)["positions"], np.load(npy)):
        assert_same(named, np.arange(512, dtype="f4"))


def test_one_float_dtype_spares_complex_and_refuses_a_quantized_checkpoint(path: Path) -> None:
    tensors = {"scale": np.array([0.0123], "f4"), "phases": np.array([0.1 + 2j], "c8")}
    stridepack.save(path, tensors, dtype="f2")
    assert_same(stridepack.load(path)["phases"], tensors["phases"])
    for name in ("float8_e4m3fn", "float8_e8m0fnu", "float4_e2m1fn"):
        codes = {"codes": np.ones(2, name)}
        with pytest.raises(ValueError, match=rf'"codes" \({name}\).*by name'):
            stridepack.save(path, tensors | codes, dtype="bfloat16")
        stridepack.save(path, codes, dtype=name)
        stridepack.save(path, tensors | codes, dtype={"scale": "f8"})
        assert stridepack.load(path)["scale"] == tensors["scale"]


def test_a_save_refuses_overflow_unless_it_is_allowed(path: Path, npy: Path) -> None:
    values = np.array([[1, 500], [1e5, 2]], "f4")
    with pytest.raises(ValueError, match=r'"w": the value 100000 at index \[0, 1\]'):
        stridepack.save(path, {"v": values[0], "w": values.T}, dtype="float16")
    with pytest.raises(ValueError, match=r"500 at index \[1\]"):
        stridepack.save(npy, values[0], dtype="float8_e4m3fn", threads=2)
    assert not list(path.parent.iterdir())
    stridepack.save(npy, values[0], dtype="float8_e4m3fn", overflow="saturate")
    assert np.load(npy).tolist() == [1, 448]
    stridepack.save(npy, values)
    stored = stridepack.open(npy)["array"]
    assert stored.read("f2")[1, 0] == np.inf
    with pytest.raises(ValueError, match="100000"):
        stored.read("f2", overflow="error")


def test_a_file_that_numpy_rewrites_while_it_is_open(npy: Path) -> None:
    for dtype in ("f8", "f4", "f2"):
        np.save(npy, np.arange(1000, dtype="f4"))
        stored = stridepack.open(npy)["array"]
        np.save(npy, np.arange(1000, dtype=dtype) % 900)
        with pytest.raises(stridepack.FormatError, match="rewritten"):
            stored.read()


@pytest.mark.parametrize(
    "descr",
    ["|S0", "<U0", "|V0", "S", "<l", "double", "datetime64[ns]", [("a", "S0")], []],
    ids=str,
)
def test_unusual_arrays_open_as_in_numpy(npy: Path, descr: object) -> None:
    with npy.open("wb") as file:
        header = {"descr": descr, "fortran_order": False, "shape": (2, 3)}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(bytes(range(99)))
    expected, loaded = np.load(npy), stridepack.load(npy)
    stridepack.save(npy, loaded)
    for array in (loaded, stridepack.contiguous(loaded), np.load(npy)):
        assert (array.dtype, array.shape) == (expected.dtype, expected.shape)
        assert array.tobytes() == expected.tobytes()


def test_repeated_keys_open_as_in_safetensors(path: Path) -> None:
    entry = json.dumps({"dtype": "U8", "shape": [2], "data_offsets": [0, 2]})
    header = f'{{"__metadata__":{{"k":"1","k":"2"}},"w":{entry},"w":{entry}}}'.encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header + b"ab")
    with safetensors.safe_open(path, "numpy") as reference, stridepack.open(path) as file:
        assert (list(file), file.metadata) == (reference.keys(), reference.metadata())
        assert_same(file["w"].read(), reference.get_tensor("w"))


def test_no_message_grows_with_its_input(path: Path) -> None:
    text, array = "x" * 100_000, np.zeros(1)
    records = stridepack.View(np.zeros(1, [(text, "f4")]))
    stridepack.save(path, {"w": array})
    for call in [
        lambda: stridepack.load(path.read_bytes() * 10_000),
        lambda: stridepack.load(text),
        lambda: stridepack.load(path, text),
        lambda: stridepack.open(path)[text],
        lambda: stridepack.open(path)["w"][10**5000],
        lambda: stridepack.save(text, array),
        lambda: stridepack.save(f"{text}.npy", array),
        lambda: stridepack.save(path, {text: text}),
        lambda: stridepack.save(path, {text: array + 0.5}, dtype="i4"),
        lambda: stridepack.save(path, {}, {text: [text] * 99}),
        lambda: stridepack.save(path, {"w": records}),
        lambda: stridepack.contiguous(array, text),
        lambda: stridepack.contiguous(array, overflow=text),
        lambda: stridepack.contiguous(array, threads=10**5000),
        lambda: stridepack.View(array).permute([0] * 10_000),
        lambda: stridepack.View(array, "u1", [1] * 10_000),
        lambda: stridepack.Datatype(text),
        lambda: stridepack.pack(stridepack.Datatype("int8"), array, **{text: 1}),
        records.__dlpack__,
    ]:
        with pytest.raises((stridepack.Error, OSError, KeyError, BufferError)) as caught:
            call()
        assert max(len(str(caught.value)), len(repr(caught.value))) < 1200


def test_the_void_that_numpy_saves_for_bfloat16_is_reinterpreted(npy: Path) -> None:
    values = np.arange(6).reshape(2, 3).astype("bfloat16")
    np.save(npy, values.view("V2").T)
    stored = stridepack.open(npy)["array"].reinterpret("bfloat16")
    assert_same(stored[1:].read("f4"), values.T[1:].astype("f4"))


def test_paths_of_every_kind(tmp_path: Path) -> None:
    odd = os.fsencode(tmp_path) + b"/\xff.NPY"
    for index, path in enumerate([odd, os.fsdecode(odd), Path(os.fsdecode(odd))]):
        stridepack.save(path, np.array(index))
        assert stridepack.load(path) == np.load(odd) == index
    with pytest.raises(FileNotFoundError) as caught:
        stridepack.load(odd + b"x")
    assert caught.value.filename == os.fsdecode(odd + b"x")
    with pytest.raises(FileNotFoundError):
        stridepack.save(tmp_path / "missing" / "x.npy", np.zeros(1))
    with pytest.raises(IsADirectoryError):
        stridepack.open(tmp_path)


def test_a_refused_save_leaves_the_old_file(path: Path, npy: Path) -> None:
    good = np.array([1, 300])
    stridepack.save(path, {"w": good})
    old = path.read_bytes()
    for error, words, call in [
        (ValueError, "must end in", lambda: stridepack.save(path.with_suffix(".pt"), {})),
        (ValueError, "zero byte", lambda: stridepack.save(f"{path}\0.safetensors", {})),
        (TypeError, "mapping", lambda: stridepack.save(path, good)),
        (TypeError, "one array", lambda: stridepack.save(npy, {"w": good})),
        (ValueError, "metadata", lambda: stridepack.save(npy, good, {"a": "b"})),
        (TypeError, "metadata", lambda: stridepack.save(path, {}, {"step": 1})),
        (TypeError, "metadata is a mapping", lambda: stridepack.save(path, {}, "bfloat16")),
        (TypeError, "path, not dict", lambda: stridepack.save({"w": good}, path)),
        (ValueError, "byte order", lambda: stridepack.save(npy, good, dtype=">i8")),
        (TypeError, "repack", lambda: stridepack.save(npy, good.view("i4,i4")[["f1", "f0"]])),
        (TypeError, "name", lambda: stridepack.save(path, {1: good})),
        (ValueError, "Unicode", lambda: stridepack.save(path, {"\udcff": good})),
        (TypeError, "tensor 'w'.*list", lambda: stridepack.save(path, {"w": [1]})),
        (TypeError, "tensor 'w'.*S1", lambda: stridepack.save(path, {"w": np.zeros(1, "S1")})),
        (ValueError, "complex128", lambda: stridepack.save(path, {"w": good * 1j})),
        (ValueError, "threads", lambda: stridepack.save(path, {"w": good}, threads=0)),
        (ValueError, "300", lambda: stridepack.save(path, {"w": good}, dtype="int8")),
        (ValueError, "'v'", lambda: stridepack.save(path, {"w": good}, dtype={"v": "f4"})),
    ]:
        with pytest.raises(error, match=words) as caught:
            call()
        assert isinstance(caught.value, stridepack.Error)
        assert path.read_bytes() == old
        assert list(path.parent.iterdir()) == [path]


def test_bad_files_and_bad_requests(path: Path, npy: Path) -> None:
    stridepack.save(path, {"w": np.zeros(4)})
    with stridepack.open(path) as file:
        assert "v" not in file
        with pytest.raises(KeyError):
            file["v"]
        with pytest.raises(ValueError, match="shape"):
            file["w"].read_into(np.zeros(3))
        with pytest.raises(ValueError, match="threads"):
            file["w"].read(threads=0)
    with pytest.raises(ValueError, match="'torch'"):
        stridepack.load(path, "jax")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(stridepack.FormatError, match="truncated"):
        stridepack.load(path)
    np.save(npy, np.array([None]))
    with pytest.raises(ValueError, match="object"):
        stridepack.load(npy)


SAVE_AND_MEASURE = """
import pathlib, re, sys, numpy, stridepack
def peak_kib():
    return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
tensor = numpy.ones((int(sys.argv[2]) * 16, 16384), "f4")
before = peak_kib()
stridepack.save(sys.argv[1], {"w": tensor.T})
print(peak_kib() - before)
"""


def test_saving_a_transpose_adds_little_memory(path: Path) -> None:
    mebibytes = int(os.environ.get("STRIDEPACK_TEST_MIB", "128"))
    added = int(run_python("-c", SAVE_AND_MEASURE, path, mebibytes)) / 1024
    print(f"saving {mebibytes} MiB added {added:.1f} MiB to the peak")
    assert path.stat().st_size > mebibytes << 20
    path.unlink()
    assert added < 32
