"""Run every float of a one-variable domain, a block at a time."""

from collections.abc import Callable

import numpy as np

from qnetc.core.numerics.formats import EDGE_FORMATS
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.targets.atlas import Atlas
from qnetc.core.targets.promise import promise_of
from qnetc.errors import InputError
from qnetc.runtime.observe import Observation, compare, observe_at
from qnetc.runtime.sessions import Runner
from qnetc.targets import Target

_BLOCK = 2**16


def require_enumerable(target: Target) -> None:
    if target.variables > 1 or target.is_radial or target.format.name != "float32" or target.spec.norm != "max":
        raise InputError("--exhaustive needs a model of one variable in float32 or 16 bits, with norm: max")


def observe_everything(run: Runner, target: Target, report: Callable[[str], None]) -> Observation:
    if target.spec.half:
        every = np.arange(2**16, dtype=np.uint16).view(EDGE_FORMATS[target.spec.half].dtype).astype(np.float32)
        return observe_at(run, target, every[None, (target.domain.low[0] <= every) & (every <= target.domain.high[0])])
    first, last = (int(target.format.ordinal(end)[0, 0]) for end in (target.domain.low, target.domain.high))
    if not (periodic := target.periodic):
        return _by_cells(run, target, target.atlas, first, last, report)
    edge = int(target.format.ordinal(periodic.period.around_zero(target.format).high)[0, 0])
    seen = _by_periods(run, target, range(first, min(-edge, last + 1)), report)
    if max(first, -edge) <= min(last, edge):
        seen |= _by_cells(run, target, periodic.cycle, max(first, -edge), min(last, edge), report)
    return seen | _by_periods(run, target, range(max(edge + 1, first), last + 1), report)


def _by_periods(run: Runner, target: Target, ordinals: range, report: Callable[[str], None]) -> Observation:
    """The period's polynomials pick the worst floats of each block, and only those are compared rigorously."""
    assert target.periodic
    periodic, worst = target.periodic, list[np.ndarray]()
    for start in ordinals[::_BLOCK]:
        report(f"running {len(ordinals):,} floats: {(start - ordinals.start) / len(ordinals):.0%}")
        x = target.format.from_ordinal(np.arange(start, min(start + _BLOCK, ordinals.stop)))
        f = periodic.cycle.values(periodic.period.residues(x, target.format)[0][None])[0]
        error = np.abs(run(x[:, None]).T - f)
        worst += [x[error.argmax(axis=1)], x[(error / (target.promise.at(np.abs(f)) + 1e-300)).argmax(axis=1)]]
    return observe_at(run, target, np.concatenate(worst)[None]) if worst else Observation()


def _by_cells(
    run: Runner, target: Target, atlas: Atlas, first: int, last: int, report: Callable[[str], None]
) -> Observation:
    format, promise = target.format, promise_of(target.spec, target.allowance)
    edges = np.concatenate([np.arange(first, last, _BLOCK), format.ordinal(atlas.cuts(0)), [0, last + 1]])
    edges = np.unique(np.clip(edges, first, last + 1))
    blocks = Boxes(format.from_ordinal(edges[:-1])[None], format.from_ordinal(edges[1:] - 1)[None], format)
    coefficients, remainders = atlas.dense(blocks)
    seen = Observation()
    for k, (start, stop) in enumerate(zip(edges, edges[1:], strict=False)):
        if k % 64 == 0:
            report(f"running {last - first + 1:,} floats: {(start - first) / (last - first + 1):.0%}")
        bits = np.arange(start, stop, dtype=np.int32)
        x = bits.view(np.float32) if start >= 0 else -(-bits).view(np.float32)
        # Over so few floats, the higher terms are far below a rounding error, and join the doubt.
        sizes = np.abs(coefficients[..., k])
        terms = 1 + np.flatnonzero(np.append(True, (sizes[:, 1:] > 1e-11 * sizes[:, :1]).any(axis=0)))[-1]
        doubt = (remainders[:, k] + sizes[:, terms:].sum(axis=1))[:, None]
        t = (x - blocks.centre[0, k]) / (blocks.radius[0, k] or 1)
        f = np.repeat(coefficients[:, terms - 1, k, None], len(x), axis=1)
        for n in range(terms - 2, -1, -1):
            f *= t
            f += coefficients[:, n, k, None]
        y = run(x[:, None]).T
        error = np.abs(y - f)
        # Only the largest error, and the largest share of the allowance, can change what was seen.
        share = error / (promise.at(np.abs(f)) + 1e-300) if target.allowance.relative else error
        chosen = np.concatenate([error.argmax(axis=1), share.argmax(axis=1)])
        seen |= compare(target, x[chosen, None], y[:, chosen], f[:, chosen], doubt)
    return seen
