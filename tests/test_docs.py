"""The manual is held against the product: its links, the names that it must list, and its example specs."""

import re
from pathlib import Path

import pytest

import qnetc
from qnetc import library
from qnetc.cli.commands import commands
from qnetc.core.formula.calls.everyday import EVERYDAY
from qnetc.core.formula.calls.special_calls import SPECIAL_CALLS
from qnetc.core.formula.functions import FUNCTIONS, SPELLED_OUT
from qnetc.readers import spec as reader
from qnetc.readers.tables.samples import TABLE_KEYS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# Rows that other functions are written in terms of.
INTERNAL = re.compile(
    r".*_derivative|power|faddeeva_re|hurwitz_zeta|lambertw_lower|besseli_scaled|signed_frac|ieee_remainder"
)


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def code_words(*pages):
    spans = [span for page in pages for span in re.findall(r"`([^`\n]+)`", prose(ROOT / "docs" / page))]
    return set(re.findall(r"--[\w-]+|\w+", " ".join(spans).lower()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        file = page.parent / path if path else page
        if "://" not in link and not (file.exists() and (not anchor or anchor in anchors(file))):
            broken.append(link)
    assert not broken


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", prose(PAGES[0]), re.MULTILINE)
    assert sorted(listed) == [page.name for page in PAGES[1:]]


def test_every_key_of_a_spec_is_documented():
    choices = [word for words in reader._CHOICES.values() for word in words]
    assert not {*reader._STORED_KEYS, *reader._PARENTS, *TABLE_KEYS, *choices} - code_words("spec.md", "tables.md")


def test_every_option_report_key_and_public_name_is_documented():
    options = [name for own in commands.commands.values() for p in own.params for name in p.opts if name[:2] == "--"]
    names = {*commands.commands, *options, *qnetc.Report("proved").to_json(), *map(str.lower, qnetc.__all__)}
    assert not names - {"--output"} - code_words("commands.md")  # the page writes -o


def test_every_function_is_documented_under_one_of_its_names():
    spellings = [[row.name, *row.aliases] for row in FUNCTIONS.values()] + [[name] for name in SPECIAL_CALLS]
    spellings += [[name for name in SPELLED_OUT if SPELLED_OUT[name] == text] for text in SPELLED_OUT.values()]
    spellings += [row.names.split() for rows in EVERYDAY.values() for row in rows]
    words = code_words("formulas.md")
    missing = [names[0] for names in spellings if not words & {name.rpartition(".")[2] for name in names}]
    assert not [name for name in missing if not INTERNAL.fullmatch(name)]


def test_every_built_in_piece_is_documented():
    assert not {name.removeprefix("scaled_") for name in library.NAMES} - code_words("library.md")


SPECS = [
    pytest.param(text, id=f"{page.stem}-{k}")
    for page in PAGES
    for k, (language, text) in enumerate(FENCED.findall(page.read_text("utf-8")))
    if language == "yaml" and page.name != "tutorial.md"  # which tests/interop/test_manual.py follows
]


@pytest.mark.parametrize("text", SPECS)
def test_every_example_spec_is_proved(text, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "spec.yaml").write_text(text, "utf-8")
    assert qnetc.build(tmp_path / "spec.yaml").report.verdict == "proved"
