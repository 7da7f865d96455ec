"""The quick part of the trials of ties, limits, jumps and ends, and the checks that keep their oracles honest."""

import random
from fractions import Fraction

import pytest
from mpmath import mp
from oracles import cases, trees
from oracles.asymptotes import Asymptote
from oracles.delicate import BrokenLine
from oracles.formulas import call, tree
from soak import delicate

X, BOUND = ("variable", 0), ("variable", 1)
SINC = tree("/", call("sin", X), X)


@pytest.mark.parametrize(
    ("kind", "seed", "outcome"),
    [
        ("tied_slope", 0, "agreed"), ("tied_slope", 2, "agreed"), ("tied_slope", 10, "agreed"),
        ("step_by_limit", 2, "agreed"), ("step_by_limit", 14, "agreed"),
        ("touching", 1, "agreed"), ("touching", 3, "refused"), ("touching", 10, "refused"),
        ("solution_at_jump", 13, "refused"), ("solution_at_jump", 32, "refused"),
        *[("ieee_limit", seed, "agreed") for seed in (11, 13, 26, 29, 46)],
    ],
)  # fmt: skip
def test_seeded_trials(kind, seed, outcome):
    assert delicate.KINDS[kind](seed) == outcome


@pytest.mark.parametrize(("kind", "seed"), [("touching", 40), ("solution_at_end", 3)])
def test_a_hole_between_samples_is_not_proved(kind, seed):
    assert delicate.KINDS[kind](seed) in ("measured", "refused")


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (tree("+", tree("^", ("everyday", "sign sgn", X), 2), SINC), 1),
        (("everyday", "floor", SINC), 1),
        (tree("+", tree("solve", tree("-", tree("if", tree("<", BOUND, 1), BOUND, 1), X), -1, 2), SINC), 1),
    ],
)
def test_the_oracle_takes_the_limit_of_the_smallest_part(formula, expected):
    with mp.workprec(256):
        assert trees.meaning(formula, [mp.zero], [(-0.5, 0.5)]) == [expected]


def test_the_oracle_keeps_a_tiny_input_in_a_sum():
    assert all(0 < 1 - y < 1e-270 for y in cases.meaning("1 - u", "1 - sin(u)")([Fraction(3, 10**274)]))


@pytest.mark.parametrize(
    ("form", "expected"),
    [("u/(1 + c*u)", 250), ("u**3*exp(-c*u)", 0), ("k - c*log(u)", -mp.inf), ("mish(c*u)/u", 0.004)],
)
def test_the_oracle_finds_a_slow_limit(form, expected):
    asymptote = Asymptote(form, "log(x)", 3, "inf", "inf", {"c": "0.004", "k": "7"})
    assert float(asymptote.value(mp.inf)) == pytest.approx(float(expected))


def test_the_oracle_finds_both_solutions_beside_a_fall():
    lines = (BrokenLine(random.Random(seed)) for seed in range(100))
    line = next(line for line in lines if len(line.jumps) == 1 and 0 < line.jumps[0][0] - line.jumps[0][1] < 1e-11)
    solutions = line.solutions(sum(line.jumps[0]) / 2)
    assert min(solutions) < line.lines[0][1] < max(solutions)
