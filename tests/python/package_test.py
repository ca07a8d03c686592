"""The package as a whole: its imports, its signatures and its example."""

import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import stridepack

from support import ROOT, Rng, assert_same, run_python

EXAMPLE = ROOT / "examples" / "shard_checkpoint.py"
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def test_neither_torch_nor_mpi4py_is_imported() -> None:
    program = "import sys, stridepack; stridepack.contiguous(b'x'); print(*sys.modules)"
    assert {"stridepack", "torch", "mpi4py"} & set(run_python("-c", program).split()) == {
        "stridepack"
    }


def test_the_version_is_the_project_s() -> None:
    assert f"  version: '{stridepack.__version__}'," in (ROOT / "meson.build").read_text()


def test_the_extension_s_methods_take_the_keywords_of_their_stubs() -> None:
    view = stridepack.View(source=b"abcdefg", dtype="u1", shape=(2, 3), strides=(3, 1), offset=1)
    view = view.permute(axes=[1, 0]).broadcast(shape=(1, 3, 2)).reinterpret(dtype="i1")
    assert (type(view), view.dtype, view.tobytes()) == (stridepack.View, "int8", b"becfdg")
    datatype = stridepack.Datatype(text="int8")
    assert datatype.signature(count=2) == stridepack.Datatype("contiguous(2, int8)").signature()
    packer = stridepack.Packer(datatype=datatype, memory=b"ab", count=2)
    packer.seek(position=1)
    assert packer.pack(fragment=1) == b"b"


def test_the_example_cuts_columns(rng: Rng, tmp_path: Path) -> None:
    tensors = {
        "matrix": rng.random((5, 6), "f4"),
        "uneven": rng.random((6, 5), "f4"),
        "bias": rng.random(6, "f4"),
        "ids": np.arange(6).reshape(1, 6),
    }
    safetensors.numpy.save_file(tensors, tmp_path / "model.safetensors")
    run_python(EXAMPLE, tmp_path, "--shards", 3, "--output", tmp_path / "out")
    for rank in range(3):
        shard = safetensors.numpy.load_file(tmp_path / "out" / f"shard-{rank}-of-3.safetensors")
        assert shard.keys() == tensors.keys()
        for name, whole in tensors.items():
            part = np.hsplit(whole, 3)[rank] if name == "matrix" else whole
            assert_same(shard[name], part if name == "ids" else part.astype(ml_dtypes.bfloat16))


@pytest.mark.skipif("STRIDEPACK_TEST_HUB" not in os.environ, reason="it downloads a model")
def test_a_real_checkpoint(tmp_path: Path) -> None:
    import torch
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    path = hf_hub_download(MODEL, "model.safetensors")
    expected = load_file(path)
    arrays, tensors = stridepack.load(path), stridepack.load(path, "torch")
    assert arrays.keys() == tensors.keys() == expected.keys()
    for name, tensor in expected.items():
        assert_same(arrays[name], tensor.numpy())
        assert_same(tensors[name].numpy(), tensor.numpy())

    run_python(EXAMPLE, "--shards", 4, "--output", tmp_path)
    for rank in range(4):
        shard = load_file(tmp_path / f"shard-{rank}-of-4.safetensors")
        for name, tensor in expected.items():
            if tensor.is_floating_point():
                tensor = (tensor.chunk(4, 1)[rank] if tensor.ndim == 2 else tensor).bfloat16()
            assert shard[name].dtype == tensor.dtype
            assert torch.equal(shard[name].view(torch.uint8), tensor.view(torch.uint8))
