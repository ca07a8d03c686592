"""A user's program, over the installed package."""

from importlib.resources import files

import numpy as np

import stridepack

matrix = np.arange(6, dtype=np.float32).reshape(2, 3)
stridepack.save("matrix.safetensors", {"transposed": matrix.T})
with stridepack.open("matrix.safetensors") as file:
    column = np.zeros(3, np.float16)
    file["transposed"][:, 1].read_into(column)
if column.tolist() != [3, 4, 5]:
    raise SystemExit(f"wrong column: {column}")
if not (files(stridepack) / "_core.pyi").is_file():
    raise SystemExit("the stub of the extension was not installed")
