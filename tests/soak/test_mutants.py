"""A mutant is a piece of source text, so it stops testing anything once that text is rewritten or moved."""

import ast
from pathlib import Path

from soak.mutants import MUTANTS, UNKILLABLE

ROOT = Path(__file__).parents[2]


def source_of(file):
    path = ROOT / "qnetc" / file
    return path.read_text() if path.exists() else ""


def test_each_mutant_matches_the_source_exactly_once():
    quoted = [(file, old) for file, _, old, _ in MUTANTS] + [(file, old) for file, old, _ in UNKILLABLE]
    assert [(file, old) for file, old in quoted if source_of(file).count(old) != 1] == []


def test_each_mutant_is_python_and_names_tests_that_exist():
    for file, tests, old, new in MUTANTS:
        ast.parse(source_of(file).replace(old, new))
        assert (ROOT / "tests" / f"{tests.split()[0]}.py").exists(), tests
