"""Whatever a search does, the settled boxes cover the domain with their own bounds, or there is no result."""

import itertools
import pickle
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pytest
from oracles import cases, judge
from oracles.sketch import Sketch

from qnetc.core.check import Graph, Hint, OutOfReachError, prove_with
from qnetc.core.check.cover import Bounds, Cover
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets import Allowance
from qnetc.search import BranchAndBound

SINGLE, NONE = FORMATS["float32"], np.empty(0, int)


@dataclass
class Peak:
    """The error is 2 at one point, and 1 elsewhere."""

    domain: Boxes
    over_reals: bool = False
    peak: float | np.ndarray = 1.0

    def bound(self, boxes, mean):
        error = 1.0 + ((boxes.low <= self.peak) & (self.peak <= boxes.high)).all(axis=0)[None]
        return Bounds(error, np.ones_like(error), error.copy())


def box(low, high, variables=1):
    return Boxes(*(np.full((variables, 1), end, np.float32) for end in (low, high)), SINGLE)


def quarters():
    """With the peak in the first."""
    cover = Cover(Peak(box(1, 2)))
    cover.start([[1.25, 1.5, 1.75]])
    cover.take(4)
    return cover


def finish(cover):
    cover.take(cover.waiting)
    if len(cover.open):
        cover.bound(NONE, 64)
    cover.settle()
    return cover.result()


def play_at_random(cover, values, rng):
    """Moves in any order, with arguments that are often wrong."""
    variables, bounded = len(cover.problem.domain.low), 0
    cover.start([rng.choice(values, 4) for _ in range(variables)])
    for move in rng.choice(5, 40, p=[0.15, 0.45, 0.15, 0.15, 0.1]):
        count = len(cover.open)
        with suppress(OutOfReachError):
            if move == 0:
                cover.take(int(rng.integers(-1, 3)))
            elif move == 1:
                which = np.arange(count) == rng.integers(count + 1)
                cover.split(which, rng.integers(-1, variables + 1, which.sum()), rng.choice(values, which.sum()))
            elif move == 2:
                cover.bound(np.arange(count)[::2], int(rng.integers(4)))
                bounded += count
            elif move == 3:
                cover.reopen(which := rng.random(bounded) < 0.7)
                bounded -= which.sum()
            else:
                cover.settle()
                bounded = 0
    return finish(cover)


@pytest.mark.parametrize(("first", "variables"), [(-4, 1), (-4, 2), (int(SINGLE.ordinal(1)) - 4, 2)])
def test_every_float_ends_in_exactly_one_box(first, variables):
    """The floats around 0 and around a power of two."""
    floats, rng = SINGLE.from_ordinal(np.arange(first - 1, first + 10)), np.random.default_rng(0)
    points = np.array(list(itertools.product(floats, repeat=variables))).T[:, :, None]
    inside = ((floats[1] <= points) & (points <= floats[-2])).all(axis=0)[:, 0]
    for _ in range(40):
        problem = Peak(box(floats[1], floats[-2], variables), peak=rng.choice(floats[1:-1], (variables, 1)))
        result = play_at_random(Cover(problem, keep=True), [*floats, -0.0, np.nan, np.inf], rng)
        holders = 0
        for boxes, errors in result.settled:
            holders += ((boxes.low[:, None] <= points) & (points <= boxes.high[:, None])).all(axis=0).sum(axis=1)
            assert (boxes.low <= boxes.high).all() and np.array_equal(errors, problem.bound(boxes, False).error)
        assert np.array_equal(holders, inside) and result.bound == 2 and result.ratio >= 2


def test_boxes_of_reals_leave_no_gap_between_floats():
    rng = np.random.default_rng(0)
    for _ in range(30):
        result = play_at_random(Cover(Peak(box(0, 1), True), keep=True), np.linspace(-0.1, 1.1, 25), rng)
        low, high = np.array(sorted(ends for b, _ in result.settled for ends in zip(*b.low, *b.high, strict=True))).T
        assert [*low, 1] == [0, *high]


@pytest.mark.parametrize(("over_reals", "variables"), [(False, 1), (False, 2), (True, 1)])
def test_the_shares_of_a_mean_add_up_to_one(over_reals, variables):
    rng = np.random.default_rng(0)
    for _ in range(20):
        cover = Cover(Peak(box(0, 1, variables), over_reals, peak=9), mean_tolerance=0.5)
        result = play_at_random(cover, np.linspace(-0.1, 1.1, 25), rng)
        assert 1 <= result.bound < 1.0001 and result.ratio >= 2


@pytest.mark.parametrize("moves", range(3))
def test_a_box_that_is_not_settled_leaves_no_result(moves):
    cover = Cover(Peak(box(1, 2)))
    for move in (lambda: cover.take(1), lambda: cover.bound(NONE, 1))[:moves]:
        move()
    with pytest.raises(OutOfReachError, match="unsettled"):
        cover.result()


@pytest.mark.parametrize(
    ("axis", "at"),
    [([0], [SINGLE.before(1)]), ([0], [2]), ([0], [2 - 1e-12]), ([0], [np.nan]), ([2], [1.5]), ([[0], [1]], [1.5])],
    ids=["below", "at the end", "rounded to the end", "NaN", "no such variable", "two variables at once"],
)
def test_a_bad_split_is_refused(axis, at):
    cover = Cover(Peak(box(1, 2, 2)))
    cover.take(1)
    with pytest.raises(OutOfReachError, match="the search"):
        cover.split([True], axis, at)


def test_writing_to_what_the_search_is_shown_changes_nothing():
    cover = quarters()
    cover.open.low[0, 0] = SINGLE.after(1)
    cover.bound(NONE, 4).error[:] = 0
    assert finish(cover).bound == 2


def lowered(sealed):
    bounds = pickle.loads(sealed[0])
    return pickle.dumps(replace(bounds, error=bounds.error / 2)), sealed[1]


@pytest.mark.parametrize(
    "spoil", [lambda r: r[:-1], lambda r: r[::-1], lambda r: r[-1:] * 4, lambda r: r + r, lambda r: map(lowered, r)]
)
def test_bounds_that_the_workers_lose_swap_or_alter_are_refused(spoil):
    with pytest.raises(OutOfReachError, match="the search"):
        quarters().bound(NONE, 1, lambda work, tasks: spoil([work(task) for task in tasks]))


def test_bounds_from_an_earlier_round_are_refused():
    earlier = []
    quarters().bound(NONE, 1, lambda work, tasks: earlier.extend(map(work, tasks)) or earlier)
    with pytest.raises(OutOfReachError, match="not those of its boxes"):
        quarters().bound(NONE, 1, lambda work, tasks: earlier)


class Dropping(BranchAndBound):
    """Leaves out the last two floats of every problem in one variable."""

    def settle(self, cover):
        if len(cover.problem.domain.low) > 1:
            return super().settle(cover)
        cover.start([[cover.problem.domain.format.before(cover.problem.domain.high[0, 0])]])
        cover.take(1)
        cover.bound(NONE, 1)
        return cover.settle()


class Hasty:
    """Settles the domain as one box, whatever cuts the graph and the target need."""

    def cuts(self, program, roots, domain):
        return [np.array([np.nan, 1e9])] * len(domain.low)

    def settle(self, cover):
        finish(cover)


def faulty(kind):
    """A graph whose error is over 1.7, with its target and hints."""
    g, hints = Sketch("float32", 1 if kind in ("max", "l1") else 2), ()
    if kind == "stage":
        inner = g.Add(g.Mul(g.column(0), g.column(1)), [2.0**-60])
        y, spec = g.Add(inner, [3.0]), cases.formula_case(["exp(u*v)"], [[0, 0.5], [0, 0.5]], "float32").spec
        hints = [Hint("", (inner, 0), ((y, 0),), (Allowance(1e-3),))]
    elif kind.startswith("radial"):
        y = g.Add(g.ReduceSumSquare("x", axes=[1]), [2.0])
        spec = {"radial": "r**2", "dimension": 2, "domain": {"r": [0, 1]}, "norm": kind.split()[1]}
    else:
        y = g.Where(g.Equal("x", 0.7) if kind == "max" else g.Less(0.2, "x"), 5, "x")
        spec = cases.formula_case(["abs(u)"], [[-1, 1]], "float32", norm=kind).spec
    target = judge.target_of(cases.Case(spec | {"tolerance": 1e-3}, None))
    return Graph.of(g.model(y)), target, judge.for_stages(hints, target)


@pytest.mark.parametrize("kind", ["max", "l1", "radial max", "radial l1", "stage"])
def test_a_wrong_search_gives_no_proof_or_a_true_bound(kind):
    dropped = prove_with(Dropping(), *faulty(kind))
    assert dropped.bound == np.inf and "unsettled" in dropped.obstacle
    assert prove_with(Hasty(), *faulty(kind)).bound >= 1.7
    assert 1.7 <= prove_with(BranchAndBound(), *faulty(kind)).bound < 5
