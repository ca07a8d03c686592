import os
import zlib

import numpy as np
import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--gtest_output", help="xml:FILE, as Meson asks for a report of each case")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if report := config.getoption("gtest_output"):
        config.option.xmlpath = report.removeprefix("xml:")


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> np.random.Generator:
    """Seeded by the name of the test, and by STRIDEPACK_TEST_SEED."""
    seed = int(os.environ.get("STRIDEPACK_TEST_SEED", "0"))
    return np.random.default_rng([seed, zlib.crc32(request.node.name.encode())])
