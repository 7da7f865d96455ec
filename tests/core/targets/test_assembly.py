"""The core takes no atlas on trust: a guide that leaves something out is caught."""

from dataclasses import replace

import pytest

from qnetc.core.targets.atlas import BadProposalError
from qnetc.readers import read_spec
from qnetc.targets import Target
from qnetc.targets.guide import Proposals

CURVE = {"function": "sin(9*x)*exp(x)", "domain": {"x": [0, 3]}, "tolerance": 1e-5}
PLANE = {"function": "solve(y^3 + a*y == x, y, -3, 3)", "domain": {"x": [-4, 4], "a": [1, 2]}, "tolerance": 1e-5}


def enclose(spec, **jobs):
    ((job, change),) = jobs.items()
    honest = getattr(Proposals, job)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Proposals, job, lambda _, *args: change(honest(*args)))
        return Target(read_spec(spec)).enclosure


def cells_of(spec):
    found = []
    enclose(spec, cells_of_target=lambda cells: found.extend(cells) or cells)
    return found


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda cells: cells[1:], id="the first is missing"),
        pytest.param(lambda cells: cells[:-1], id="the last is missing"),
        pytest.param(lambda cells: cells[:1] + cells[2:], id="one between is missing"),
        pytest.param(lambda cells: cells[::-1], id="reversed"),
        pytest.param(
            lambda cells: [*cells[:2], replace(cells[1], low=cells[1].high, high=cells[1].low), *cells[1:]],
            id="one runs backwards",
        ),
    ],
)
def test_cells_in_one_variable_must_cover_the_domain(change):
    assert len(cells_of(CURVE)) > 2
    with pytest.raises(BadProposalError):
        enclose(CURVE, cells_of_target=change)


def test_cells_of_another_formula_are_refused():
    others = cells_of({**CURVE, "function": "cos(x)"})
    with pytest.raises(BadProposalError):
        enclose(CURVE, cells_of_target=lambda _: others)


@pytest.mark.parametrize("dropped", [0, 1, -1])
def test_boxes_in_two_inputs_must_cover_the_domain(dropped):
    def without_one(leaves):
        single = [own[[k]] for own in leaves for k in range(len(own.boxes))]
        assert len(single) > 2
        del single[dropped]
        return single

    with pytest.raises(BadProposalError):
        enclose(PLANE, leaves=without_one)
