"""Only x less one whole multiple of some constants is taken for a residue."""

from fractions import Fraction

import pytest
from oracles.sketch import Sketch

from qnetc.core.check import Graph
from qnetc.core.check.reduction import reduction_at
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.trace import Trace
from qnetc.core.targets.residues import Reduction


def turns(g, x="x", scale=0.125):
    return g.to_float(g.to_int(g.Add(g.Mul(x, [scale]), [0.5])))


def less(g, x, k, part):
    return g.Sub(x, g.Mul(k, [part]))


def found(residue):
    g = Sketch()
    trace = Trace(Graph.of(g.model(residue(g))), FORMATS["float32"], [(0, 1e3)])
    return reduction_at(trace.program, trace.outputs, trace.outputs[0])


def test_the_constants_are_read_in_order_and_with_their_signs():
    def residue(g):
        k = g.Sub(turns(g), [3.0])
        return g.Add(less(g, "x", k, 8.5), g.Mul(k, [0.5]))

    parts = Fraction(17, 2), Fraction(-1, 2)
    assert found(residue) == Reduction(Fraction(1, 8), Fraction(1, 2), Fraction(3), parts)


@pytest.mark.parametrize(
    "residue",
    [
        pytest.param(lambda g: less(g, less(g, "x", turns(g), 7.5), turns(g, scale=0.25), 0.5), id="two multiples"),
        pytest.param(lambda g: less(g, g.Mul("x", [1.5]), turns(g), 8.0), id="of another quantity"),
        pytest.param(lambda g: less(g, g.Neg("x"), turns(g), 8.0), id="of the negated input"),
        pytest.param(lambda g: less(g, "x", turns(g, g.Mul("x", "x")), 8.0), id="turns of another quantity"),
        pytest.param(lambda g: less(g, "x", g.Sub([3.0], g.Mul(turns(g), [0.5])), 8.0), id="half turns"),
        pytest.param(lambda g: less(g, "x", g.Ceil(g.Mul("x", [0.125])), 8.0), id="rounded up"),
        pytest.param(
            lambda g: less(g, "x", g.to_float(g.Neg(g.to_int(g.Mul("x", [0.125])))), 8.0), id="negated integer"
        ),
    ],
)
def test_anything_else_is_no_residue(residue):
    assert found(residue) is None


@pytest.mark.parametrize("offset", [0.5, 3.0])
def test_turns_that_are_subtracted_keep_their_sign(offset):
    """x - 8·(c - n) is x + 8·(n - c), and no other reading is right."""
    read = found(lambda g: less(g, "x", g.Sub([offset], turns(g)), 8.0))
    assert read in (None, Reduction(Fraction(1, 8), Fraction(1, 2), Fraction(offset), (Fraction(-8),)))
