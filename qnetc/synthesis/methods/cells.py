"""`cells` (Theorem 4): a partition of the domain, with a local polynomial in each cell."""

import math
from collections.abc import Iterator

from qnetc.core.targets import Target
from qnetc.core.targets.rounded_radial import summation_error
from qnetc.synthesis.fitting.adaptive import fit_cells
from qnetc.synthesis.fitting.end_pieces import with_end_pieces
from qnetc.synthesis.fitting.grids import fit_grid
from qnetc.synthesis.fitting.local import LocalFitter
from qnetc.synthesis.fitting.stored import Cells
from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for, interval, sole_variable
from qnetc.synthesis.network import Costs, Locator


def objection(target: Target) -> str | None:
    return None if target.has_atlas else "it needs one variable, a radial function or samples"


def summary(cells: Cells) -> str:
    count = " x ".join(f"{len(partition):,}" for partition in cells.partitions)
    found = ", ".join(dict.fromkeys(_lookup(partition.locator) for partition in cells.partitions))
    return f"{count} cells of degree {_degree(cells)}{', mirrored about 0' * bool(cells.mirror)}, found by {found}"


def _degree(cells: Cells) -> int:
    return max(cells.coefficients.shape[1 : 1 + len(cells.partitions)]) - 1


def _lookup(locator: Locator) -> str:
    comparisons = locator.depth + len(locator.steps)
    parts = [f"{len(locator.ramps)} scalings" if len(locator.ramps) > 1 else "scaling"] * bool(locator.ramps)
    return (
        " and ".join(parts + [f"{comparisons} comparison{'s' * (comparisons > 1)}"] * bool(comparisons)) or "position"
    )


def _adaptive(target: Target, costs: Costs, ceiling: float = math.inf) -> Iterator[Cells]:
    allowances = [target.allowance] * len(target.spec.outputs)
    blur = summation_error(target.format, target.width) if target.is_radial else 0.0
    for share in (0.7, 0.3) if costs.is_layered else (0.92, 0.6) if costs.fallback else (0.92, 0.6, 0.2):
        fitter = LocalFitter(target.atlas, *interval(target), allowances, blur, share)
        fitter.is_continued = target.spec.outside == "extrapolate"
        if target.is_radial and not fitter.is_continued:
            fitter.end_exactly_at_zero()
        if cells := fit_cells(fitter, costs, ceiling):
            yield cells
        elif costs.fallback:  # a smaller share would only cost more
            return


def _fits(target: Target, costs: Costs) -> Iterator[Cells]:
    if not target.spec.grid:
        yield from _adaptive(target, costs)
        return
    is_continued = target.spec.outside == "extrapolate"
    keeps_pieces = is_continued and not target.spec.smoothness  # a class of functions has no pieces of its own
    own = fit_grid(target.atlas, target.domain, target.allowance, costs, is_continued, keeps_pieces)
    first = [next(own)]
    if target.variables == 1:  # cells that ignore the knots may be found faster, or be fewer
        free = next(_adaptive(target, costs, first[0].cost), None)
        free = with_end_pieces(free, first[0], target.format, costs) if free and keeps_pieces else free
        most = math.inf if not (costs.is_layered or target.spec.smoothness) else len(first[0].partitions[0])
        first += [free] if free and len(free.partitions[0]) <= most else []
    yield from sorted(first, key=lambda cells: cells.coefficients.size if costs.is_layered else cells.cost)
    yield from own


def candidates(target: Target, costs: Costs) -> Iterator[Candidate]:
    for cells in (cells for own in costs.chain() for cells in _fits(target, own)):
        net = builder_for(target)
        arguments = [sole_variable(net, target), *map(net.input, range(1, target.variables))]
        outputs, count = (
            net.bank(arguments, cells.partitions, cells.coefficients, cells.mirror),
            len(target.spec.outputs),
        )
        network = net.finish(list(map(net.neuron, outputs[:count], outputs[count:])) if cells.has_gains else outputs)
        yield Candidate("cells", network, _degree(cells), (summary(cells) + " in s = r^2" * target.is_radial,))


METHOD = Method(objection, candidates)
