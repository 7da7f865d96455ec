"""A stage's digest tells it from every other stage, and does not depend on how a sum is ordered."""

from qnetc.core.formula.decomposition import decompose
from qnetc.core.formula.digests import digests_of
from qnetc.core.formula.resolve import Scope
from qnetc.readers import read_spec


def normal_form(formula):
    spec = read_spec({"function": formula, "domain": {"x": [1, 2], "y": [1, 2]}})
    return Scope.of(spec.inputs, spec.let, spec.formulas).value(spec.formulas[0])


def test_formulas_that_differ_have_other_digests():
    formulas = [
        *("x", "y", "x + y", "x*y", "2*x", "3*x", "sin(x)", "cos(x)", "besselj(0, x)", "besselj(1, x)"),
        *("where(x < y, x, y)", "where(x < y, y, x)", "gammainc(pi, x)", "gammainc(sqrt(2), x)"),
        *(f"solve({equation} == x, u, -9, {end})" for equation in ("u^3 + u", "u^5 + u") for end in (8, 9)),
    ]
    assert len(set(digests_of(list(map(normal_form, formulas))))) == len(formulas)


def test_the_order_of_terms_and_factors_does_not_count():
    x, y, *both = map(normal_form, ["x", "y", "x + y", "x*y"])
    assert digests_of(both, {x: "a", y: "b"}) == digests_of(both, {x: "b", y: "a"})


def test_a_stage_is_named_by_what_it_computes_of_the_inputs():
    def digests(formula):
        return set(decompose([normal_form(formula)], ["x", "y"]).digests)

    inner = "exp(sin(x*y)*y)"
    assert len(digests("sin(x*y) + sin(x + y)")) == 2
    assert digests(inner) < digests(f"cos(x + y)*tanh(x) + {inner}") & digests(f"{inner} + cos(x + y)*tanh(x)")
    assert not digests(inner) & digests("exp(cos(x*y)*y)")
