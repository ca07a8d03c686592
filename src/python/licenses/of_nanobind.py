"""Prints the licence of nanobind, and that of the hash map inside it."""

from importlib.metadata import distribution

nanobind = distribution("nanobind")
print(nanobind.read_text("licenses/LICENSE") or "See https://github.com/wjakob/nanobind.")
header = nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h").read_text()
print("robin-map:", header[: header.index("*/") + 2], sep="\n")
