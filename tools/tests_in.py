#!/usr/bin/env python3
"""Reads `meson introspect --tests`, and names the tests that run something from tests/FOLDER."""

import json
import sys
from collections import defaultdict
from pathlib import Path

names: dict[str, list[str]] = defaultdict(list)
for test in json.load(sys.stdin):
    words = [Path(word.removeprefix(str(Path.cwd()))).parts for word in test["cmd"]]
    for folder in {parts[parts.index("tests") + 1] for parts in words if "tests" in parts[:-1]}:
        names[folder].append(test["name"])
if sys.argv[1] not in names:
    sys.exit(f"tests/{sys.argv[1]} has no tests. Choose from: {' '.join(sorted(names))}")
print("\n".join(names[sys.argv[1]]))
