"""`cells` (Theorem 4): a partition of the domain, with a local polynomial in each cell."""

import math
from collections.abc import Iterator

from qnetc.core.targets import Target
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.blurred import summation_error
from qnetc.synthesis.fitting.adaptive import Cells, fit_cells
from qnetc.synthesis.fitting.grids import fit_grid
from qnetc.synthesis.fitting.local import LocalFitter
from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for, interval, sole_variable
from qnetc.synthesis.network import Locator


def objection(target: Target) -> str | None:
    return None if isinstance(target.enclosure, Atlas) else "it needs one variable, a radial function or samples"


def summary(cells: Cells) -> str:
    count = " x ".join(f"{len(partition):,}" for partition in cells.partitions)
    found = ", ".join(dict.fromkeys(_lookup(partition.locator) for partition in cells.partitions))
    return f"{count} cells of degree {_degree(cells)}, found by {found}"


def _degree(cells: Cells) -> int:
    return max(cells.coefficients.shape[1 : 1 + len(cells.partitions)]) - 1


def _lookup(locator: Locator) -> str:
    comparisons = locator.depth + len(locator.steps)
    parts = [f"{len(locator.ramps)} scalings" if len(locator.ramps) > 1 else "scaling"] * bool(locator.ramps)
    return (
        " and ".join(parts + [f"{comparisons} comparison{'s' * (comparisons > 1)}"] * bool(comparisons)) or "position"
    )


def _adaptive(target: Target, lowering: str) -> Iterator[Cells]:
    assert isinstance(target.enclosure, Atlas)
    allowances = [target.allowance] * len(target.spec.outputs)
    blur = summation_error(target.format, target.width) if target.is_radial else 0.0
    for share in (0.92, 0.6, 0.2) if lowering == "fast" else (0.7, 0.3):
        fitter = LocalFitter(target.enclosure, *interval(target), allowances, blur, share)
        if target.is_radial:
            fitter.end_exactly_at_zero()
        if cells := fit_cells(fitter, fewest_neurons=lowering == "layers"):
            yield cells


def _fits(target: Target, lowering: str) -> Iterator[Cells]:
    if not target.spec.grid:
        yield from _adaptive(target, lowering)
        return
    assert isinstance(target.enclosure, Atlas)
    own = fit_grid(target.enclosure, target.domain, target.allowance)
    first = [next(own)]
    if target.variables == 1:  # cells that ignore the knots may be found faster, or be fewer
        free = next(_adaptive(target, lowering), None)
        most = math.inf if lowering == "fast" and not target.spec.smoothness else len(first[0].partitions[0])
        first += [free] if free and len(free.partitions[0]) <= most else []
    yield from sorted(first, key=lambda cells: cells.cost if lowering == "fast" else cells.coefficients.size)
    yield from own


def candidates(target: Target, lowering: str) -> Iterator[Candidate]:
    for cells in _fits(target, lowering):
        net = builder_for(target)
        arguments = [sole_variable(net, target), *map(net.input, range(1, target.variables))]
        outputs, count = net.bank(arguments, cells.partitions, cells.coefficients), len(target.spec.outputs)
        network = net.finish(list(map(net.neuron, outputs[:count], outputs[count:])) if cells.has_gains else outputs)
        yield Candidate("cells", network, _degree(cells), (summary(cells) + " in s = r^2" * target.is_radial,))


METHOD = Method(objection, candidates)
