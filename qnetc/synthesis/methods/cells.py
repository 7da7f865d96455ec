"""`cells` (Theorem 4): a partition of the domain, with a local polynomial in each cell."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.periodic import Periodic
from qnetc.core.targets.rounded_radial import summation_error
from qnetc.errors import InputError
from qnetc.synthesis.fitting.lattice import fit_lattice
from qnetc.synthesis.fitting.local import LocalFitter
from qnetc.synthesis.fitting.planner import fit_cells
from qnetc.synthesis.fitting.stored import Cells
from qnetc.synthesis.fitting.usual import fit_usual
from qnetc.synthesis.fitting.wide import fit_wide
from qnetc.synthesis.methods.candidate import Candidate, Method, builder_for, interval, sole_variable
from qnetc.synthesis.methods.reduced import reduction_for
from qnetc.synthesis.methods.table_fits import table_fits
from qnetc.synthesis.network import Bank, Linear, Locator, Machine, Network, NetworkBuilder
from qnetc.targets import Target
from qnetc.targets.univariate.fineness import spendable

_FEW_PIECES = 24  # of an atlas: so plain a target needs no logarithm, tail or gain
_FEW, _MANY = 64, 1000  # periods


def objection(target: Target) -> str | None:
    return None if target.has_atlas else "it needs one variable, a radial function or samples"


def summary(cells: Cells) -> str:
    count = " x ".join(f"{len(partition):,}" for partition in cells.partitions)
    found = ", ".join(dict.fromkeys(_locator_name(partition.locator) for partition in cells.partitions))
    text = f"{count} cells of degree {_degree(cells)}{', mirrored about 0' * bool(cells.mirror)}, found by {found}"
    if cells.usual:
        (own,), degree = cells.usual.partitions, _degree(cells.usual)
        text += f"; from {own.starts[0]:.3g} to {own.high:.3g}, {len(own):,} of degree {degree}, found by their bits"
    return text


def _degree(cells: Cells) -> int:
    return max(cells.coefficients.shape[1 : 1 + len(cells.partitions)]) - 1


def _locator_name(locator: Locator) -> str:
    comparisons = locator.depth + len(locator.steps)
    logs = sum(ramp.logarithmic for ramp in locator.ramps)
    counts = {"logarithm": logs, "scaling": len(locator.ramps) - logs}
    parts = [f"{count} {name}s" if count > 1 else name for name, count in counts.items() if count]
    return (
        " and ".join(parts + [f"{comparisons} comparison{'s' * (comparisons > 1)}"] * bool(comparisons)) or "position"
    )


def _even_runs(
    target: Target, machine: Machine, atlas: Atlas | None = None, ceiling: float = math.inf
) -> Iterator[Cells]:
    allowances = [target.allowance] * len(target.spec.outputs)
    blur = summation_error(target.format, target.width) if target.is_radial else 0.0
    for share in machine.shares(*machine.cell_shares):
        fitter = LocalFitter(atlas or target.atlas, *interval(target), allowances, blur, share)
        fitter.is_continued = target.spec.outside == "extrapolate"
        if target.is_radial and not fitter.is_continued:
            fitter.end_exactly_at_zero()
        if cells := fit_cells(fitter, machine, ceiling):
            yield cells
        elif machine.fallback or ceiling < math.inf:  # a smaller share would only cost more
            return


def _wide(target: Target, machine: Machine) -> Iterator[Cells]:
    if not machine.has("Log") or target.is_radial or target.spec.outside == "extrapolate":
        return
    absolute, tiny = target.allowance.absolute, target.format.tiny
    aim = replace(target.allowance, absolute=spendable(absolute or tiny, target.format))
    negligible, allowances = aim.absolute * (0 < absolute < 64 * tiny), [aim] * len(target.spec.outputs)
    # Under a cap, the plan with the fewest cells often misses the tolerance, and its repairs add cells. The fastest
    # plan may then be the smaller one, so it is fitted too.
    for own in (machine, replace(machine, cap=math.inf)) if machine.is_capped else (machine,):
        for share in own.shares(*((0.87, 0.72) if _ulps(target) else (0.8, 0.5))):
            fitter = LocalFitter(target.atlas, *interval(target), allowances, 0.0, share)
            fitter.ulps = share * _ulps(target)
            if not (cells := fit_wide(fitter, own, negligible)):
                break
            has_paths = (
                own.has("BitCast") and not own.is_capped and len(target.spec.outputs) == 1 and not target.reduced
            )
            yield replace(cells, usual=fit_usual(fitter, own, cells)) if has_paths else cells


def _ulps(target: Target) -> float:
    """Those of the arithmetic's own format."""
    return float(target.spec.tolerance.ulps) if target.spec.tolerance and not target.spec.half else 0.0


def _of_formula(target: Target, machine: Machine) -> Iterator[Cells]:
    """A plain graph uses Log only for a whole range, or if nothing else is proved."""
    radii = target.atlas.axes[0].radii
    wide = _wide(target, machine) if len(radii) > _FEW_PIECES or target.reduced else iter(())
    is_relative = bool(target.allowance.relative)
    if not (is_relative and target.spec.outside == "ieee"):
        wide = filter(_spans_decades, wide if radii.max() / 1e9 > radii.min() else ())
        if not (target.spec.outside == "ieee" or machine.fuses and is_relative or _feels_underflow(target)):
            return chain(_even_runs(target, machine), wide)
    return chain(wide, _even_runs(target, machine))


def _feels_underflow(target: Target) -> bool:
    """Whether a flushed x - centre would break the tolerance. Wide cells scale before they subtract."""
    atlas, format = target.atlas, target.format
    (axis,), sizes = atlas.axes, np.abs(atlas.coefficients)
    is_near = (format.tiny <= np.abs(axis.centres)) & (np.abs(axis.centres) * format.unit < format.tiny)
    return bool((is_near & (sizes[:, 1] * (format.tiny / axis.radii) > target.allowance.at(sizes[:, 0]))).any())


def _on_a_lattice(target: Target, machine: Machine) -> Iterator[Cells]:
    for share in machine.shares(0.8, 0.5, 0.2):
        if not (cells := fit_lattice(target.atlas, target.allowance.scaled(share), machine)):
            return
        yield cells


def _spans_decades(cells: Cells) -> bool:
    logs = [replace(ramp, rough=False) for ramp in cells.partitions[0].locator.ramps if ramp.logarithmic]
    return any(
        abs(np.diff(ramp.at(np.array([ramp.start, ramp.end])))[0] / ramp.scale) > math.log(1e10) for ramp in logs
    )


def _fits(target: Target, machine: Machine) -> Iterator[Cells]:
    if target.formulas or target.spec.stand_in and target.variables == 1:
        yield from (_of_formula if target.variables == 1 else _on_a_lattice)(target, machine)
        return
    yield from table_fits(target, machine, partial(_even_runs, target, machine))


def candidates(target: Target, machine: Machine) -> Iterator[Candidate]:
    periodic = target.periodic
    # Unless they are very many, the end cells are what `extrapolate` continues.
    is_continued = periodic and target.spec.outside == "extrapolate" and periodic.period.count < _MANY
    if not periodic or is_continued or not machine.has("Cast"):
        yield from _unreduced(target, machine)
        return
    yield from _over_one_period(target, periodic, machine)
    is_exacting = target.spec.tolerance and not target.spec.limit or len(periodic.cycle.breaks)
    if is_exacting or periodic.period.count < _FEW:  # the residue's rounding may be too much, or cross a jump
        with suppress(InputError):
            yield from _unreduced(target, machine)


def _over_one_period(target: Target, periodic: Periodic, machine: Machine) -> Iterator[Candidate]:
    if not (reduction := reduction_for(target, periodic)):
        return
    format, period, allowances = target.format, periodic.period, [target.allowance] * len(target.spec.outputs)
    reach = period.around_zero(format).high.item()
    for own in machine.chain():
        for share in own.shares(0.8, 0.4, 0.1):
            if not (
                cells := fit_cells(LocalFitter(periodic.cycle, -reach, reach, allowances, format.unit, share), own)
            ):
                break
            net = builder_for(target)
            note = f"{summary(cells)}, over one period of {float(period.length):.6g}"
            constants = reduction.scale, reduction.shift, reduction.offset, *reduction.parts
            residue = net.residue(net.input(0), *map(float, constants))
            yield Candidate("cells", _finished(net, [residue], cells, target), _degree(cells), (note,))


def _finished(net: NetworkBuilder, arguments: list[Linear], cells: Cells, target: Target) -> Network:
    outputs, count = net.bank(arguments, cells.partitions, cells.coefficients, cells.mirror), len(target.spec.outputs)
    return net.finish(list(map(net.neuron, outputs[:count], outputs[count:])) if cells.has_gains else outputs)


def _unreduced(target: Target, machine: Machine) -> Iterator[Candidate]:
    for cells in (cells for own in machine.chain() for cells in _fits(target, own)):
        net = builder_for(target)
        arguments = [sole_variable(net, target), *map(net.input, range(1, target.variables))]
        network = _finished(net, arguments, cells, target)
        if usual := cells.usual:
            network = replace(network, usual=Bank((0,), usual.partitions, usual.coefficients, usual.mirror))
        yield Candidate("cells", network, _degree(cells), (summary(cells) + " in s = r^2" * target.is_radial,))


METHOD = Method(objection, candidates)
