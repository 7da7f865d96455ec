"""`shallow` (Theorem 1, Lemma 2): a radial function in one hidden layer, as a + Σ α·σ(β|x|² - γ).

Every unit falls with |x|, so far from the origin all are off and the network is constant.
"""

from collections.abc import Iterator

from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for, interval
from qnetc.synthesis.network import Linear, Machine
from qnetc.synthesis.theorems.fitted import weighted_sum, with_margins
from qnetc.synthesis.theorems.fitting.families import Sigmoids
from qnetc.synthesis.theorems.fitting.polyline import Polyline, fit_polyline
from qnetc.synthesis.theorems.fitting.pursuit import pursue
from qnetc.synthesis.theorems.fitting.survey import Survey, jumps_of
from qnetc.targets import Target

MOST_KNOTS, MOST_SIGMOIDS = 4000, 400
SHARES = (0.97, 0.85, 0.6, 0.3)


def objection(target: Target) -> str | None:
    return None if target.is_radial else "it needs a radial target"


def polylines(target: Target, survey: Survey, most: int) -> list[Polyline]:
    """Each output as a piecewise linear function of s = |x|²."""
    jumps, heights = jumps_of(target)
    return [fit_polyline(own, jumps, height, most) for own, height in zip(survey.outputs(), heights, strict=True)]


def knot_notes(target: Target, lines: list[Polyline]) -> tuple[str, ...]:
    return tuple(
        f"{y}: piecewise linear in r^2 with {len(line.knots):,} knots, "
        f"and {line.level:.6g} from r = {line.knots.max(initial=0) ** 0.5:.6g} on"
        for y, line in zip(target.spec.outputs, lines, strict=True)
    )


def _rectified(target: Target, survey: Survey) -> Candidate:
    net, lines, outputs = builder_for(target), polylines(target, survey, MOST_KNOTS), []
    for line in lines:
        units = [net.neuron(Linear((), knot), norm=-1.0, activation="relu") for knot in line.knots]
        outputs.append(weighted_sum(line.weights, units, line.level))
    return Candidate("shallow", net.finish(outputs), None, knot_notes(target, lines))


def _sigmoidal(target: Target, survey: Survey) -> Candidate:
    net, (low, high), outputs, notes = builder_for(target), interval(target), [], []
    for y, own in zip(target.spec.outputs, survey.outputs(), strict=True):
        found = pursue(own, Sigmoids(), MOST_SIGMOIDS)
        centres, widths = low + (found.atoms[:, 0] + 1) * (high - low) / 2, found.atoms[:, 1] * (high - low) / 2
        units = [
            net.neuron(Linear((), centre / width), norm=-1 / width, activation="sigmoid")
            for centre, width in zip(centres, widths, strict=True)
        ]
        outputs.append(weighted_sum(found.weights, units, found.level))
        notes.append(f"{y}: {len(units)} sigmoids of r^2")
    return Candidate("shallow", net.finish(outputs), None, tuple(notes))


def candidates(target: Target, machine: Machine) -> Iterator[Candidate]:
    build = _sigmoidal if target.spec.activation == "sigmoid" else _rectified
    return with_margins(target, "shallow", lambda survey: [build(target, survey)], SHARES, modest=1e-3)


METHOD = Method(objection, candidates, has_sigmoid=True)
