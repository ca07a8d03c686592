import os
import sys
import zlib
from pathlib import Path

import pytest

# The tools are installed without bytecode. Unless it is kept, every process compiles them again.
sys.dont_write_bytecode = False


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--gtest_output", help="xml:FILE, as Meson asks for a report of each case")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if report := config.getoption("gtest_output"):
        config.option.xmlpath = report.removeprefix("xml:")


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "m.safetensors"


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> object:
    """A NumPy generator, seeded by the name of the test and by STRIDEPACK_TEST_SEED."""
    import numpy as np  # Only now, so that its bytecode is kept too.

    seed = int(os.environ.get("STRIDEPACK_TEST_SEED", "0"))
    return np.random.default_rng([seed, zlib.crc32(request.node.name.encode())])
