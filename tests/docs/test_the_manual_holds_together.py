import re
import runpy
from functools import cache

import pytest

from tests.support.manual import DOCS

ROOT = DOCS.parent
PAGES = sorted(
    page
    for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md", "tests/**/*.md")
    for page in ROOT.glob(pattern)
)


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


@cache
def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each as a file and an anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page():
    listed = {target for target, _ in links(DOCS / "README.md")}
    assert set(DOCS.rglob("*.md")) - listed == {DOCS / "README.md"}


@pytest.mark.parametrize("page", ["fields.md", "flags.md"])
def test_the_generated_reference_is_current(page):
    write = runpy.run_path(str(DOCS / "write_reference.py"))["PAGES"][page]
    assert (DOCS / "reference" / page).read_text() == write(), "run `make docs`"
