"""Links in the Markdown files, in the checkout and in an installed tree."""

import os
import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from support.processes import SOURCE_DIR

FENCED = re.compile(r"^ *(`{3,}|~{3,}).*?^ *\1 *$", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`[^`]*`")
HEADING = re.compile(r"^#{1,6} +(.+)$", re.MULTILINE)
INLINE_LINK = re.compile(r"\]\(\s*<?([^\s)>]+)")
LINK_DEFINITION = re.compile(r"^ {0,3}\[[^\]]+\]: *<?([^\s>]+)", re.MULTILINE)


def pages(root: Path) -> list[Path]:
    """Every Markdown file, but for those in hidden folders and in build trees."""
    found = []
    for folder, subfolders, names in os.walk(root):
        if {"CMakeCache.txt", "CACHEDIR.TAG"} & set(names):
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if name.endswith(".md")]
    return sorted(found)


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """Named as GitHub names them: a repeated heading gets -1, -2 and so on."""
    headings = HEADING.findall(prose(page))
    counts = Counter(re.sub(r"[^\w -]", "", h.strip().lower()).replace(" ", "-") for h in headings)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def links(page: Path) -> list[tuple[str, Path, str]]:
    """Each relative link as it is written, with the path and the anchor that it leads to."""
    text = CODE_SPAN.sub("", prose(page))
    found = []
    for link in INLINE_LINK.findall(text) + LINK_DEFINITION.findall(text):
        parts = urlsplit(link)
        if not parts.scheme and not parts.netloc:
            target = page.parent / unquote(parts.path) if parts.path else page
            found.append((link, target.resolve(), unquote(parts.fragment)))
    return found


def broken_links(root: Path) -> list[str]:
    problems = []
    for page in pages(root):
        for link, target, anchor in links(page):
            if not target.is_relative_to(root.resolve()):
                problem = "leaves the tree"
            elif not target.exists():
                problem = "has no file"
            elif anchor and (target.suffix != ".md" or anchor not in anchors(target)):
                problem = "has no heading"
            else:
                continue
            problems.append(f"{page.relative_to(root)}: {link} {problem}")
    return problems


def unlisted_pages(root: Path) -> list[str]:
    listed = {target for _, target, _ in links(root / "README.md")}
    return [page.name for page in pages(root / "docs") if page.resolve() not in listed]


@pytest.fixture(params=["checkout", "installed"])
def root(request):
    if request.param == "checkout":
        return SOURCE_DIR
    return request.getfixturevalue("installed") / "share/doc/ackline"


def test_every_relative_link_leads_to_a_file_and_a_heading(root):
    assert {root / "README.md", root / "docs/orders.md"} <= set(pages(root))
    assert broken_links(root) == []


def test_the_readme_lists_every_page(root):
    assert unlisted_pages(root) == []


def test_the_checks_find_each_kind_of_fault_and_nothing_else(tmp_path):
    root = tmp_path / "tree"
    (root / "docs").mkdir(parents=True)
    (tmp_path / "outside.md").write_text("# Outside\n")
    (root / "docs/unlisted.md").write_text("# Unlisted\n\n[a](#unlisted) [b](#elsewhere)\n")
    (root / "docs/page.md").write_text(
        "# Twice\n\n## Twice\n\n## 2. The `a.b_c` key\n\n```sh\n# comment\n```\n"
    )
    (root / "README.md").write_text(
        "[sound](docs/page.md#twice-1) [`sound`](docs/page.md#2-the-ab_c-key) [sound](docs)\n"
        "[not ours](https://example.com/a#b) `[code](gone.md)`\n\n"
        "```\n[code](gone.md)\n```\n\n"
        "[over two\nlines](docs/gone.md) ![image](gone.svg) [up](../outside.md)\n"
        "[code](docs/page.md#comment) [third](docs/page.md#twice-2) [folder](docs#twice)\n\n"
        "[defined]: docs/lost.md\n"
    )
    assert broken_links(root) == [
        "README.md: docs/gone.md has no file",
        "README.md: gone.svg has no file",
        "README.md: ../outside.md leaves the tree",
        "README.md: docs/page.md#comment has no heading",
        "README.md: docs/page.md#twice-2 has no heading",
        "README.md: docs#twice has no heading",
        "README.md: docs/lost.md has no file",
        "docs/unlisted.md: #elsewhere has no heading",
    ]
    assert unlisted_pages(root) == ["unlisted.md"]
