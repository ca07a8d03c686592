"""PyTorch's tensors. These are skipped where it is not installed."""

import gc
import pickle
import warnings
import weakref
from pathlib import Path

import numpy as np
import pytest

import stridepack

from support import SCALE, Rng, random_shape, run_samples

torch = pytest.importorskip("torch")
safetensors_torch = pytest.importorskip("safetensors.torch")

NAMES = ["bool", "uint8", "int16", "int64", "float16", "bfloat16", "float32", "complex64"]
DTYPES = [getattr(torch, name) for name in (*NAMES, "float8_e4m3fn", "float8_e5m2")]


def random_tensor(rng: Rng, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    order = rng.permutation(len(shape))
    steps = [int(rng.integers(1, 3)) if len(shape) < 6 else 1 for _ in shape]
    values = rng.integers(0, 2 if dtype == torch.bool else 8, [shape[i] * steps[i] for i in order])
    base = torch.tensor(np.append(0, values)).to(dtype)[1:].reshape(values.shape)
    return base.permute(np.argsort(order).tolist())[tuple(slice(None, None, s) for s in steps)]


def assert_same(actual: torch.Tensor, expected: torch.Tensor) -> None:
    assert type(actual) is torch.Tensor
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    bits = [
        side.resolve_conj().resolve_neg().reshape(-1).clone(memory_format=torch.contiguous_format)
        for side in (actual, expected)
    ]
    assert torch.equal(bits[0].view(torch.uint8), bits[1].view(torch.uint8))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_random_tensors(rng: Rng, dtype: torch.dtype) -> None:
    for _ in range(30 * SCALE):
        shape = random_shape(rng)
        src, dst = random_tensor(rng, shape, dtype), random_tensor(rng, shape, dtype)
        stridepack.copy(dst, src)
        assert_same(dst, src)
        result = stridepack.contiguous(src.expand(2, *shape))
        assert result.is_contiguous()
        assert_same(result[1], src)


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_casts_agree_with_pytorch(rng: Rng, name: str) -> None:
    src, dtype = torch.tensor(rng.normal(0, 50, (70, 90)).astype("f4")).T, getattr(torch, name)
    assert_same(stridepack.contiguous(src, dtype), src.to(dtype))
    array = np.empty(src.shape, name)
    stridepack.copy(array, src.to(dtype))
    assert (array.astype("f4") == src.to(dtype).float().numpy()).all()


def test_conjugation_and_negation_are_honoured(tmp_path: Path) -> None:
    z = torch.tensor([[1 + 2j, 3 - 4j], [5j, -6 + 1j]])
    assert z.mH.is_conj()
    assert z.conj().imag.is_neg()
    for lazy in (z.mH, z.conj().imag):
        assert_same(stridepack.contiguous(lazy), lazy)
        stridepack.save(tmp_path / "x.npy", lazy)
        assert_same(stridepack.load(tmp_path / "x.npy", "torch"), lazy)
        with pytest.raises(ValueError, match="conjugated"):
            stridepack.pack(stridepack.Datatype.parse("byte"), lazy[0, 0])
        values = lazy * 2
        stridepack.copy(lazy, values)
        assert_same(lazy, values)


def test_pairs_of_four_bit_floats_count_as_two_elements() -> None:
    pairs = torch.tensor([[0x21, 0x43], [0x65, 0xF7]], dtype=torch.uint8).view(
        torch.float4_e2m1fn_x2
    )
    values = torch.tensor([[0.5, 1, 1.5, 2], [3, 4, 6, -6]])
    assert_same(stridepack.contiguous(pairs, torch.float32), values)
    assert_same(stridepack.contiguous(pairs[1:, 1:], "f4"), values[1:, 2:])
    assert_same(stridepack.contiguous(values, pairs.dtype), pairs)
    with pytest.raises(ValueError, match="side by side"):
        stridepack.contiguous(pairs.T)
    with pytest.raises(ValueError, match="even"):
        stridepack.contiguous(values[:, :3], pairs.dtype)


def test_writes_follow_the_rules_of_autograd() -> None:
    weight = torch.nn.Parameter(torch.ones(3))
    assert not stridepack.contiguous(weight).requires_grad
    for tracked in (weight, weight[:], weight * 2):
        with pytest.raises(ValueError, match="no_grad"):
            stridepack.copy(tracked, np.zeros(3))
    loss = (weight * weight).sum()
    with torch.no_grad():
        stridepack.copy(stridepack.View(weight)[1:], np.zeros(2))
    assert weight.tolist() == [1, 0, 0]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()

    with torch.inference_mode():
        cache = torch.zeros(3)
        stridepack.copy(cache, weight)
    with pytest.raises(ValueError, match="inference"):
        stridepack.copy(cache, weight)


def test_every_write_counts_as_a_version_and_no_read_does(tmp_path: Path) -> None:
    tensor, ones, path = torch.zeros(2), np.ones(2, "f4"), tmp_path / "x.npy"
    pair = stridepack.Datatype.parse("contiguous(2, float32)")
    stridepack.save(path, tensor)
    stridepack.pack(pair, tensor)
    assert tensor._version == 0
    for write in [
        lambda: stridepack.copy(tensor, ones, where=torch.tensor(True)),
        lambda: stridepack.scatter(tensor, ones, torch.tensor([1, 0])),
        lambda: stridepack.open(path)["array"].read_into(tensor),
        lambda: stridepack.unpack(pair, ones, tensor),
        lambda: stridepack.pack(pair, ones, tensor),
    ]:
        before = tensor._version
        write()
        assert tensor._version > before


def test_a_refused_copy_does_not_count_as_a_version() -> None:
    x = torch.ones(3)
    for destination in (x, x, stridepack.View(x)):
        with pytest.raises(ValueError, match="shape"):
            stridepack.copy(destination, torch.ones(4))
    assert x._version == 0


def test_other_kinds_of_tensor_are_refused_by_name() -> None:
    dense = torch.ones(2, 2)
    with warnings.catch_warnings(action="ignore"):
        tensors = {
            "sparse_coo": dense.to_sparse(),
            "sparse_csr": dense.to_sparse_csr(),
            "quantized": torch.quantize_per_tensor(dense, 0.1, 0, torch.qint8),
            "meta": dense.to("meta"),
            "nested": torch.nested.nested_tensor([dense]),
            "MaskedTensor": torch.masked.masked_tensor(dense, dense > 0),
        }
    for name, tensor in tensors.items():
        with pytest.raises(stridepack.InvalidTypeError, match=name):
            stridepack.contiguous(tensor)


def test_what_pytorch_would_read_otherwise_is_refused() -> None:
    with pytest.raises(stridepack.InvalidTypeError, match="index"):
        stridepack.View(torch.ones(2))[torch.tensor(True)]
    for dtype, words in [(">f4", "byte order"), ("bit", "no dtype bit")]:
        with pytest.raises(stridepack.Error, match=words):
            stridepack.contiguous(torch.ones(2), dtype)


def test_a_storage_that_has_gone_is_not_touched() -> None:
    tensor = torch.zeros(4)
    view, packer = stridepack.View(tensor), stridepack.Packer(stridepack.Datatype("byte"), tensor)
    tensor.untyped_storage().resize_(0)
    for use in (view.tobytes, lambda: packer.pack(1), lambda: stridepack.contiguous(tensor)):
        with pytest.raises(ValueError, match="storage"):
            use()


def test_a_copy_that_comes_again_sees_what_has_changed() -> None:
    dst, src = torch.zeros(4), torch.arange(8.0)[4:]
    for version in range(1, 4):
        stridepack.copy(dst, src)
        assert (dst._version, dst.tolist()) == (version, [4, 5, 6, 7])
    stridepack.copy(dst, torch._neg_view(src))
    assert dst.tolist() == [-4, -5, -6, -7]
    with pytest.raises(ValueError, match="no_grad"):
        stridepack.copy(dst.clone().requires_grad_(), src)
    src.untyped_storage().resize_(31)
    for sides in [(dst, src), (src, dst)]:
        with pytest.raises(stridepack.BoundsError):
            stridepack.copy(*sides)


def test_a_tensor_that_holds_its_own_view_or_packer_is_collected() -> None:
    tensor = torch.zeros(4)
    tensor.held = (
        stridepack.View(tensor)[1:],
        stridepack.Packer(stridepack.Datatype("byte"), tensor),
    )
    alive = weakref.ref(tensor)
    del tensor
    gc.collect()
    assert alive() is None


def test_dlpack_both_ways() -> None:
    tensor = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3)
    shared = torch.from_dlpack(stridepack.View(tensor).T[1:])
    assert shared.data_ptr() == tensor[0, 1:].data_ptr()
    assert_same(shared, tensor.T[1:])


def test_safetensors_reads_what_is_saved_and_the_reverse(rng: Rng, tmp_path: Path) -> None:
    tensors = {str(dtype): random_tensor(rng, (3, 4, 5), dtype) for dtype in DTYPES}
    tensors["fp4"] = torch.arange(6, dtype=torch.uint8).view(torch.float4_e2m1fn_x2).reshape(2, 3)
    ours, theirs = tmp_path / "ours.safetensors", tmp_path / "theirs.safetensors"
    stridepack.save(ours, tensors)
    safetensors_torch.save_file({name: t.contiguous() for name, t in tensors.items()}, theirs)
    for loaded in (safetensors_torch.load_file(ours), stridepack.load(theirs, "torch")):
        assert loaded.keys() == tensors.keys()
        for name, tensor in tensors.items():
            assert_same(loaded[name], tensor)
    assert stridepack.open(theirs, "torch")["torch.bfloat16"].dtype == torch.bfloat16


def test_a_model_with_tied_weights_is_saved_and_loaded_in_place(tmp_path: Path) -> None:
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 4))
    model[1].weight = model[0].weight
    stridepack.save(tmp_path / "m.safetensors", model.state_dict())
    other = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 4))
    with stridepack.open(tmp_path / "m.safetensors") as file, torch.no_grad():
        for name, parameter in other.named_parameters():
            file[name].read_into(parameter)
    assert torch.equal(other(torch.ones(4)), model(torch.ones(4)))


def test_the_samples_of_the_manual(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    run_samples("python")


def test_a_tensor_must_agree_with_a_layout_whose_values_count() -> None:
    layout, halves = stridepack.Datatype("float16"), torch.ones(4, dtype=torch.float16)
    for packed, memory in [(halves.bfloat16(), halves), (halves, halves.bfloat16())]:
        with pytest.raises(ValueError, match="holds bfloat16"):
            stridepack.unpack(layout, packed, memory, count=4, reduction="sum")
    stridepack.unpack(layout, halves.clone().view(torch.uint8), halves, count=4, reduction="sum")
    assert halves.tolist() == [2] * 4


@pytest.mark.parametrize("mmap", [False, True])
def test_tensors_are_loaded_from_a_mapping_or_a_stream(tmp_path: Path, mmap: bool) -> None:
    bits = torch.arange(48, dtype=torch.uint8).reshape(3, 16)
    names = ("bfloat16", "complex64", "float8_e5m2", "float4_e2m1fn_x2", "int64")
    tensors = {name: bits.view(getattr(torch, name)) for name in names}
    stridepack.save(path := tmp_path / "m.safetensors", tensors)
    for _ in range(2):
        with path.open("rb") as stream:
            loaded = stridepack.load(path if mmap else stream, "torch", mmap=mmap)
        for name, tensor in tensors.items():
            assert (loaded[name].dtype, loaded[name].untyped_storage().nbytes()) == (
                tensor.dtype,
                48,
            )
            assert torch.equal(loaded[name].view(torch.uint8), bits)
            loaded[name].view(torch.uint8).zero_()

    np.save(path := tmp_path / "x.npy", array := np.arange(24).reshape(2, 3, 4).T)
    turned = stridepack.load(path, "torch", mmap=mmap, keep_order=True)
    assert (turned.tolist(), turned.stride()) == (array.tolist(), (1, 4, 12))
    assert (
        stridepack.open(path, "torch")["array"][torch.tensor([3, 0])].read().equal(turned[[3, 0]])
    )


def test_a_lazily_negated_view_is_pickled_by_its_values() -> None:
    view = stridepack.View(torch.tensor([1 + 2j]).conj())
    assert np.asarray(pickle.loads(pickle.dumps(view))).tolist() == [1 - 2j]


def test_a_mapping_that_is_not_aligned_gives_the_right_products(tmp_path: Path) -> None:
    weight = torch.arange(64.0 * 64).reshape(64, 64) % 7
    header = b'{"w":{"dtype":"F32","shape":[64,64],"data_offsets":[0,16384]}}'.ljust(65)
    (path := tmp_path / "m").write_bytes(
        (65).to_bytes(8, "little") + header + weight.numpy().tobytes()
    )
    mapped = stridepack.load(path, "torch", mmap=True)["w"]
    assert torch.equal(mapped[:1] @ mapped.T + mapped.sum(), weight[:1] @ weight.T + weight.sum())
