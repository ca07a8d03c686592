"""The manual's links and its Python. tests/install follows the pages that have commands too."""

import re
from pathlib import Path

import pytest

from support import ROOT, run_samples

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("third_party/*.md")])


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each relative link."""
    found = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def test_links_resolve() -> None:
    broken = [
        f"{page.name}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page() -> None:
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in ROOT.glob("docs/*.md")} - listed == set()


def test_the_c_declarations_are_those_of_the_header() -> None:
    def code(text: str) -> str:
        return re.sub(r"//.*|\s|STRIDEPACK_API", "", text)

    page = (ROOT / "docs/c-api.md").read_text("utf-8")
    blocks = re.findall(r"^```c\n((?:typedef|stridepack_status) .*?)^```$", page, re.M | re.S)
    header = code((ROOT / "include/stridepack/mpi.h").read_text("utf-8"))
    assert len(blocks) == 3
    assert [part for part in code("".join(blocks)).split(";") if part not in header] == []


@pytest.mark.parametrize(
    "page", ["python", "python-datatypes", "reading", "saving", "file-formats"]
)
def test_the_samples(page: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    run_samples(page, without="import torch|mpi4py")
