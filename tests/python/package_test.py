"""The package as a whole: its imports, its stubs, its manual and its example."""

import ast
import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import stridepack
from stridepack import _core

from support import ROOT, Rng, assert_same, run_python, samples

EXAMPLE = ROOT / "examples" / "shard_checkpoint.py"
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
STUBS = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text())


def test_neither_torch_nor_mpi4py_is_imported() -> None:
    program = "import sys, stridepack; stridepack.contiguous(b'x'); print(*sys.modules)"
    assert {"stridepack", "torch", "mpi4py"} & set(run_python("-c", program).split()) == {
        "stridepack"
    }


def test_the_version_is_the_project_s() -> None:
    assert f"  version: '{stridepack.__version__}'," in (ROOT / "meson.build").read_text()


def test_the_stubs_have_the_names_of_the_extension() -> None:
    classes = {node.name: node for node in STUBS.body if isinstance(node, ast.ClassDef)}

    def declared(scope: ast.Module | ast.ClassDef) -> set[tuple[str, bool]]:
        """Each name, and whether it is called."""
        names = set().union(*(declared(classes[base.id]) for base in getattr(scope, "bases", ())))
        for node in scope.body:
            if isinstance(node, ast.AnnAssign):
                names.add((node.target.id, False))
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                names.add((node.name, "property" not in map(ast.unparse, node.decorator_list)))
        return {entry for entry in names if not entry[0].startswith("_")}

    def defined(owner: object) -> set[tuple[str, bool]]:
        return {(name, callable(getattr(owner, name))) for name in dir(owner) if name[0] != "_"}

    assert declared(STUBS) == defined(_core)
    for name, scope in classes.items():
        assert name.startswith("_") or declared(scope) == defined(getattr(_core, name))


def test_the_stubs_have_the_parameters_of_the_extension() -> None:
    def counts(definition: ast.FunctionDef) -> int:
        return len(definition.args.posonlyargs + definition.args.args)

    bases = {"_LaidOut": _core.View, "_Convertor": _core.Packer}
    checked = 0
    for scope in [STUBS, *(node for node in STUBS.body if isinstance(node, ast.ClassDef))]:
        owner = _core if scope is STUBS else bases.get(scope.name) or getattr(_core, scope.name)
        for node in scope.body:
            bound = getattr(owner, node.name, None) if isinstance(node, ast.FunctionDef) else None
            for signature, *_ in getattr(bound, "__nb_signature__", ()):
                # A backslash and a number stand for a default value.
                actual = ast.parse(signature.replace("\\", "") + ": ...").body[0]
                assert counts(actual) == counts(node), signature
                checked += 1
    assert checked > 30


def test_the_samples_of_the_manual(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    exec(samples(), {})


def test_the_sample_of_the_readme(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    names = {}
    exec((ROOT / "README.md").read_text().split("```python\n")[1].split("```")[0], names)
    assert_same(names["shard"], np.ones((1024, 768), np.float16))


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
