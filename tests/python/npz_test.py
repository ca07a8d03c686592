""".npz files, against NumPy and Python's zipfile."""

import io
import os
import struct
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import stridepack

from support import assert_same, bytes_read, npy_bytes

METHODS = pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
GRID = np.random.default_rng(1).integers(0, 1000, (1200, 1000), "i4")


def varied() -> dict[str, Any]:
    return {
        "arr_0": np.arange(24.0).reshape(2, 3, 4),
        "fortran": np.asfortranarray(GRID[:70, :50]),
        "scalar": np.array(3.5, "f2"),
        "empty": np.zeros((0, 3), "u2"),
        "format": np.array(b"csr"),
        "text": np.array(["ä", "€uro"]),
        "dates": np.arange(3).astype("M8[ms]"),
        "records": np.array([(1, (2, 3)), (4, (5, 6))], [("id", ">u4"), ("at", "f4", 2)]),
        "layer/ü.weight": GRID[:300],
        "": np.array([True, False]),
    }


def zipped(path: Path, method: int, members: dict[str, bytes]) -> Path:
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return path


def declare(path: Path, **fields: int) -> None:
    """Changes what the directory says of the last member."""
    contents = bytearray(path.read_bytes())
    entry = contents.rindex(b"PK\1\2")
    for field, value in fields.items():
        offset = {"flags": 8, "crc": 16, "held": 20, "size": 24, "offset": 42}[field]
        struct.pack_into("<I", contents, entry + offset, value)
    path.write_bytes(contents)


@pytest.mark.parametrize("savez", [np.savez, np.savez_compressed])
def test_numpy_s_archives_load(tmp_path: Path, savez: Callable[..., None]) -> None:
    path = tmp_path / "a.npz"
    for arrays in (varied() | {"a\1": GRID[0]}, {}):
        savez(path, **arrays)
        loaded = stridepack.load(path)
        assert list(loaded) == sorted(arrays)
        for name, array in arrays.items():
            assert_same(loaded[name], array)
    assert stridepack.open(path).format == "npz"


def test_zip64_loads(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    np.savez_compressed(path := tmp_path / "a.npz", a=GRID[0], b=GRID[1])
    assert b"PK\6\6" in path.read_bytes()
    assert_same(stridepack.load(path)["b"], GRID[1])


@METHODS
def test_an_archive_that_was_streamed_loads(tmp_path: Path, method: int) -> None:
    """Its sizes follow each member's data."""
    reader, writer = os.pipe()
    with os.fdopen(writer, "wb") as pipe, zipfile.ZipFile(pipe, "w", method) as archive:
        archive.writestr("a.npy", npy_bytes(GRID[0]))
    with os.fdopen(reader, "rb") as source:
        (tmp_path / "a.npz").write_bytes(source.read())
    assert_same(stridepack.load(tmp_path / "a.npz")["a"], GRID[0])


@METHODS
def test_parts_are_read_in_any_order_and_on_any_thread(tmp_path: Path, method: int) -> None:
    file = stridepack.open(
        zipped(tmp_path / "a.npz", method, dict.fromkeys(("a.npy", "b.npy"), npy_bytes(GRID)))
    )
    parts = [np.s_[::-1], np.s_[900:, 5], np.s_[7], np.s_[::-90, ::-7], np.s_[:, 10:20], np.s_[:]]

    def check(job: int) -> None:
        part = parts[job % len(parts)]
        assert_same(file["ab"[job // 7 % 2]][part].read(threads=2), GRID[part])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(check, range(40)))


def test_a_slice_of_a_stored_member_reads_only_its_range(tmp_path: Path) -> None:
    path = zipped(tmp_path / "a.npz", zipfile.ZIP_STORED, {"a.npy": npy_bytes(GRID)})
    stored = stridepack.open(path)["a"]
    before = bytes_read()
    assert_same(stored[600:610].read(), GRID[600:610])
    assert bytes_read() - before < 2 * GRID[:10].nbytes


def test_a_deflated_member_is_not_inflated_again_for_each_part(tmp_path: Path) -> None:
    names = [f"{number}.npy" for number in range(20)]
    for array, members, rows in [
        (GRID, names[:1], range(1199, 0, -20)),
        (GRID[:100], names, range(100)),
    ]:
        path = zipped(
            tmp_path / "a.npz", zipfile.ZIP_DEFLATED, dict.fromkeys(members, npy_bytes(array))
        )
        before, checks = bytes_read(), 3000 * len(members) * len(rows)
        file = stridepack.open(path)
        for row in rows:
            for stored in file.values():
                assert (stored[row].read() == array[row]).all()
        assert bytes_read() - before < 6 * len(members) * array.nbytes + checks


@METHODS
def test_a_wrong_crc_fails_every_whole_read(tmp_path: Path, method: int) -> None:
    path = zipped(
        tmp_path / "a.npz", method, {"good.npy": npy_bytes(GRID[0]), "a.npy": npy_bytes(GRID)}
    )
    declare(path, crc=1)
    for read in [
        lambda stored: stored.read(threads=1),
        lambda stored: stored.read(threads=4),
        lambda stored: stored[::-1].T.read("f8", threads=4),
        lambda stored: [stored[:, start : start + 250].read() for start in range(0, 1000, 250)],
    ]:
        file = stridepack.open(path)
        for _ in range(2):
            with pytest.raises(stridepack.FormatError, match=r'"a".*CRC is wrong'):
                read(file["a"])
        assert_same(file["good"].read(), GRID[0])


def test_a_member_that_inflates_past_its_size_is_refused_there(tmp_path: Path) -> None:
    contents = npy_bytes(GRID[0])
    path = zipped(tmp_path / "a.npz", zipfile.ZIP_DEFLATED, {"a.npy": contents + GRID.tobytes()})
    declare(path, size=len(contents), crc=zipfile.crc32(contents))
    before = bytes_read()
    with pytest.raises(stridepack.FormatError, match="inflates past its declared size"):
        stridepack.load(path)
    assert bytes_read() - before < path.stat().st_size / 4


@pytest.mark.parametrize(
    ("method", "contents", "declared", "words"),
    [
        (0, npy_bytes(np.array([{}], object)), {}, "objects"),
        (8, npy_bytes(np.array([{}], object)), {}, "objects"),
        (0, b"no array", {}, "NumPy's mark"),
        (0, npy_bytes(GRID[0])[:-1], {}, "truncated"),
        (8, npy_bytes(GRID[0]) + b"x", {}, "1 trailing"),
        (0, npy_bytes(GRID[0]), {"size": 5000}, "declared to have 5000"),
        (8, npy_bytes(GRID[0]), {"size": 2**31}, "cannot inflate to"),
        (8, npy_bytes(GRID[0])[:-4], {"size": 4128}, "less than its declared size"),
        (8, npy_bytes(GRID[0]), {"held": 1000}, "cut short"),
        (0, npy_bytes(GRID[0]), {"flags": 1}, "encrypted"),
        (12, npy_bytes(GRID[0]), {}, "not by deflate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_member_is_refused_by_name(
    tmp_path: Path, method: int, contents: bytes, declared: dict[str, int], words: str
) -> None:
    path = zipped(tmp_path / "a.npz", zipfile.ZIP_STORED, {"good.npy": npy_bytes(GRID[0])})
    with zipfile.ZipFile(path, "a", method) as archive:
        archive.writestr("bad.npy", contents)
    declare(path, **declared)
    file = stridepack.open(path)
    assert list(file) == ["bad", "good"]
    assert_same(file["good"].read(), GRID[0])
    for mmap in (False, True):
        with pytest.raises(stridepack.FormatError, match=f'"bad".*{words}'):
            stridepack.load(path, mmap=mmap)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_other_members_are_as_in_numpy(tmp_path: Path) -> None:
    members = {
        "a.npy": npy_bytes(GRID[0]),
        "folder/": b"",
        "notes.txt": b"hi",
        "bare": npy_bytes(GRID[2]),
    }
    path = zipped(tmp_path / "a.npz", zipfile.ZIP_DEFLATED, members)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("a.npy", npy_bytes(GRID[1]))
    loaded = stridepack.load(path)
    assert list(loaded) == ["a", "bare", "notes.txt"]
    with np.load(path) as expected:
        assert all(bytes(loaded[name]) == bytes(expected[name]) for name in loaded)


def test_an_archive_that_is_no_npz_is_named(tmp_path: Path) -> None:
    path, array = tmp_path / "a.npz", npy_bytes(GRID[0])
    for members, declared, words in [
        ({"model/data.pkl": b"\x80\2", "model/data/0": b"1234"}, {}, "PyTorch"),
        ({"word/document.xml": b"<"}, {}, "without .npy files"),
        ({"a.npy": array, "a": array}, {}, "one name"),
        ({"a.npy": array, "b.npy": array}, {"offset": 0}, "overlaps"),
        ({"a.npy": array}, {"held": 10**6}, "past its end|libzip"),
    ]:
        declare(zipped(path, zipfile.ZIP_STORED, members), **declared)
        with pytest.raises(stridepack.FormatError, match=words):
            stridepack.open(path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(stridepack.FormatError, match="truncated"):
        stridepack.open(path)


@pytest.mark.parametrize("compress", [False, True])
def test_numpy_loads_our_archives(tmp_path: Path, compress: bool) -> None:
    path, metadata = tmp_path / "a.npz", {"note": "ä\n", "PK\5\6": ""}
    long_rows = np.resize(GRID, (2, 1, 1_100_000))
    for arrays in (varied() | {"turned": GRID.T[::-1], "rows": long_rows}, {}):
        for order in "CF":
            stridepack.save(path, arrays, metadata, compress=compress, order=order)
            with zipfile.ZipFile(path) as archive, np.load(path) as loaded:
                assert {member.compress_type for member in archive.infolist()} <= {8 * compress}
                assert list(loaded) == sorted(arrays)
                for name, array in arrays.items():
                    assert_same(loaded[name], array)
                    assert loaded[name].flags[order]
            assert stridepack.open(path).metadata == metadata


@pytest.mark.parametrize("compress", [False, True])
def test_equal_arrays_give_equal_bytes_wherever_they_go(tmp_path: Path, compress: bool) -> None:
    path, arrays = tmp_path / "a.npz", varied() | {"grid": GRID}
    stridepack.save(path, arrays, compress=compress, threads=1)
    expected = path.read_bytes()
    turned = {name: np.array(array, order="F") for name, array in reversed(arrays.items())}
    assert stridepack.dumps(turned, format="npz", compress=compress, threads=3) == expected
    assert_same(stridepack.loads(expected)["grid"], GRID)
    stridepack.save(path, stridepack.open(path), compress=compress)
    assert path.read_bytes() == expected


def test_one_dtype_spares_records_and_only_npz_is_compressed(tmp_path: Path) -> None:
    stridepack.save(tmp_path / "a.npz", varied(), dtype="f32")
    with np.load(tmp_path / "a.npz") as loaded:
        assert_same(loaded["arr_0"], varied()["arr_0"].astype("f4"))
        assert_same(loaded["text"], varied()["text"])
    with pytest.raises(ValueError, match=r"only for \.npz"):
        stridepack.save(tmp_path / "a.npy", GRID, compress=True)


def test_a_refused_save_leaves_the_old_archive(tmp_path: Path) -> None:
    path, wide = tmp_path / "a.npz", np.zeros((1500, 4000), "f4")
    path.write_bytes(b"old")
    wide[1400, 7] = 1e9
    for words, arrays, keywords in [
        (r'"w".*\[1400, 7\]', {"w": wide}, {"dtype": "f2"}),
        ("control characters", {"a\0b": GRID}, {}),
        ("limit is 65531", {"a" * 65532: GRID}, {}),
        ("limit in .npz", {}, {"metadata": {"a": "b" * 65536}}),
    ]:
        with pytest.raises(stridepack.Error, match=words):
            stridepack.save(path, arrays, **keywords)
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("a.npz", b"old")]


def test_an_array_that_changes_between_the_passes_of_a_stream_is_an_error() -> None:
    array = GRID.copy()

    class Meddler(io.BytesIO):
        def write(self, data: Any) -> int:  # noqa: ANN401
            array[-1] += 1
            return super().write(data)

    with pytest.raises(stridepack.Error, match="changed while"):
        stridepack.save(Meddler(), {"a": array}, format="npz")
