"""The manual agrees with the program, and its links lead somewhere."""

import re

from lab import NOTE_CODES
from toolchain import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


def test_each_note_is_explained():
    rows = re.findall(r"^\| `([a-z-]+)` \|", (ROOT / "docs/reference/notes.md").read_text(), re.M)
    assert len(rows) > 30 and set(rows) == NOTE_CODES


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links():
    linked = set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                path,
                anchor,
            )
            linked.add(target)
    assert linked >= set(PAGES[1:])


def test_paths_of_the_source():
    named = {
        path
        for page in PAGES
        for path in re.findall(r"`((?:user|bpf|tests|scripts)/[\w./-]+)", page.read_text())
    }
    assert (
        named
        and [path for path in named if "NAME" not in path and not (ROOT / path).exists()] == []
    )
