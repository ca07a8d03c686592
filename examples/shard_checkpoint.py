#!/usr/bin/env python3
"""Cuts a safetensors checkpoint into tensor-parallel column shards in bfloat16.

The columns of each floating-point matrix, as it is stored, are divided among the shards. Other
tensors, and matrices whose columns do not divide evenly, go into every shard whole. Each shard
reads only its own slices.
"""

import argparse
from pathlib import Path

import stridepack


def find_checkpoint(source: str) -> Path:
    path = Path(source)
    if path.is_dir():
        return path / "model.safetensors"
    if path.exists() or path.suffix == ".safetensors":
        return path
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise SystemExit(
            f"{source} is no file; to fetch a model, install huggingface_hub"
        ) from None
    return Path(hf_hub_download(source, "model.safetensors"))


def write_shard(checkpoint: stridepack.TensorFile, rank: int, shards: int, path: Path) -> int:
    """Returns the number of tensors that were cut."""
    arrays, cut = {}, 0
    for name, tensor in checkpoint.items():
        floating = "float" in tensor.dtype.name
        if floating and tensor.ndim == 2 and tensor.shape[1] % shards == 0:
            width = tensor.shape[1] // shards
            tensor = tensor[:, rank * width : (rank + 1) * width]
            cut += 1
        arrays[name] = tensor.read("bfloat16" if floating else None)
    stridepack.save(path, arrays, checkpoint.metadata | {"shard": f"{rank} of {shards}"})
    return cut


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "checkpoint",
        nargs="?",
        default="sentence-transformers/all-MiniLM-L6-v2",
        help="a file, its directory, or a model on the Hugging Face hub (default: %(default)s)",
    )
    parser.add_argument("--shards", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--output", type=Path, default=Path("shards"), help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.shards < 1:
        parser.error("--shards must be positive")

    try:
        with stridepack.open(find_checkpoint(arguments.checkpoint)) as checkpoint:
            arguments.output.mkdir(parents=True, exist_ok=True)
            for rank in range(arguments.shards):
                path = arguments.output / f"shard-{rank}-of-{arguments.shards}.safetensors"
                cut = write_shard(checkpoint, rank, arguments.shards, path)
                print(f"{path}: {path.stat().st_size:,} bytes, {cut} of {len(checkpoint)} cut")
    except (OSError, ValueError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
